//! The simulator against hand-written PTX, and against NVRTC's PTX for CUDA C with known results.

mod approximations;
mod control;
mod copies;
mod floats;
mod functions;
mod host;
mod integers;
mod kernels;
mod matrices;
mod memory;
mod scale;
mod strictness;
mod support;
mod threads;
mod traffic;
