//! The instruction set: which opcodes exist, and what each computes in one lane.

mod approx;
mod convert;
mod float;
mod form;
mod halves;
mod integer;
mod level;
mod matrix;
mod mode;
mod op;
mod rounding;
mod row;
mod table;
mod types;

pub(crate) use form::Form;
pub(crate) use level::Level;
pub(crate) use matrix::{Fragment, transposed};
pub(crate) use mode::Mode;
pub(crate) use op::{Args, Collective, Copying, Eval, Matrix, Op};
pub(crate) use types::{Class, Type};
