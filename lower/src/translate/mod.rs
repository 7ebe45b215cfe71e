//! From a verified program to a module: SSA construction, with every check and guard written out.

mod accesses;
mod checks;
mod launch;
mod program;
mod promote;
mod reports;
mod routines;
mod steps;
mod tiles;

pub(crate) use checks::round_to_bf16;
pub(crate) use launch::Translation;
pub(crate) use program::translate;
