//! Recipes that build an operation out of simpler ones, so that all targets share one definition.
//!
//! Some are always used. Others give way where the target prints the operation itself.

mod float;
mod integer;
mod subgroup;

use twinlane_ir::internal::{Op, Type};

use crate::builder::{Term, generic_type};
pub(crate) use float::round_to_bf16;
pub(crate) use subgroup::guarded_shuffle;

/// The commonest operations, which no target lacks, so that they need not be looked for below.
#[inline]
pub(crate) fn is_native(op: Op, ty: Type) -> bool {
    use Op::*;
    ty == Type::U32
        && matches!(op, Add | Sub | Mul | Shl | Shr | And | Or | Xor | Eq | Ne | Lt | Le | Gt | Ge)
}

/// The expansion of an operation, or `None` if it is to be printed as it is.
pub(crate) fn operation<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    let (x, ty) = (operands[0], generic_type(op, operands));
    match op {
        Op::Select => None,
        Op::Convert(to) | Op::Bitcast(to) if to == ty => Some(x),
        Op::Convert(Type::BOOL) => Some(x.ne(0)),
        Op::Convert(to) if ty == Type::BOOL => {
            let zero = x.builder.constant(to, 0);
            Some(x.select(zero.like(1), zero))
        }
        // naga extends by the sign of the result's type, so width and sign never change at once.
        Op::Convert(to) if ty.is_integer() && to.is_integer() && ty.is_signed() != to.is_signed() => {
            Some(x.convert(if ty.is_signed() { to.signed() } else { to.unsigned() }).bitcast(to))
        }
        Op::Clamp => Some(x.max(operands[1]).min(operands[2])),
        _ if op.is_subgroup() => subgroup::operation(op, operands),
        _ if ty.is_float() => float::operation(op, operands),
        _ => integer::operation(op, operands),
    }
}

/// Whether the target prints `op` at the type of `x`.
fn is_printed(op: Op, x: Term<'_>) -> bool {
    (x.builder.target.prints)(op, x.ty)
}

/// The low and the high word of a `u64`.
fn split(x: Term<'_>) -> [Term<'_>; 2] {
    [x.convert(Type::U32), (x >> 32).convert(Type::U32)]
}

fn join([low, high]: [Term<'_>; 2]) -> Term<'_> {
    low.convert(Type::U64) | (high.convert(Type::U64) << 32)
}
