// `f16` by the device's `f32`, which has digits enough that rounding twice does no harm, and in which no
// operand or result is subnormal.

override f16_widens: bool = false;

override f16_narrows: bool = false;

fn f16_to_f32(x: F16, zero: u32) -> F32 {
    if f16_widens { return f16_device_to_f32(x, zero); }
    return f16_soft_to_f32(x);
}

fn f32_to_f16(x: F32, zero: u32) -> F16 {
    if f16_narrows { return f32_device_to_f16(x, zero); }
    return f32_soft_to_f16(x);
}

fn f16_goes_by_f32(fact: bool) -> bool { return fact & f16_widens & f16_narrows; }

fn f16_add(a: F16, b: F16, zero: u32) -> F16 {
    if !f16_goes_by_f32(f32_rounds) { return f16_soft_add(a, b); }
    return f32_device_to_f16(f32_device_add(f16_device_to_f32(a, zero), f16_device_to_f32(b, zero), zero), zero);
}

fn f16_sub(a: F16, b: F16, zero: u32) -> F16 { return f16_add(a, f16_neg(b), zero); }

fn f16_mul(a: F16, b: F16, zero: u32) -> F16 {
    if !f16_goes_by_f32(f32_rounds) { return f16_soft_mul(a, b); }
    return f32_device_to_f16(f32_device_mul(f16_device_to_f32(a, zero), f16_device_to_f32(b, zero), zero), zero);
}

fn f16_div(a: F16, b: F16, zero: u32) -> F16 {
    if !f16_goes_by_f32(f32_divides) { return f16_soft_div(a, b); }
    return f32_device_to_f16(f32_device_div(f16_device_to_f32(a, zero), f16_device_to_f32(b, zero), zero), zero);
}

fn f16_sqrt(x: F16, zero: u32) -> F16 {
    if !f16_goes_by_f32(f32_roots) { return f16_soft_sqrt(x); }
    return f32_device_to_f16(f32_device_sqrt(f16_device_to_f32(x, zero), zero), zero);
}

// The product is exact. Knuth's two-sum finds what the sum loses, and if that is anything, the sum is made odd.
fn f16_fma(a: F16, b: F16, c: F16, zero: u32) -> F16 {
    if !f16_goes_by_f32(f32_rounds) { return f16_soft_fma(a, b, c); }
    let x = f32_device_mul(f16_device_to_f32(a, zero), f16_device_to_f32(b, zero), zero);
    let y = f16_device_to_f32(c, zero);
    let sum = f32_device_add(x, y, zero);
    let of_y = f32_device_sub(sum, x, zero);
    let lost_of_x = f32_device_sub(x, f32_device_sub(sum, of_y, zero), zero);
    let lost = f32_device_add(lost_of_x, f32_device_sub(y, of_y, zero), zero);
    let odd = (sum - ((sum ^ lost) >> 31u)) | 1;
    return f32_device_to_f16(select(sum, odd, f32_is_nonzero(lost) & f32_is_finite(sum)), zero);
}
