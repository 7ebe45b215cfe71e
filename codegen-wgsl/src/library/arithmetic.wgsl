// IEEE 754 arithmetic in integers, on the parts of `rounding.wgsl`. A driver writes out each call and is slow to
// compile a branch, so each function works out the finite case whatever its operands, and then selects.

// A sum that is subnormal is exact, so it is just not shifted all the way up.
fn FLOAT_soft_add(a: VALUE, b: VALUE) -> VALUE {
    let is_first = FLOAT_magnitude(a) > FLOAT_magnitude(b);
    let larger = select(b, a, is_first);
    let x = FLOAT_unpack(larger);
    let y = FLOAT_unpack(select(a, b, is_first));
    let aligned = FLOAT_shift_sticky(y.significand >> 2u, u32(x.exponent - y.exponent));
    let sum = (x.significand >> 2u) + select(aligned, 0 - aligned, (a ^ b) >= SIGN);
    let shift = min(BITS_clz(sum) - 1, u32(x.exponent));
    let size = (BITS(u32(x.exponent) - shift) << FRACTION) + FLOAT_shift_rounded(sum << shift, SPARE - 1);
    let is_finite = FLOAT_is_finite(larger);
    return select(select(larger, (larger & SIGN) | min(size, INFINITY), is_finite), select(NAN, 0, is_finite), (a ^ b) == SIGN);
}

fn FLOAT_soft_sub(a: VALUE, b: VALUE) -> VALUE { return FLOAT_soft_add(a, b ^ SIGN); }

// The product if an operand is infinite or NaN, and otherwise 0.
fn FLOAT_special_product(a: VALUE, b: VALUE) -> VALUE {
    let larger = max(FLOAT_magnitude(a), FLOAT_magnitude(b));
    let has_zero = min(FLOAT_magnitude(a), FLOAT_magnitude(b)) == 0;
    return select(0, select(((a ^ b) & SIGN) | larger, NAN, has_zero), larger >= INFINITY);
}

// A quarter of the product of two significands, in two words. The middle terms of a quarter can't overflow.
fn FLOAT_wide_product(x: BITS, y: BITS) -> vec2<BITS> {
    const half = WIDTH / 2;
    let both = vec2(x, y) >> vec2(1u);
    let low = both & vec2(~BITS() >> half);
    let high = both >> vec2(half);
    let middle = high.x * low.y + low.x * high.y + ((low.x * low.y) >> half);
    return vec2(both.x * both.y, high.x * high.y + (middle >> half));
}

// If the larger operand too is subnormal, the product is too small for its significand to matter.
fn FLOAT_soft_mul(a: VALUE, b: VALUE) -> VALUE {
    let smaller = min(FLOAT_magnitude(a), FLOAT_magnitude(b));
    let x = FLOAT_unpack(max(FLOAT_magnitude(a), FLOAT_magnitude(b)));
    let y = FLOAT_normalise(FLOAT_unpack(smaller));
    let product = FLOAT_wide_product(x.significand, y.significand);
    let carry = u32(product.y >> (WIDTH - 3));
    let parts = FLOAT_parts(x.exponent + y.exponent + i32(carry) - BIAS, (product.y << (3 - carry)) | min(product.x, 1));
    let special = FLOAT_special_product(a, b);
    return select(special, ((a ^ b) & SIGN) | select(FLOAT_nearest(0, parts), 0, smaller == 0), special == 0);
}

fn FLOAT_wide_negate_if(a: vec2<BITS>, is_wanted: bool) -> vec2<BITS> {
    return select(a, vec2(0 - a.x, ~a.y + BITS(a.x == 0)), is_wanted);
}

fn FLOAT_wide_shift_sticky(a: vec2<BITS>, count: u32) -> vec2<BITS> {
    let near = select(a, vec2(a.y | BITS(a.x != 0), 0), count >= WIDTH);
    let n = min(count, 2 * WIDTH - 1) & (WIDTH - 1);
    return vec2(FLOAT_shift_sticky(near.x, n) | ((near.y << 1u) << (WIDTH - 1 - n)), near.y >> n);
}

// Both terms have two words, with two bits free at the top for a carry and a sign. The one with the lesser
// exponent loses bits only if it is too small to cancel much of the other.
fn FLOAT_soft_fma(a: VALUE, b: VALUE, c: VALUE) -> VALUE {
    let x = FLOAT_unpack(a);
    let y = FLOAT_unpack(b);
    let z = FLOAT_unpack(c);
    let product = FLOAT_wide_product(x.significand, y.significand);
    let addend = vec2(0, z.significand >> 2u);
    let lead = select(x.exponent + y.exponent + (1 - BIAS) - z.exponent, 0, min(x.significand, y.significand) == 0);
    let first = select(addend, product, lead > 0);
    let aligned = FLOAT_wide_shift_sticky(select(product, addend, lead > 0), u32(abs(lead)));
    let is_opposed = (a ^ b ^ c) >= SIGN;
    let second = FLOAT_wide_negate_if(aligned, is_opposed);
    let low = first.x + second.x;
    let sum = vec2(low, first.y + second.y + BITS(low < first.x));
    let is_reversed = KEY(sum.y) < 0;
    let sign = select(select(c, a ^ b, (lead > 0) != is_reversed), (a ^ b) & c, (sum.x | sum.y) == 0) & SIGN;
    let finite = FLOAT_pack_wide(sign, z.exponent + max(lead, 0) + 2, FLOAT_wide_negate_if(sum, is_reversed));
    let special = FLOAT_special_product(a, b);
    let worst = select(select(c, special, FLOAT_magnitude(special) > FLOAT_magnitude(c)), NAN, (special ^ c) == SIGN);
    return select(worst, finite, (special == 0) & FLOAT_is_finite(c));
}

// Long division: 12 more bits of the quotient in `x`, from the remainder in `y`. The estimate is at most 1 too
// low, so the remainder stays under twice the divisor, and its bits that overflow on the way don't matter.
fn FLOAT_divide_step(state: vec2<BITS>, divisor: BITS, reciprocal: u32) -> vec2<BITS> {
    let digit = BITS((u32(state.y >> (WIDTH - 16)) * reciprocal) >> 18u);
    return vec2((state.x << 12u) + digit, (state.y << 12u) - digit * divisor);
}

fn FLOAT_soft_div(a: VALUE, b: VALUE) -> VALUE {
    let x = FLOAT_normalise(FLOAT_unpack(a));
    let y = FLOAT_normalise(FLOAT_unpack(b));
    let is_less = x.significand < y.significand;
    let divisor = y.significand >> 2u;
    let reciprocal = 0xffffffffu / (u32(y.significand >> (WIDTH - 16)) + 1);
    let state = FLOAT_divide_steps(vec2(0, x.significand >> select(2u, 1u, is_less)), divisor, reciprocal);
    let is_inexact = (state.y != 0) & (state.y != divisor);
    let quotient = ((state.x + BITS(state.y >= divisor)) << ((WIDTH - 1) % 12)) | BITS(is_inexact);
    let sign = (a ^ b) & SIGN;
    let finite = FLOAT_nearest(sign, FLOAT_parts(x.exponent - y.exponent + BIAS - i32(is_less), quotient));
    let top = FLOAT_magnitude(a);
    let bottom = FLOAT_magnitude(b);
    let special = select(sign | select(0, INFINITY, top > bottom), NAN, (top == bottom) | !FLOAT_ordered(a, b));
    return select(special, finite, max(top - 1, bottom - 1) < INFINITY - 1);
}

// 10 more bits of a root that has `point` bits after its point, and is under 2 too low. `square` has twice as
// many; only its low bits matter.
fn FLOAT_root_step(root: BITS, point: u32, square: BITS, reciprocal: u32) -> BITS {
    return (root << 10u) + BITS((u32((square - root * root) >> (point - 12)) * reciprocal) >> 20u);
}

// Heron's method gives the first 16 bits of the root of a number in [1, 4). It starts from the root of 2.
fn FLOAT_soft_sqrt(a: VALUE) -> VALUE {
    let x = FLOAT_normalise(FLOAT_unpack(a));
    let square = x.significand >> u32(x.exponent & 1);
    let top = u32(square >> (WIDTH - 32));
    let rough = (46341 + top / 46341) >> 1u;
    let better = (rough + top / rough) >> 1u;
    let best = (better + top / better) >> 1u;
    let low = FLOAT_root_steps(BITS(best - 1), square, 0xffffffffu / (best + 1));
    // The last step leaves 25 or 55 bits after the point.
    const point = WIDTH / 10 * 10 - 5;
    let scaled = square << (2 * point + 2 - WIDTH);
    let root = low + BITS(scaled - low * low > 2 * low);
    let parts = FLOAT_parts((x.exponent + BIAS) >> 1u, (root << (WIDTH - 1 - point)) | BITS(root * root != scaled));
    return select(select(a, NAN, a > SIGN), FLOAT_nearest(0, parts), a - 1 < INFINITY - 1);
}
