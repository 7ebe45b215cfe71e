//! The `twinlane` binary, as its users meet it.

mod commands;
mod files;
mod graphs;
mod numbers;
mod support;
mod watching;
