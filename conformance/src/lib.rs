//! Runs twinlane cases on every backend, and compares the results.
//!
//! The `conformance` command runs `.lane` files. In a test of your own, [`Check`] checks a program on
//! every backend at hand, and [`check_backend`] puts a backend through the built-in cases.
//!
//! What these docs show is kept stable. The cases are not: a later release may have more.

mod baseline;
mod check;
mod column;
mod command;
mod compare;
mod fault;
mod fuzz;
mod host;
mod outcome;
mod parallel;
mod reduce;
mod reply;
mod report;
mod run;
mod settings;
mod snapshots;
mod source;
mod staging;
mod subgroups;
mod trial;
mod validator;
mod values;

pub use check::{Check, check_backend};
pub use report::Report;
pub use twinlane_cli_support::backends::acquire_backend;
pub use twinlane_sim_backend::SimBackend;

/// What the `conformance` command and the tests use. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::column::Column;
    pub use crate::command::{RunFlags, WORKER};
    pub use crate::fuzz::{
        Campaign, Coverage, Feature, Features, Finding, FuzzArguments, Profile, Size, Summary, generate,
    };
    pub use crate::host::{WorkerCommand, serve};
    pub use crate::outcome::{FailureKind, Outcome};
    pub use crate::reduce::outline::{Outline, Part};
    pub use crate::reduce::{
        Limits, ReduceArguments, ReduceError, Reduced, reduce, reduce_with, written_out,
    };
    pub use crate::report::{Report, Row};
    pub use crate::run::{judge_text, judge_text_with, run, run_text};
    pub use crate::settings::Settings;
    pub use crate::source::Source;
    pub use crate::staging::Staging;
}
