//! Constant folding and algebraic identities. Floats fold only where every operand is constant.

use twinlane_ir::internal::{Op, Type};

use super::facts::Facts;
use super::interval::ones_covering;
use crate::module::{Function, Value};

/// A simpler way to get an operation's result.
pub(super) enum Folded {
    Constant(u64),
    Same(Value),
    /// Another operation on existing values, which may fold in turn.
    Apply(Op, Type, [Value; 3]),
}

fn negated(comparison: Op) -> Option<Op> {
    let pairs = [(Op::Eq, Op::Ne), (Op::Lt, Op::Ge), (Op::Gt, Op::Le)];
    pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == comparison).map(|pair| pair.1)
}

#[inline(always)]
pub(super) fn fold(
    function: &Function,
    facts: &Facts,
    op: Op,
    ty: Type,
    operands: [Value; 3],
) -> Option<Folded> {
    if op.is_group() {
        return None;
    }
    let constant = |at: usize| if at < op.arity() { function.constant(operands[at]) } else { Some(0) };
    let constants = [function.constant(operands[0]), constant(1), constant(2)];
    let [a, b, c] = operands;
    match (op, constants) {
        (_, [Some(x), Some(y), Some(z)]) => Some(Folded::Constant(op.evaluate(ty, [x, y, z]))),
        (Op::Select, [Some(condition), ..]) => Some(Folded::Same(if condition != 0 { b } else { c })),
        (Op::Select, _) if b == c => Some(Folded::Same(b)),
        (Op::Select, [.., Some(0)]) if is_zero_unless(function, b, a) => Some(Folded::Same(b)),
        (Op::Bitcast(to), _) => match function[a].as_apply()? {
            (Op::Bitcast(_), from, [original, ..]) if from == to => Some(Folded::Same(original)),
            _ => None,
        },
        _ if ty.is_float() => None,
        (
            Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max | Op::Eq | Op::Ne,
            [Some(_), ..],
        ) => Some(Folded::Apply(op, ty, [b, a, c])),
        _ => integer(function, facts, op, ty, a, b),
    }
}

/// Whether a value is that of an access which happens only where `condition` holds.
fn is_zero_unless(function: &Function, value: Value, condition: Value) -> bool {
    let is_part = |guard: Value| matches!(function[guard].as_apply(), Some((Op::And, _, [first, ..])) if first == condition);
    function[value].guard().is_some_and(|guard| guard == condition || is_part(guard))
}

/// A constant operand of a commutative operation is on the right by now.
#[inline(always)]
fn integer(function: &Function, facts: &Facts, op: Op, ty: Type, a: Value, b: Value) -> Option<Folded> {
    let holds = |comparison, a, b| facts.compare(function, comparison, a, b) == Some(true);
    let range = || facts.interval(a);
    let right = (op.arity() == 2).then(|| function.constant(b)).flatten();
    Some(match (op, right) {
        (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Rotl | Op::Rotr, Some(0)) => {
            Folded::Same(a)
        }
        (Op::Mul | Op::Div, Some(1)) => Folded::Same(a),
        (Op::And, Some(mask)) if mask == ty.mask() => Folded::Same(a),
        (Op::And, Some(mask)) if range().low >= 0 && ones_covering(range().high) as u64 & !mask == 0 => {
            Folded::Same(a)
        }
        (Op::And | Op::Or, _) if a == b => Folded::Same(a),
        (Op::Sub | Op::Xor, _) if a == b => Folded::Constant(0),
        (Op::Rem, _) if range().low >= 0 && holds(Op::Lt, a, b) => Folded::Same(a),
        (Op::Abs, _) if range().low >= 0 => Folded::Same(a),
        (Op::Min | Op::Max, _) if holds(Op::Le, a, b) => Folded::Same(if op == Op::Min { a } else { b }),
        (Op::Min | Op::Max, _) if holds(Op::Le, b, a) => Folded::Same(if op == Op::Min { b } else { a }),
        (Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge, _) => {
            Folded::Constant(facts.compare(function, op, a, b)?.into())
        }
        (Op::Not, _) => match function[a].as_apply()? {
            (Op::Not, _, [original, ..]) => Folded::Same(original),
            (op, ty, operands) if !ty.is_float() => Folded::Apply(negated(op)?, ty, operands),
            _ => return None,
        },
        _ => return None,
    })
}
