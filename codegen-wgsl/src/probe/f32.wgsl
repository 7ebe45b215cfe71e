// What only the probe for `f32` has: `trunc`, and the conversions of `f16`, whose subnormals must be kept.

const WIDENS = 128u; const NARROWS = 256u;

fn broken_by_own_conversions(x: u32, index: u32) -> u32 {
    let z = zeros.x;
    // Each sign and exponent, with fractions that take in the least and the greatest.
    let k = (index & 127u) - 64u;
    let half = ((index >> 7u) << 10u) | ((k * k * k) & 1023u);
    let wide = f16_soft_to_f32(half);
    // Half of these are within a last place of the tie between `half` and the next. The rest take in subnormals.
    let half_step = 0x1000u << u32(clamp(113 - i32((wide >> 23u) & 255u), 0, 10));
    let tie = select(wide + half_step, wide | 0x33000000u, (half & 0x7fffu) == 0u) + random() % 3u - 1u;
    let long = select(select(x, tie, (random() & 1u) != 0u), special(index), index < 16u);
    let want = f32_soft_to_f16(long);
    let got = f32_device_to_f16(long, z);
    // A compiler may drop a conversion and its inverse.
    let is_kept = f16_device_to_f32(f32_device_to_f16(ONE + 1 + zeros.y * index, z), z) != f16_device_to_f32(0x3c00u, z);
    let faults = vec3(
        off(f32_device_trunc(x, z), f32_soft_trunc(x)) != 0u,
        off(f16_device_to_f32(half, z), wide) != 0u,
        is_kept | ((got != want) & !(f16_is_nan(got) & f16_is_nan(want) & (got < 0x10000u))),
    );
    return dot(vec3u(faults), vec3(CONVERTS, WIDENS, NARROWS));
}
