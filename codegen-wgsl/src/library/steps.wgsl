// As many steps of `arithmetic.wgsl`'s division and square root as each width has room for. A loop would be slow to compile.

fn f16_divide_steps(state: vec2u, divisor: u32, reciprocal: u32) -> vec2u { return f32_divide_steps(state, divisor, reciprocal); }

fn f32_divide_steps(state: vec2u, divisor: u32, reciprocal: u32) -> vec2u {
    return f32_divide_step(f32_divide_step(state, divisor, reciprocal), divisor, reciprocal);
}

fn f64_divide_steps(state: vec2<u64>, divisor: u64, reciprocal: u32) -> vec2<u64> {
    let second = f64_divide_step(f64_divide_step(state, divisor, reciprocal), divisor, reciprocal);
    let fourth = f64_divide_step(f64_divide_step(second, divisor, reciprocal), divisor, reciprocal);
    return f64_divide_step(fourth, divisor, reciprocal);
}

fn f16_root_steps(root: u32, square: u32, reciprocal: u32) -> u32 { return f32_root_steps(root, square, reciprocal); }

fn f32_root_steps(root: u32, square: u32, reciprocal: u32) -> u32 { return f32_root_step(root, 15u, square, reciprocal); }

fn f64_root_steps(root: u64, square: u64, reciprocal: u32) -> u64 {
    let first = f64_root_step(root, 15u, square >> 32u, reciprocal);
    let second = f64_root_step(first, 25u, square >> 12u, reciprocal);
    let third = f64_root_step(second, 35u, square << 8u, reciprocal);
    return f64_root_step(third, 45u, square << 28u, reciprocal);
}
