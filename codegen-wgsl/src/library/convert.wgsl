// Conversions between a float and the native integers of one width: `BITS2` is unsigned, and `KEY2` is signed.
// Drivers round either way, saturate short of the true limits, and make what they like of NaN.

fn FLOAT_soft_from_BITS2(a: BITS2) -> VALUE { return FLOAT_pack_BITS2(0, a); }

fn FLOAT_soft_from_KEY2(a: KEY2) -> VALUE { return FLOAT_pack_BITS2(select(0, SIGN, a < 0), BITS2(abs(a))); }

// The whole part of the magnitude, saturated; 0 for NaN. With 16 lanes, lavapipe would crash on a wide `|` of a constant.
fn FLOAT_whole_BITS2(x: VALUE) -> BITS2 {
    const highest = min(WIDTH, WIDTH2) - 1;
    let size = FLOAT_magnitude(x);
    let digits = BITS2(((x << SPARE) | (BITS(1) << (WIDTH - 1))) >> (WIDTH - 1 - highest));
    let power = u32(size >> FRACTION) - BIAS;
    let up = select(0, max(power, highest) - highest, WIDTH2 > WIDTH) & (WIDTH2 - 1);
    let whole = select((digits << up) >> (~(power - up) & highest), ~BITS2(), power >= min(WIDTH2, BIAS + 1));
    return select(0, whole, size - ONE <= INFINITY - ONE);
}

fn FLOAT_soft_to_BITS2(x: VALUE) -> BITS2 { return select(FLOAT_whole_BITS2(x), 0, x >= SIGN); }

fn FLOAT_soft_to_KEY2(x: VALUE) -> KEY2 {
    let whole = FLOAT_whole_BITS2(x);
    return KEY2(select(min(whole, SIGN2 - 1), 0 - min(whole, SIGN2), x >= SIGN));
}

fn FLOAT_pack_u32(sign: BITS, a: u32) -> VALUE { return FLOAT_pack(sign, BIAS + i32(WIDTH - 1), BITS(a)); }

fn FLOAT_pack_u64(sign: BITS, a: u64) -> VALUE {
    return FLOAT_pack_wide(sign, BIAS + i32(2 * WIDTH - 1), vec2(BITS(a), BITS((a >> 1u) >> (WIDTH - 1))));
}
