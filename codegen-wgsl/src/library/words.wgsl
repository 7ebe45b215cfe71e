// What WGSL lacks for 32-bit integers.

fn u32_mul_hi(a: u32, b: u32) -> u32 {
    let first = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
    let second = (a & 0xffffu) * (b >> 16u) + (first & 0xffffu);
    return (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u);
}

// The grid that is launched for so many workgroups, when it is folded.
fn u32_folded(workgroups: u32) -> vec3u {
    let halvings = u32(workgroups > 0x40000000u) + u32(workgroups > 0x80000000u);
    return vec3u(min(workgroups, 32768u), ((workgroups - 1u) >> (15u + halvings)) + 1u, 1u << halvings);
}
