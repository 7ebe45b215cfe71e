//! Masks, and the junk that stands for what PTX leaves unspecified.

/// A mask of the lowest `count` bits, all of them from 64 up.
#[inline]
pub(crate) fn low_bits(count: u32) -> u64 {
    if count >= 64 { u64::MAX } else { (1 << count) - 1 }
}

/// Repeatable noise with no zero byte.
#[inline]
pub(crate) fn junk(seed: u64) -> u64 {
    let mixed = (seed ^ 0x5851_f42d_4c95_7f2d).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ (mixed >> 29)) | 0x0101_0101_0101_0101
}
