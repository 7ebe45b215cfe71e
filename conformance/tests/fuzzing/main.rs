//! The fuzzer and the reducer.

mod reduce;
mod reduce_mocks;
