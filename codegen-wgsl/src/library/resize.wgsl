// Conversions between a float and a wider one, which is the second type.

fn FLOAT_soft_to_FLOAT2(x: VALUE) -> VALUE2 {
    let size = FLOAT_magnitude(x);
    // This makes a subnormal look like a float with the least normal exponent.
    let shift = max(countLeadingZeros(size | 1), SPARE) - SPARE;
    let moved = BITS2(size) << (shift + (FRACTION2 - FRACTION));
    let finite = select(moved + (BITS2(BIAS2 - BIAS - shift) << FRACTION2), 0, size == 0);
    return select(0, SIGN2, x >= SIGN) | select(moved | INFINITY2, finite, size < INFINITY);
}

// A subnormal is too small for its significand to matter, and infinity is too large.
fn FLOAT2_soft_to_FLOAT(x: VALUE2) -> VALUE {
    let wide = FLOAT2_unpack(x);
    let parts = FLOAT_parts(wide.exponent - (BIAS2 - BIAS), u32(FLOAT2_shift_sticky(wide.significand, WIDTH2 - 32)));
    return select(FLOAT_nearest(select(0, SIGN, x >= SIGN2), parts), NAN, FLOAT2_is_nan(x));
}
