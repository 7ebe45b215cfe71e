//! The harness passes what is right, and fails what is wrong.

mod backends;
mod command;
mod errors;
mod expectations;
mod library;
mod malformed;
mod manners;
mod modules;
mod reports;
mod screening;
mod snapshots;
mod spellings;
mod support;
mod vectors;
mod workers;

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_conformance");
