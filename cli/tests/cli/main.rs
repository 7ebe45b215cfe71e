//! The `twinlane` binary, as its users meet it.

mod commands;
mod diffs;
mod files;
mod graphs;
mod inspecting;
mod manifest;
mod manners;
mod numbers;
mod outputs;
mod saved;
mod support;
mod tables;
mod watching;

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_twinlane");
