//! Vectors are split into lanes early, and neighbouring accesses are merged into vectors late.

mod alignment;
pub(crate) mod merge;
mod neighbours;
mod runs;
pub(crate) mod split;
mod wide;
