//! The instruction set: which opcodes exist, and what each computes in one lane.

mod approx;
mod convert;
mod float;
mod form;
mod halves;
mod integer;
mod mode;
mod op;
mod rounding;
mod row;
mod table;
mod types;

pub(crate) use form::Form;
pub(crate) use mode::Mode;
pub(crate) use op::{Args, Collective, Eval, Op};
pub(crate) use types::{Class, Type};
