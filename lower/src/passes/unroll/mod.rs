//! Unrolls loops, and keeps the private arrays whose indices then are constants in registers.
//!
//! `plan` chooses. Most loops are unrolled by a walk of `simplify`, which folds each round as it writes it. Those
//! with jumps or with rounds left over are first copied by `rounds`.

mod plan;
mod rounds;

use self::plan::Survey;
use super::dead_code;
use super::simplify::{Arrays, unrolling};
use crate::module::{Function, Globals, Module};
use crate::pass::Pass;

/// The instructions that may be added to a kernel, before folding: for the loops that ask, and again for the
/// others. A loop that does not fit stays as it is.
const MOST_GROWTH: u64 = 1 << 16;
/// Each turn takes one level of the loops that must be copied, or learns of arrays that must stay in memory.
const MOST_TURNS: usize = 12;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    let mut room = 2 * MOST_GROWTH;
    for function in functions {
        if plan::is_promising(function, globals) {
            unroll(function, globals, &mut room);
        }
    }
}

fn unroll(function: &mut Function, globals: &mut Globals<'_>, room: &mut u64) {
    let (mut refused, mut has_copies): (Arrays, _) = (0, false);
    for turn in 1..=MOST_TURNS {
        let plan = Survey::of(function, globals).plan(function, globals, refused, MOST_GROWTH.min(*room));
        let length = function.insts().len();
        if !plan.copied.is_empty() && turn < MOST_TURNS {
            rounds::copy(function, &plan.copied);
            (*room, has_copies) =
                (room.saturating_sub(function.insts().len().saturating_sub(length) as u64), true);
            continue;
        }
        let (wishes, before) = (plan.wishes, *room);
        if wishes.loops.is_empty() && wishes.arrays == 0 && !has_copies {
            return;
        }
        if let Err(arrays) = unrolling::run(function, globals, &wishes, room) {
            refused |= arrays;
            continue;
        }
        if globals.machine.passes.contains(Pass::DeadCode) {
            dead_code::run(function, globals);
        }
        if !plan.has_waiting || (*room == before && !has_copies) {
            return;
        }
        (refused, has_copies) = (0, false);
    }
}
