//! Prints a legalised module, as a person would write it.

mod accessors;
mod body;
mod declarations;
mod expression;
mod forms;
mod names;
mod placement;
mod statement;
mod types;

pub(crate) use declarations::module;
