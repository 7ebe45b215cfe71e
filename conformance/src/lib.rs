//! Runs twinlane cases on every backend, and compares the results.
//!
//! The `conformance` command runs `.lane` files. In a test of your own, [`Check`] checks a program on
//! every backend at hand, and [`check_backend`] puts a backend through the built-in cases.
//!
//! What these docs show is kept stable. The cases are not: a later release may have more.

mod backends;
mod baseline;
mod case;
mod check;
mod column;
mod command;
mod compare;
mod fault;
mod file;
mod fuzz;
mod help;
mod host;
mod input;
mod long_file;
mod output;
mod parallel;
mod random;
mod reduce;
mod report;
mod run;
mod settings;
mod snapshots;
mod source;
mod subgroups;
mod terminal;
mod trial;
mod validator;
mod values;

pub use backends::acquire_backend;
pub use check::{Check, check_backend};
pub use report::Report;
pub use twinlane_runtime::SimBackend;

/// What twinlane's commands and tests share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::backends::BACKENDS;
    pub use crate::case::ticked;
    pub use crate::column::Column;
    pub use crate::command::{CompileFlags, RunFlags, WORKER};
    pub use crate::file::check_file;
    pub use crate::fuzz::{
        Campaign, Coverage, Finding, Floats, FuzzArguments, Profile, Size, Summary, generate,
    };
    pub use crate::help::{Completions, examples};
    pub use crate::host::{WorkerCommand, serve};
    pub use crate::input::{check_stdin_is_named_once, input_name, is_standard_stream, open, read_text};
    pub use crate::output::{Destination, replace};
    pub use crate::parallel::{in_parallel, progress_bar};
    pub use crate::random::SplitMix64;
    pub use crate::reduce::{Limits, ReduceArguments, ReduceError, Reduced, reduce, reduce_with};
    pub use crate::report::{FailureKind, Outcome, Report, Row};
    pub use crate::run::{judge_text, judge_text_with, run, run_text};
    pub use crate::settings::Settings;
    pub use crate::source::Source;
    pub use crate::subgroups::subgroup_size_of;
    pub use crate::terminal::{exit_status, note, print, takes_colour, wrong_usage};
}
