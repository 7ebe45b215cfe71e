//! The ready steps and the standard library on every backend, against Rust's own library and published values.

mod counting;
mod emitted;
mod refusals;
mod sorting;
mod standard;
mod sums;
mod support;
