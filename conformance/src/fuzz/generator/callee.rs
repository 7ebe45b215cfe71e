//! A function that has been written, and what it asks of a call.

use twinlane::ir::internal::Type;

use super::array::Array;
use super::local::Span;
use super::state::Ids;

/// A function whose body was written as any block is, for arrays in certain roles.
#[derive(Clone)]
pub(super) struct Callee {
    pub name: String,
    pub params: Vec<Param>,
    /// With the invocations among which it is the same.
    pub result: Option<(Type, Span)>,
    /// Who must make a call together.
    pub together: Span,
    /// How many loops may stand around a call.
    pub loops: u32,
    /// Whether it only works out a value, which then has the traits of the arguments.
    pub is_formula: bool,
}

#[derive(Clone)]
pub(super) enum Param {
    /// One of the caller's `Ids`.
    Id(fn(&mut Ids) -> &mut String),
    Value(Type, Span),
    Var(Type),
    /// As the body sees it.
    Array(Array),
}

/// The function that is being written.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub result: Option<(Type, Span)>,
    /// Whether it has a trace of its own, which goes into its result.
    pub owns_trace: bool,
    /// How many functions are open, with this one.
    pub depth: u32,
}
