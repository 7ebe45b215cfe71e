// What differs from `pairs.wgsl` where 64-bit integers are native, and is not built in.

fn bool_ballot(vote: bool) -> u64 {
    let words = subgroupBallot(vote);
    return u64(words.x) | (u64(words.y) << 32u);
}
