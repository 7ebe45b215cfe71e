//! The harness passes what is right, and fails what is wrong.

mod backends;
mod command;
mod errors;
mod expectations;
mod library;
mod malformed;
mod reports;
mod screening;
mod snapshots;
mod support;
mod workers;
