// What differs from `pairs.wgsl` where 64-bit integers are native, and is not built in.

fn bool_ballot(vote: bool) -> u64 {
    let words = subgroupBallot(vote);
    return u64(words.x) | (u64(words.y) << 32u);
}

fn u64_clz(a: u64) -> u32 {
    let high = u32(a >> 32u);
    return countLeadingZeros(select(high, u32(a), high == 0u)) + select(0u, 32u, high == 0u);
}

fn u64_mul_hi(a: u64, b: u64) -> u64 {
    let first = (a >> 32u) * (b & 0xffffffff) + (((a & 0xffffffff) * (b & 0xffffffff)) >> 32u);
    let second = (a & 0xffffffff) * (b >> 32u) + (first & 0xffffffff);
    return (a >> 32u) * (b >> 32u) + (first >> 32u) + (second >> 32u);
}
