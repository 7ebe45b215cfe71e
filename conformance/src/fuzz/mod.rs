//! Finds faults with seeded random programs.
//!
//! `generator` writes the program for a seed, `campaign` tries many on backends and reduces those that
//! fail, and `coverage` says what they had in them.

mod campaign;
mod command;
mod coverage;
mod feature;
mod generator;
mod operations;
mod profile;
mod ways;
mod written_out;

pub use campaign::{Campaign, Finding, Summary};
pub use command::FuzzArguments;
pub use coverage::Coverage;
pub use feature::{Feature, Features};
pub use generator::generate;
pub use profile::{Profile, Size};
pub(crate) use written_out::WrittenOut;
