//! From a verified program to a module: SSA construction, with every check and guard written out.

mod checks;
mod launch;
mod program;
mod promote;

pub(crate) use launch::Translation;
pub(crate) use program::translate;
