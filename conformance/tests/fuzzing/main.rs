//! The fuzzer and the reducer.

mod campaign;
mod floats;
mod generator;
mod outline;
mod printing;
mod reduce;
mod reduce_functions;
mod reduce_mocks;
mod reduce_passes;
mod ways;
mod written_out;
