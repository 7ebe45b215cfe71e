// The facts that a compiler breaks if it folds, reorders or fuses across the fences. It can't see the numbers to
// which `hidden` is added, and can see the constants. Each result is the one that IEEE 754 prescribes.
fn broken_by_algebra(hidden: BITS) -> u32 {
    let TWO = ONE + NORMAL;
    // With `u` as the last place of 1, `TIE` is `u / 2`. `ONE + 1` is `1 + u`, whose square is `1 + 2u + u * u`.
    let TIE = ONE - BITS(FRACTION + 1u) * NORMAL;
    let U_SQUARED = ONE - BITS(2u * FRACTION) * NORMAL;
    // 237/128, which times its reciprocal is not 1 in either type.
    let ODD = ONE + 109 * (NORMAL >> 7u);
    let zero = hidden;
    let one = ONE + hidden;
    let above = ONE + 1 + hidden;
    let tie = TIE + hidden;
    let most = MOST + hidden;
    let infinity = INFINITY + hidden;
    let odd = ODD + hidden;

    let reordered = sub(add(tie, one), one) | sub(add(tie, ONE), ONE) | off(add(add(one, TIE), TIE), ONE)
        | off(mul(mul(most, TWO), HALF), INFINITY) | off(add(mul(most, TWO), mul(most, SIGN | TWO)), NAN);
    let contracted = add(mul(above, above), SIGN | (ONE + 2)) | sub(above + 1, mul(above, ONE + 1));
    let folded = off(mul(infinity, 0), NAN) | off(sub(infinity, infinity), NAN) | off(add(infinity, infinity ^ SIGN), NAN)
        | add(zero | SIGN, 0) | sub(0, zero) | off(mul(one | SIGN, 0), SIGN)
        | off(mul(MOST, MOST), INFINITY) | off(mul(INFINITY, 0), NAN) | off(add(ONE + 1, TIE), ONE + 2);
    let flushed = off(mul(NORMAL, HALF), NORMAL / 2) | off(add(1 + hidden, 1), 2);
    let unfused = off(fuse(above, above, SIGN | (ONE + 2)), U_SQUARED) | off(fuse(ONE + 1, ONE + 1, SIGN | (ONE + 2)), U_SQUARED)
        | off(fuse(infinity, 0, ONE), NAN) | fuse(zero | SIGN, ONE, 0) | sub(fuse(tie, ONE, one), one);
    let misrooted = off(mul(root(above), root(above)), ONE) | off(root(mul(most, most)), INFINITY) | off(root(SIGN), SIGN);
    let misdivided = off(div(odd, ODD), ONE) | off(div(odd + NORMAL, ODD), TWO) | off(div(ODD, ODD), ONE)
        | BITS(mul(div(ONE, odd), odd) == ONE) | off(div(one, 0), INFINITY) | off(div(zero, zero), NAN) | off(div(0, zero), NAN)
        | select(0, off(div(ONE, root(above)), ONE), misrooted == 0);
    let nan = NAN + hidden;
    let is_misordered = FLOAT_device_lt(nan, INFINITY, zeros.x) | FLOAT_device_le(SIGN | INFINITY, nan, zeros.x)
        | FLOAT_device_le(nan, nan, zeros.x) | !FLOAT_device_le(INFINITY, infinity, zeros.x) | FLOAT_device_eq(nan, nan, zeros.x);
    let faults = vec4(reordered | contracted | folded, flushed, unfused, misdivided) != vec4<BITS>();
    return dot(vec4u(faults), vec4(ROUNDS, SUBNORMALS, FUSES, DIVIDES)) | select(0u, ROOTS, misrooted != 0)
        | select(0u, COMPARES, is_misordered);
}
