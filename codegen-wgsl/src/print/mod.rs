//! Prints a legalised module, as a person would write it.

mod accessors;
mod body;
mod cooperative;
mod declarations;
mod expression;
mod forms;
mod functions;
mod inputs;
mod layout;
mod names;
mod placement;
mod statement;
mod tables;
mod types;

pub(crate) use declarations::text;
