//! The `twinlane` binary, as its users meet it.

mod commands;
mod files;
mod numbers;
mod support;
