//! What decides whether an instruction runs, for the passes that look at code before it is simplified.

use twinlane_ir::internal::{Effects, Few, Op, Type};

use crate::module::{Function, Inst, Opcode, Value};

/// How many operations deep two values are compared, and how many parts of a condition are told apart.
const DEPTH: u32 = 6;
const MOST_PARTS: usize = 16;

/// Who enters a block.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Block {
    /// Those for whom a condition has this truth.
    If(Value, bool),
    /// Each round of the loop with this counter.
    For(Value),
    Unknown,
}

impl Block {
    /// The block that `inst` opens. An `Else` has just closed `closed`.
    pub fn opened_by(value: Value, inst: &Inst, closed: Option<Self>) -> Self {
        match (inst.opcode(), closed) {
            (Opcode::If, _) => Self::If(inst.operand(0), true),
            (Opcode::Else, Some(Self::If(condition, _))) => Self::If(condition, false),
            (Opcode::For { .. }, _) => Self::For(value),
            _ => Self::Unknown,
        }
    }
}

/// Conditions, each with a truth, which all hold just where `condition` has `truth`.
pub(super) fn parts(function: &Function, condition: Value, truth: bool) -> Few<(Value, bool), 4> {
    let (mut parts, mut at) = (Few::<_, 4>::from_elem((condition, truth), 1), 0);
    for _ in 0..2 * MOST_PARTS {
        let Some(&(part, truth)) = parts.get(at) else { break };
        match (function[part].as_apply(), truth) {
            (Some((Op::Not, Type::BOOL, [a, ..])), _) => parts[at] = (a, !truth),
            (Some((Op::And, _, [a, b, _])), true) | (Some((Op::Or, _, [a, b, _])), false) => {
                parts[at].0 = a;
                parts.push((b, truth));
            }
            _ => at += 1,
        }
    }
    parts
}

/// Whether two values are one, or are worked out in the same way from the same.
pub(super) fn are_same(function: &Function, a: Value, b: Value) -> bool {
    fn within(depth: u32, function: &Function, a: Value, b: Value) -> bool {
        let (x, y) = (&function[a], &function[b]);
        let same_operands =
            || x.operands().iter().zip(y.operands()).all(|(&a, &b)| within(depth - 1, function, a, b));
        a == b
            || (depth > 0
                && (x.opcode(), x.ty) == (y.opcode(), y.ty)
                && !x.has(!Effects::FAULTS)
                && same_operands())
    }
    within(DEPTH, function, a, b)
}

/// Whether `access` touches no element that `store` does not write, in the same invocation.
pub(super) fn is_covered_by(function: &Function, access: &Inst, store: &Inst) -> bool {
    let is_implied = |guard| access.guard().is_some_and(|own| are_same(function, own, guard));
    access.access().map(|it| (it.array, it.offset)) == store.access().map(|it| (it.array, it.offset))
        && access.ty == store.ty
        && are_same(function, access.operand(0), store.operand(0))
        && store.guard().is_none_or(is_implied)
}
