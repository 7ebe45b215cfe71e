// The facts that every 896th case of the conversions breaks. The fast forms give them no subnormal operand.
fn broken_by_conversions(first: u32) -> u32 {
    var broken = 0u;
    for (var index = first; index < 8192u + zeros.y; index += 896u) {
        let given = select(generated(), special(index), index < 16u);
        let x = given | select(0, NORMAL, FLOAT_magnitude(given) - 1 < LOW);
        // Of any length, and if it has all 32 bits, often with a tie in the last 8.
        let n = u32(x) >> ((index & 31u) * (index >> 12u));
        let is_signed = (index & 32u) != 0u;
        let is_negative = is_signed & (i32(n) < 0);
        let converted = select(FLOAT_device_from_u32(n, zeros.x), FLOAT_device_from_i32(i32(n), zeros.x), is_signed);
        let faults = (converted ^ FLOAT_soft_from_u32(select(n, 0u - n, is_negative)) ^ select(0, SIGN, is_negative))
            | off(FLOAT_device_floor(x, zeros.x), FLOAT_soft_floor(x)) | off(FLOAT_device_ceil(x, zeros.x), FLOAT_soft_ceil(x));
        broken |= select(0u, CONVERTS, faults != 0) | broken_by_own_conversions(x, index);
    }
    return broken;
}
