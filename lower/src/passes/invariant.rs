//! Values that are the same in every round of a loop, although they are worked out inside it.

use crate::build::{Rewriter, Term};
use crate::module::{Function, Value};

/// How far below a value [`is_fixed_before`] looks.
const DEPTH: u32 = 5;

/// Whether nothing from `start` on decides `value`.
#[inline]
pub(super) fn is_fixed_before(function: &Function, start: Value, value: Value) -> bool {
    fn within(depth: u32, function: &Function, start: Value, value: Value) -> bool {
        let inst = &function[value];
        depth > 0
            && inst.can_move()
            && inst.operands().iter().all(|&it| it < start || within(depth - 1, function, start, it))
    }
    value < start || within(DEPTH, function, start, value)
}

/// Works out `value` now, ahead of the old instruction `start`. [`is_fixed_before`] must hold.
pub(super) fn before<'a>(rewriter: &Rewriter<'a>, start: Value, value: Value) -> Term<'a> {
    if value < start {
        return rewriter.term(value);
    }
    let mut inst = rewriter.old[value];
    inst.name = None;
    inst.map_operands(|operand| before(rewriter, start, operand).value);
    rewriter.builder.add(inst)
}
