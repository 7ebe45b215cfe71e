//! Runs twinlane cases on every backend, and compares the results.
//!
//! The `conformance` command is the way in. The library offers the PTX simulator as a backend, and
//! every backend by its name.

mod backends;
mod case;
mod column;
mod command;
mod compare;
mod file;
mod random;
mod report;
mod run;
mod sim;
mod source;
mod trial;
mod validator;
mod values;

pub use backends::acquire_backend;
pub use sim::SimBackend;

/// What twinlane's commands and tests share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::backends::BACKENDS;
    pub use crate::case::ticked;
    pub use crate::column::{Column, VALIDATORS};
    pub use crate::command::{CompileFlags, note, print};
    pub use crate::file::check_file;
    pub use crate::random::SplitMix64;
    pub use crate::report::Report;
    pub use crate::run::{Settings, run, run_text};
    pub use crate::source::{Source, read_text};
}
