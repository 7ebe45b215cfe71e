//! Vectors are split into lanes early, and neighbouring accesses are merged into vectors late.

mod alignment;
mod complete;
pub(crate) mod merge;
mod runs;
pub(crate) mod split;
