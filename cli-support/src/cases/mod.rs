//! The `test` blocks of a `.lane` file, checked against its kernel. `twinlane check` stops there, and
//! `conformance` goes on to run them.

mod case;
mod file;
mod values;

pub use case::{Case, Expectation, Expected, check_tolerance};
pub use file::{CaseFile, check_file};
pub use values::{Pattern, Values};
