// Float operations that must be exact with infinities and NaN. A driver may assume that neither
// occurs, so these look at the bits. `FLOAT` is the type, `BITS` and `KEY` are the unsigned and signed
// integers that hold it, and the other words in capitals are its constants, as bits.

fn FLOAT_magnitude(x: FLOAT) -> BITS { return FLOAT_bits(x) & (SIGN - 1); }

fn FLOAT_is_nan(x: FLOAT) -> bool { return FLOAT_magnitude(x) > INFINITY; }

fn FLOAT_is_inf(x: FLOAT) -> bool { return FLOAT_magnitude(x) == INFINITY; }

fn FLOAT_is_finite(x: FLOAT) -> bool { return FLOAT_magnitude(x) < INFINITY; }

fn FLOAT_is_negative(x: FLOAT) -> bool { return FLOAT_bits(x) >= SIGN; }

fn FLOAT_ordered(a: FLOAT, b: FLOAT) -> bool { return !FLOAT_is_nan(a) && !FLOAT_is_nan(b); }

// An integer that sorts as the float does, with both zeros equal.
fn FLOAT_key(x: FLOAT) -> KEY {
    let size = KEY(FLOAT_magnitude(x));
    return select(size, -size, FLOAT_is_negative(x));
}

fn FLOAT_eq(a: FLOAT, b: FLOAT) -> bool { return FLOAT_ordered(a, b) && FLOAT_key(a) == FLOAT_key(b); }

fn FLOAT_ne(a: FLOAT, b: FLOAT) -> bool { return !FLOAT_eq(a, b); }

fn FLOAT_lt(a: FLOAT, b: FLOAT) -> bool { return FLOAT_ordered(a, b) && FLOAT_key(a) < FLOAT_key(b); }

fn FLOAT_le(a: FLOAT, b: FLOAT) -> bool { return FLOAT_ordered(a, b) && FLOAT_key(a) <= FLOAT_key(b); }

fn FLOAT_gt(a: FLOAT, b: FLOAT) -> bool { return FLOAT_lt(b, a); }

fn FLOAT_ge(a: FLOAT, b: FLOAT) -> bool { return FLOAT_le(b, a); }

// Like `<`, but -0.0 is below 0.0.
fn FLOAT_below(a: FLOAT, b: FLOAT) -> bool {
    return FLOAT_lt(a, b) || (FLOAT_eq(a, b) && FLOAT_is_negative(a));
}

fn FLOAT_min(a: FLOAT, b: FLOAT) -> FLOAT { return select(b, a, FLOAT_below(a, b) || FLOAT_is_nan(b)); }

fn FLOAT_max(a: FLOAT, b: FLOAT) -> FLOAT { return select(b, a, FLOAT_below(b, a) || FLOAT_is_nan(b)); }

// The bits that stand for less than 1, in a float that is at least 1.
fn FLOAT_fraction_mask(x: FLOAT) -> BITS {
    let exponent = u32((min(FLOAT_magnitude(x), WHOLE) - ONE) >> FRACTION_WIDTH);
    return (BITS(1) << (FRACTION_WIDTH - exponent)) - 1;
}

fn FLOAT_trunc(x: FLOAT) -> FLOAT {
    if FLOAT_magnitude(x) < ONE { return FLOAT_from_bits(FLOAT_bits(x) & SIGN); }
    return FLOAT_from_bits(FLOAT_bits(x) & ~FLOAT_fraction_mask(x));
}

fn FLOAT_round(x: FLOAT) -> FLOAT {
    let bits = FLOAT_bits(x);
    if FLOAT_magnitude(x) >= WHOLE { return x; }
    if FLOAT_magnitude(x) < ONE { return FLOAT_from_bits((bits & SIGN) | select(0, ONE, FLOAT_magnitude(x) > HALF)); }
    let fraction = FLOAT_fraction_mask(x);
    let is_odd = (bits & (fraction + 1)) != 0;
    return FLOAT_from_bits((bits + (fraction >> 1u) + BITS(is_odd)) & ~fraction);
}
