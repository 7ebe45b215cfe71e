//! Takes a short loop with a constant stride four rounds at a time, so that more loads are in flight.
//!
//! The *bulk* runs while four more rounds are due, and the loop as written goes on from there. Its checks are
//! for `share_checks` to take out, and its addresses for `share_addresses` to put at offsets.

use twinlane_ir::internal::{Step, Type, each};

use super::{LONGEST_UNROLLED, ROUNDS_AT_ONCE, body_end};
use crate::build::Rewriter;
use crate::module::{Function, Globals, Opcode, Value};
use crate::passes::link_math;

const LONGEST_STEP: u64 = 1 << 20;
/// In instructions, which keeps the search for one linear.
const FARTHEST_SHORTCUT: usize = 1024;
/// About what a function of the math library adds to a body.
const FUNCTION_INSTRUCTIONS: usize = 24;

/// The `End` of such a loop, if its length is unknown and the program does not say how to unroll it.
pub(super) fn end_of(function: &Function, globals: &Globals<'_>, counter: Value) -> Option<Value> {
    let (inst, program) = (&function[counter], globals.program);
    let &[_, end, step, ..] = inst.operands() else { return None };
    let is_such = function.constant(step).is_some_and(|step| (1..=LONGEST_STEP).contains(&step))
        && (inst.opcode(), inst.ty) == (Opcode::For { is_minor: false }, Type::U32)
        && function.constant(end).is_none()
        && matches!(program.steps.get(inst.step), Some(Step::For { .. }))
        && program.unrolls.binary_search_by_key(&inst.step, |it| it.0).is_err();
    let (end, is_straight) = body_end(function, is_such.then_some(counter)?)?;
    let functions = each(counter..end).filter(|&it| link_math::function_of(&function[it]).is_some()).count();
    let is_short = (end - counter).index() + functions * FUNCTION_INSTRUCTIONS <= LONGEST_UNROLLED;
    // In steps of one, a split has offsets by a test of its own, which only a shortcut makes needless.
    let is_better = || function.constant(step) != Some(1) || is_in_shortcut(function, counter);
    (is_straight && is_short && is_better()).then_some(end)
}

fn is_in_shortcut(function: &Function, value: Value) -> bool {
    let mut closed = 0;
    function.insts()[..value].iter().rev().take(FARTHEST_SHORTCUT).any(|inst| {
        let is_around = closed == 0 && inst.opcode() == Opcode::If;
        closed = (closed - inst.nesting()).max(0);
        is_around && function[inst.operand(0)].opcode() == Opcode::Shortcut
    })
}

pub(super) fn write(rewriter: &mut Rewriter<'_>, counter: Value, last: Value) {
    let (inst, builder) = (&rewriter.old[counter], rewriter.builder);
    rewriter.stand_for(counter);
    let ([start, end, step], times) = (rewriter.operands(inst), i128::from(ROUNDS_AT_ONCE));
    let step = i128::from(step.as_constant().unwrap_or_default());
    // The bulk stops short of a ceiling.
    let end = if inst.operands().len() > 3 { end.min(i128::from(u32::MAX) - step) } else { end };
    let (next, end) = (builder.declare(start), end.minus_or_zero((times - 1) * step));
    let first = builder.open_for([start, end], (times * step) as u32, false);
    for round in 0..times {
        rewriter.stand_for(counter);
        rewriter.replace(counter, if round == 0 { first } else { first + round * step });
        rewriter.copy_all(counter + 1..last);
    }
    rewriter.stand_for(counter);
    builder.feed(next, first + times * step);
    builder.emit(Opcode::End, &[]);
    let rest = builder.phi(next, Type::U32);
    rewriter.copy_with(counter, |it| {
        it.set_opcode(Opcode::For { is_minor: true });
        it.set_operand(0, rest.value);
    });
    rewriter.copy_all(counter + 1..last + 1);
}
