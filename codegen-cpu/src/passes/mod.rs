//! The CPU's own passes.

pub(crate) mod counter_starts;
pub(crate) mod lone_vectors;
pub(crate) mod strided_loops;
