//! How many rounds a loop has.

use twinlane_ir::internal::{Effects, Type, each};

use super::sum::Sum;
use crate::module::{Function, Inst, JoinId, Opcode, Value};

/// A `while` is followed for at most so many rounds.
const MOST_FOLLOWED: u64 = 64;

/// Those of a `for` with this start, end and step.
pub(super) fn between([start, end, step]: [i128; 3]) -> Option<u64> {
    (step > 0).then(|| ((end - start).max(0) as u64).div_ceil(step as u64))
}

/// A `for`'s start, end and step, if `known` gives the bits of each.
pub(super) fn bounds(opener: &Inst, known: impl Fn(Value) -> Option<u64>) -> Option<[i128; 3]> {
    let bound = |at: usize| Some(opener.ty.to_i128(known(*opener.operands().get(at)?)?));
    Some([bound(0)?, bound(1)?, bound(2)?])
}

/// Those of a `for` such as `i..i + 4`, if it has any: where the sum wraps, it has none.
pub(super) fn of_span(function: &Function, opener: &Inst) -> Option<u64> {
    let step = function.constant(opener.operand(2)).filter(|_| opener.ty == Type::U32)?;
    let [start, end] = [0, 1].map(|at| Sum::of(function, opener.operand(at)));
    between([0, end.past(&start)?.into(), step.into()])
}

/// The variable that a `while` compares with a constant, with that comparison, and the `While` itself.
pub(super) fn tested_by(function: &Function, opener: Value) -> Option<(JoinId, &Inst, Value)> {
    let test = each(opener + 1..function.end()).find(|&it| !function[it].is_pure())?;
    let condition =
        (function[test].opcode() == Opcode::While).then(|| &function[function[test].operand(0)])?;
    Some((stepped(function, opener, condition)?, condition, test))
}

/// The variable that an instruction reads within the loop, if it is an operation on just that and a constant.
fn stepped(function: &Function, opener: Value, inst: &Inst) -> Option<JoinId> {
    let (op, ty, [variable, constant, _]) = inst.as_apply()?;
    let fits = op.arity() == 2 && !op.is_group() && ty.is_integer() && variable > opener;
    function.constant(constant).and(function[variable].join()).filter(|_| fits)
}

/// Those of a `while` that steps one variable by a constant, once in each round. `held` gives what a join holds
/// ahead of the loop. It takes the loop to have no `break` or `continue`.
pub(super) fn of_while(
    function: &Function,
    [opener, end]: [Value; 2],
    held: impl FnOnce(JoinId) -> Option<u64>,
) -> Option<u64> {
    let (join, condition, test) = tested_by(function, opener)?;
    let (mut bits, mut depth, mut step) = (held(join)?, 0, None);
    for inst in &function.insts()[test..end] {
        depth += inst.nesting();
        let is_fed = inst.has(Effects::WRITES_JOIN) && inst.join() == Some(join);
        if is_fed && (depth > 0 || step.replace(&function[inst.operand(0)]).is_some()) {
            return None;
        }
    }
    let step = step.filter(|step| stepped(function, opener, step) == Some(join))?;
    let apply = |inst: &Inst, bits| {
        let (op, ty, [_, constant, _]) = inst.as_apply()?;
        Some(op.evaluate(ty, [bits, function.constant(constant)?, 0]))
    };
    for rounds in 0..=MOST_FOLLOWED {
        if apply(condition, bits)? == 0 {
            return Some(rounds);
        }
        bits = apply(step, bits)?;
    }
    None
}
