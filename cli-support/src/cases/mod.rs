//! The `test` blocks of a `.lane` file, checked against their kernels. `twinlane check` stops there, and
//! `conformance` goes on to run them.

mod case;
mod file;
mod suite;
mod values;

pub use case::{Case, Expectation, Expected, check_tolerance};
pub use file::CaseFile;
pub use suite::Suite;
pub use values::{Pattern, Values};
