//! The sizes that subgroups may have.

/// Every size that the language allows. The first is the reference's own, and the rest ascend.
pub(crate) const SIZES: [u32; 5] = [32, 4, 8, 16, 64];
