// Exact operations that use the device's own where the facts allow, and integers elsewhere.
// Each is right for any operands. `passes/shared_tests/` leaves their tests out where it can.

override FLOAT_rounds: bool = false;

override FLOAT_subnormals: bool = false;

override FLOAT_fuses: bool = false;

override FLOAT_divides: bool = false;

override FLOAT_roots: bool = false;

override FLOAT_converts: bool = false;

override FLOAT_compares: bool = false;

// An integer that sorts as magnitudes do, but with zero last.
fn FLOAT_rank(x: VALUE) -> BITS { return (x << 1u) - 1; }

fn FLOAT_is_subnormal(x: VALUE) -> bool { return FLOAT_rank(x) < FLOAT_rank(NORMAL); }

// Whether a result may be what a device made of a subnormal one.
fn FLOAT_may_be_flushed(x: VALUE) -> bool { return (x & ~SIGN) <= NORMAL; }

fn FLOAT_is_nonzero(x: VALUE) -> bool { return FLOAT_magnitude(x) != 0; }

fn FLOAT_lacks_arithmetic() -> bool { return !FLOAT_rounds; }

fn FLOAT_lacks_fma() -> bool { return !FLOAT_fuses; }

// Doubts the device's arithmetic from here on, if a number of this rank is under 2^exponent.
fn FLOAT_watch(doubt: bool, rank: BITS, exponent: i32) -> bool {
    return doubt | (!FLOAT_subnormals & (rank < FLOAT_rank(BITS(exponent + BIAS) << FRACTION)));
}

// Beside a larger term than these, a subnormal one is lost anyway, and no sum is subnormal.
fn FLOAT_sum_fails(a: VALUE, b: VALUE) -> bool {
    return FLOAT_watch(!FLOAT_rounds, FLOAT_rank(max(a & ~SIGN, b & ~SIGN)), 4 + i32(FRACTION) - BIAS);
}

fn FLOAT_add(a: VALUE, b: VALUE, zero: u32) -> VALUE {
    var sum = FLOAT_device_add(a, b, zero);
    if FLOAT_sum_fails(a, b) { sum = FLOAT_soft_add(a, b); }
    return sum;
}

fn FLOAT_sub(a: VALUE, b: VALUE, zero: u32) -> VALUE { return FLOAT_add(a, FLOAT_neg(b), zero); }

fn FLOAT_product_fails(a: VALUE, b: VALUE, result: VALUE) -> bool {
    let vanishes = FLOAT_may_be_flushed(result) & FLOAT_is_nonzero(a) & FLOAT_is_nonzero(b);
    return !FLOAT_subnormals & (vanishes | FLOAT_is_subnormal(a) | FLOAT_is_subnormal(b));
}

fn FLOAT_mul(a: VALUE, b: VALUE, zero: u32) -> VALUE {
    var product = FLOAT_device_mul(a, b, zero);
    if !FLOAT_rounds | FLOAT_product_fails(a, b, product) { product = FLOAT_soft_mul(a, b); }
    return product;
}

fn FLOAT_fma(a: VALUE, b: VALUE, c: VALUE, zero: u32) -> VALUE {
    var sum = FLOAT_device_fma(a, b, c, zero);
    if FLOAT_watch(!FLOAT_fuses, FLOAT_rank(c), 1 - BIAS) | FLOAT_product_fails(a, b, sum) { sum = FLOAT_soft_fma(a, b, c); }
    return sum;
}

// Whether `rest` is under `factor` times the gap from x to the next float towards zero, halved so many times.
fn FLOAT_is_within_gap(rest: VALUE, factor: VALUE, x: VALUE, halvings: u32, zero: u32) -> bool {
    let shift = BITS(FRACTION + halvings) << FRACTION;
    let gap = max((max(FLOAT_magnitude(x), 1) - 1) & INFINITY, shift) - shift;
    let bound = FLOAT_device_mul(FLOAT_magnitude(factor), gap, zero);
    return FLOAT_fuses & (bound > NORMAL) & (bound < INFINITY) & (FLOAT_magnitude(rest) < bound);
}

// Where the device's quotient is only close, one step with its remainder nearly always mends it.
fn FLOAT_quick_div(a: VALUE, b: VALUE, zero: u32) -> VALUE {
    if FLOAT_divides { return FLOAT_device_div(a, b, zero); }
    let inverse = FLOAT_device_div(ONE, b, zero);
    let estimate = FLOAT_device_mul(a, inverse, zero);
    let mended = FLOAT_device_fma(FLOAT_device_fma(FLOAT_neg(estimate), b, a, zero), inverse, estimate, zero);
    return select(a ^ (b & SIGN), mended, FLOAT_is_nonzero(a));
}

// A quotient is the nearest if its remainder is under the divisor times half a gap.
fn FLOAT_div_fails(a: VALUE, b: VALUE, quotient: VALUE, zero: u32) -> bool {
    let is_misread = FLOAT_is_subnormal(a) | FLOAT_is_subnormal(b);
    if FLOAT_divides { return is_misread | (FLOAT_may_be_flushed(quotient) & FLOAT_is_nonzero(a)); }
    let is_nearest = FLOAT_is_within_gap(FLOAT_device_fma(FLOAT_neg(quotient), b, a, zero), b, quotient, 1u, zero);
    return is_misread | !select(FLOAT_is_nonzero(b) & !FLOAT_is_nan(b), is_nearest, FLOAT_is_nonzero(a));
}

fn FLOAT_div(a: VALUE, b: VALUE, zero: u32) -> VALUE {
    var quotient = FLOAT_quick_div(a, b, zero);
    if FLOAT_div_fails(a, b, quotient, zero) { quotient = FLOAT_soft_div(a, b); }
    return quotient;
}

// The same for a root, by a step of Newton's.
fn FLOAT_quick_sqrt(x: VALUE, zero: u32) -> VALUE {
    let estimate = FLOAT_device_sqrt(x, zero);
    if FLOAT_roots { return estimate; }
    let rest = FLOAT_device_fma(FLOAT_neg(estimate), estimate, x, zero);
    let mended = FLOAT_device_fma(rest, FLOAT_device_div(HALF, estimate, zero), estimate, zero);
    return select(x, FLOAT_abs(mended), FLOAT_is_nonzero(x));
}

// A root is the nearest if its square is off by less than the root times a gap.
fn FLOAT_sqrt_fails(x: VALUE, root: VALUE, zero: u32) -> bool {
    let is_nearest = FLOAT_is_within_gap(FLOAT_device_fma(FLOAT_neg(root), root, x, zero), root, root, 0u, zero);
    return FLOAT_is_subnormal(x) | (!FLOAT_roots & FLOAT_is_nonzero(x) & !is_nearest);
}

fn FLOAT_sqrt(x: VALUE, zero: u32) -> VALUE {
    var root = FLOAT_quick_sqrt(x, zero);
    if FLOAT_sqrt_fails(x, root, zero) { root = FLOAT_soft_sqrt(x); }
    return root;
}

// The bit that makes a subnormal x a normal number of its sign, or else 0.
fn FLOAT_lift(x: VALUE) -> VALUE { return select(BITS(0), NORMAL, ((x & INFINITY) == 0) & FLOAT_is_nonzero(x)); }

fn FLOAT_floor(x: VALUE, zero: u32) -> VALUE {
    if FLOAT_converts { return FLOAT_device_floor(x | FLOAT_lift(x), zero); }
    return FLOAT_soft_floor(x);
}

fn FLOAT_ceil(x: VALUE, zero: u32) -> VALUE {
    if FLOAT_converts { return FLOAT_device_ceil(x | FLOAT_lift(x), zero); }
    return FLOAT_soft_ceil(x);
}

fn f32_trunc(x: F32, zero: u32) -> F32 {
    if f32_converts { return f32_device_trunc(x | f32_lift(x), zero); }
    return f32_soft_trunc(x);
}

// Flushing changes the order of two numbers only if neither is normal. Lifting both keeps it.
fn FLOAT_lift_both(a: VALUE, b: VALUE) -> VALUE { return select(FLOAT_lift(a | b), BITS(0), FLOAT_subnormals); }

fn FLOAT_lt(a: VALUE, b: VALUE, zero: u32) -> bool {
    if FLOAT_compares { return FLOAT_device_lt(a | FLOAT_lift_both(a, b), b | FLOAT_lift_both(a, b), zero); }
    return FLOAT_soft_lt(a, b);
}

fn FLOAT_le(a: VALUE, b: VALUE, zero: u32) -> bool {
    if FLOAT_compares { return FLOAT_device_le(a | FLOAT_lift_both(a, b), b | FLOAT_lift_both(a, b), zero); }
    return FLOAT_soft_le(a, b);
}

fn FLOAT_gt(a: VALUE, b: VALUE, zero: u32) -> bool { return FLOAT_lt(b, a, zero); }

fn FLOAT_ge(a: VALUE, b: VALUE, zero: u32) -> bool { return FLOAT_le(b, a, zero); }

fn FLOAT_from_u32(x: u32, zero: u32) -> VALUE {
    if FLOAT_converts { return FLOAT_device_from_u32(x, zero); }
    return FLOAT_soft_from_u32(x);
}

fn FLOAT_from_i32(x: i32, zero: u32) -> VALUE {
    if FLOAT_converts { return FLOAT_device_from_i32(x, zero); }
    return FLOAT_soft_from_i32(x);
}

fn f32_to_f64(x: F32, zero: u32) -> F64 {
    var wide = f32_device_to_f64(x, zero);
    if !f64_converts | f32_is_subnormal(x) { wide = f32_soft_to_f64(x); }
    return wide;
}

fn f64_to_f32(x: F64, zero: u32) -> F32 {
    var narrow = f64_device_to_f32(x, zero);
    if !f64_converts | (f32_may_be_flushed(narrow) & f64_is_nonzero(x)) { narrow = f64_soft_to_f32(x); }
    return narrow;
}
