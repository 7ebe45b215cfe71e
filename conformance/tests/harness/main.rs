//! The harness passes what is right, and fails what is wrong.

mod backends;
mod command;
mod errors;
mod expectations;
mod library;
mod malformed;
mod manners;
mod reports;
mod screening;
mod snapshots;
mod spellings;
mod support;
mod workers;

const EXECUTABLE: &str = env!("CARGO_BIN_EXE_conformance");
