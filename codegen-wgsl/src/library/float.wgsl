// Float operations that look at the bits and need no rounding step. None has a branch: `&&` and `||` would be one.

// With a mask, lavapipe would see a float's magnitude here, and find that of a subnormal equal to 0.
fn FLOAT_magnitude(x: VALUE) -> BITS { return min(x, x ^ SIGN); }

fn FLOAT_is_nan(x: VALUE) -> bool { return (x & ~SIGN) > INFINITY; }

fn FLOAT_is_inf(x: VALUE) -> bool { return (x & ~SIGN) == INFINITY; }

fn FLOAT_is_finite(x: VALUE) -> bool { return (x & ~SIGN) < INFINITY; }

fn FLOAT_is_negative(x: VALUE) -> bool { return x >= SIGN; }

fn FLOAT_neg(x: VALUE) -> VALUE { return x ^ SIGN; }

fn FLOAT_abs(x: VALUE) -> VALUE { return FLOAT_magnitude(x); }

fn FLOAT_copysign(size: VALUE, sign: VALUE) -> VALUE { return FLOAT_magnitude(size) | (sign & SIGN); }

fn FLOAT_ordered(a: VALUE, b: VALUE) -> bool { return max(a & ~SIGN, b & ~SIGN) <= INFINITY; }

// An integer that sorts as the float does, with both zeros equal.
fn FLOAT_key(x: VALUE) -> KEY { return KEY(select(x, SIGN - x, x >= SIGN)); }

fn FLOAT_soft_eq(a: VALUE, b: VALUE) -> bool { return ((a == b) & !FLOAT_is_nan(a)) | (FLOAT_magnitude(a | b) == 0); }

fn FLOAT_soft_ne(a: VALUE, b: VALUE) -> bool { return !FLOAT_soft_eq(a, b); }

fn FLOAT_soft_lt(a: VALUE, b: VALUE) -> bool { return FLOAT_ordered(a, b) & (FLOAT_key(a) < FLOAT_key(b)); }

fn FLOAT_soft_le(a: VALUE, b: VALUE) -> bool { return FLOAT_ordered(a, b) & (FLOAT_key(a) <= FLOAT_key(b)); }

fn FLOAT_soft_gt(a: VALUE, b: VALUE) -> bool { return FLOAT_soft_lt(b, a); }

fn FLOAT_soft_ge(a: VALUE, b: VALUE) -> bool { return FLOAT_soft_le(b, a); }

// A negative float has greater bits than any that is above it.
fn FLOAT_soft_min(a: VALUE, b: VALUE) -> VALUE {
    let x = select(a, b, FLOAT_is_nan(a));
    let y = select(b, a, FLOAT_is_nan(b));
    return select(min(x, y), max(x, y), (x | y) >= SIGN);
}

// A negative float has greater bits than any that is above it.
fn FLOAT_soft_max(a: VALUE, b: VALUE) -> VALUE {
    let x = select(a, b, FLOAT_is_nan(a));
    let y = select(b, a, FLOAT_is_nan(b));
    return select(max(x, y), min(x, y), (x | y) >= SIGN);
}

// The bits that stand for less than 1, in a float that is at least 1.
fn FLOAT_fraction_mask(x: VALUE) -> BITS {
    return (NORMAL - 1) >> min(u32(FLOAT_magnitude(x) >> FRACTION) - BIAS, FRACTION);
}

// Adds `push` to the bits and cuts off the fraction. A magnitude under 1 gives 1 if it is over `limit`.
fn FLOAT_to_whole(x: VALUE, push: BITS, limit: BITS) -> VALUE {
    let size = FLOAT_magnitude(x);
    return select((x + push) & ~FLOAT_fraction_mask(x), (x & SIGN) | select(0, ONE, size > limit), size < ONE);
}

fn FLOAT_soft_trunc(x: VALUE) -> VALUE { return x & select(~FLOAT_fraction_mask(x), SIGN, FLOAT_magnitude(x) < ONE); }

fn FLOAT_soft_floor(x: VALUE) -> VALUE {
    return FLOAT_to_whole(x, select(0, FLOAT_fraction_mask(x), x >= SIGN), select(ONE, 0, x >= SIGN));
}

fn FLOAT_soft_ceil(x: VALUE) -> VALUE { return FLOAT_soft_floor(x ^ SIGN) ^ SIGN; }

fn FLOAT_soft_round(x: VALUE) -> VALUE {
    let fraction = FLOAT_fraction_mask(x);
    return FLOAT_to_whole(x, (fraction >> 1u) + (fraction & BITS((x & (fraction + 1)) != 0)), HALF);
}
