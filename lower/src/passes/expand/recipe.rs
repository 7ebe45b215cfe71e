//! What the recipes share.

use twinlane_ir::internal::{Op, Type};

use crate::build::Term;

/// Writes an operation out.
pub(super) type Recipe = for<'a> fn(Of<'a>) -> Term<'a>;

/// Whether the target has an operation, at the type in question.
pub(super) type Has<'a> = &'a dyn Fn(Op) -> bool;

/// An operation with its operands. Those that it lacks are `x` again.
#[derive(Clone, Copy)]
pub(super) struct Of<'a> {
    pub op: Op,
    pub x: Term<'a>,
    pub y: Term<'a>,
    pub z: Term<'a>,
    pub subgroup_size: Option<u32>,
}

/// The low and the high word of a `u64`.
pub(crate) fn split(x: Term<'_>) -> [Term<'_>; 2] {
    [x.convert(Type::U32), (x >> 32).convert(Type::U32)]
}

pub(crate) fn join([low, high]: [Term<'_>; 2]) -> Term<'_> {
    low.convert(Type::U64) | (high.convert(Type::U64) << 32)
}
