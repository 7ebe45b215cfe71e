//! The fuzzer and the reducer.

mod campaign;
mod generator;
mod outline;
mod printing;
mod reduce;
mod reduce_mocks;
mod reduce_passes;
