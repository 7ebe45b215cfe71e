// What only the probe for `f64` has: the conversions to and from `f32`.

enable wgpu_f64;

fn broken_by_own_conversions(given: u64, index: u32) -> u32 {
    // Half are within a last place of a tie, with exponents from below those of `f32` to above.
    let exponent = u64(BIAS - 160 + random() % 320u) << FRACTION;
    let tie = ((given & ~INFINITY & ~0x1ffffffflu) | exponent | 0x10000000) + u64(random() % 3u) - 1;
    let x = select(select(given, tie, (index & 1u) != 0u), special(index), index < 16u);
    let want = f64_soft_to_f32(x);
    let got = f64_device_to_f32(x, zeros.x);
    let is_tiny = f32_magnitude(want) <= 0x800000u;
    let is_narrowed = (got == want) | (f32_is_nan(got) & f32_is_nan(want)) | (is_tiny & (got == (want & 0x80000000u)));
    // It widens what it has narrowed, since a compiler may drop both.
    let is_subnormal = f32_magnitude(got) - 1u < 0x7fffffu;
    let is_widened = is_subnormal | (off(f32_device_to_f64(got, zeros.x), f32_soft_to_f64(got)) == 0);
    return select(CONVERTS, 0u, is_narrowed & is_widened);
}
