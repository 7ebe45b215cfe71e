// Floats taken apart, and put together with one rounding to nearest even.
//
// A significand is an integer with its point after the top bit, and an exponent has the bias. A result that is
// not exact has its lowest bit set, which is "sticky": that is all that rounding needs of the bits that were lost.

struct FLOAT_parts { exponent: i32, significand: BITS }

// The significand's top bit stands for 1, and is clear in a subnormal.
fn FLOAT_unpack(x: VALUE) -> FLOAT_parts {
    let size = FLOAT_magnitude(x);
    let field = max(size >> FRACTION, 1);
    return FLOAT_parts(i32(field), (size - ((field - 1) << FRACTION)) << SPARE);
}

fn FLOAT_normalise(x: FLOAT_parts) -> FLOAT_parts {
    let zeros = BITS_clz(x.significand | 1);
    return FLOAT_parts(x.exponent - i32(zeros), x.significand << zeros);
}

// The lowest bit is set if any bit is lost.
fn FLOAT_shift_sticky(bits: BITS, count: u32) -> BITS {
    let n = min(count, WIDTH - 1);
    let kept = bits >> n;
    return kept | BITS((kept << n) != bits);
}

// To nearest even. The top bit is clear.
fn FLOAT_shift_rounded(bits: BITS, count: u32) -> BITS {
    return (bits + ((BITS(1) << (count - 1)) - 1) + ((bits >> count) & 1)) >> count;
}

// The nearest float, ties to even. The significand is normalised. A carry out of it lands in the exponent.
fn FLOAT_nearest(sign: BITS, x: FLOAT_parts) -> VALUE {
    let field = max(x.exponent, 1);
    let quarters = FLOAT_shift_sticky(x.significand, u32(field - x.exponent) + (SPARE - 2));
    return sign | min((BITS(min(field - 1, 2 * BIAS)) << FRACTION) + FLOAT_shift_rounded(quarters, 2u), INFINITY);
}

fn FLOAT_pack(sign: BITS, exponent: i32, significand: BITS) -> VALUE {
    return select(FLOAT_nearest(sign, FLOAT_normalise(FLOAT_parts(exponent, significand))), sign, significand == 0);
}

// The significand has two words, the low one first.
fn FLOAT_pack_wide(sign: BITS, exponent: i32, significand: vec2<BITS>) -> VALUE {
    let is_low = significand.y == 0;
    let high = select(significand.y, significand.x, is_low);
    let low = select(significand.x, 0, is_low);
    let zeros = BITS_clz(high | 1);
    let top = (high << zeros) | ((low >> 1u) >> (WIDTH - 1 - zeros)) | BITS((low << zeros) != 0);
    let parts = FLOAT_parts(exponent - i32(zeros + select(0, WIDTH, is_low)), top);
    return select(FLOAT_nearest(sign, parts), sign, high == 0);
}
