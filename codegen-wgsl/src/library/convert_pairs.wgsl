// As `convert.wgsl`, for 64-bit integers as pairs of words.

fn FLOAT_soft_from_u64(a: vec2u) -> VALUE { return FLOAT_pack_wide(0, BIAS + 63, a); }

fn FLOAT_soft_from_i64(a: vec2u) -> VALUE { return FLOAT_pack_wide(select(0, SIGN, i64_is_negative(a)), BIAS + 63, i64_abs(a)); }

// The whole part of the magnitude, saturated; 0 for NaN.
fn FLOAT_whole_u64(x: VALUE) -> vec2u {
    let size = FLOAT_magnitude(x);
    let power = (size >> FRACTION) - BIAS;
    let whole = u64_shr(vec2u(0u, (x << SPARE) | 0x80000000u), ~power & 63u);
    return select(vec2u(), select(whole, ~vec2u(), power >= min(64u, BIAS + 1)), size - ONE <= INFINITY - ONE);
}

fn FLOAT_soft_to_u64(x: VALUE) -> vec2u { return select(FLOAT_whole_u64(x), vec2u(), x >= SIGN); }

fn FLOAT_soft_to_i64(x: VALUE) -> vec2u {
    let whole = FLOAT_whole_u64(x);
    let limit = select(vec2u(0xffffffffu, 0x7fffffffu), vec2u(0u, 0x80000000u), x >= SIGN);
    return select(select(whole, u64_neg(whole), x >= SIGN), limit, i64_is_negative(whole));
}
