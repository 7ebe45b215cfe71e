// What differs from `pairs.wgsl` where 64-bit integers are native, and is not built in.

fn bool_ballot(vote: bool) -> u64 {
    let words = subgroupBallot(vote);
    return u64(words.x) | (u64(words.y) << 32u);
}

fn u64_clz(a: u64) -> u32 {
    let high = u32(a >> 32u);
    return countLeadingZeros(select(high, u32(a), high == 0u)) + select(0u, 32u, high == 0u);
}
