//! Unrolls loops, and keeps the private arrays whose indices then are constants in registers.
//!
//! `plan` chooses. Most loops are unrolled by a walk of `simplify`, which folds each round as it writes it. Those
//! with jumps or with rounds left over are first copied by `rounds`.

mod inline;
mod plan;
mod rounds;

use twinlane_ir::internal::Space;

use self::plan::Survey;
use super::dead_code;
use super::simplify::{Arrays, unrolling};
use crate::module::{Bits, Function, Globals, Inst, Module, Opcode};
use crate::pass::Pass;
use crate::target::Target;

/// The instructions that may be added to a kernel, before folding: for the loops that ask, and again for the
/// others. A loop that does not fit stays as it is.
const MOST_GROWTH: u64 = 1 << 16;
/// Each turn takes one level of the loops that must be copied, or learns of arrays that must stay in memory.
const MOST_TURNS: usize = 12;

pub(crate) fn run(module: &mut Module<'_>, target: &dyn Target) {
    let is_lent = !module.globals.routines.is_empty() && module.globals.has_space(Space::Private);
    // Other targets' own compilers write every call out.
    if is_lent && module.globals.machine.passes.contains(Pass::Registers) && target.inlines_math() {
        inline::run(module);
        module.refresh_routines();
    }
    let (Module { functions, globals }, mut room) = (module, 2 * MOST_GROWTH);
    for function in functions {
        if plan::is_promising(function, globals) {
            // The calls that unrolling folds away take their routines with them.
            let is_kept = globals.machine.passes.contains(Pass::FindRuns)
                && !function.any(|opcode| matches!(opcode, Opcode::CallRoutine(..)));
            function.rolled = is_kept.then(|| Box::new(function.clone()));
            unroll(function, globals, &mut room, false);
        }
    }
}

/// Makes a function fit to be a cold arm: with no shortcuts, and unrolled only for the sake of its private arrays.
pub(super) fn cool(function: &mut Function, globals: &mut Globals<'_>) {
    for inst in function.insts_mut().iter_mut().filter(|inst| inst.opcode() == Opcode::Shortcut) {
        *inst = Inst::new(Opcode::Constant(Bits(0)), inst.ty, &[]);
    }
    unroll(function, globals, &mut { MOST_GROWTH }, true);
}

fn unroll(function: &mut Function, globals: &mut Globals<'_>, room: &mut u64, is_cold: bool) {
    let (mut refused, mut must_fold): (Arrays, _) = (0, is_cold);
    for turn in 1..=MOST_TURNS {
        let plan =
            Survey::of(function, globals, is_cold).plan(function, globals, refused, MOST_GROWTH.min(*room));
        plan.minor.iter().for_each(|&it| function.set_opcode(it, Opcode::For { is_minor: true }));
        let length = function.insts().len();
        if !plan.copied.is_empty() && turn < MOST_TURNS {
            rounds::copy(function, &plan.copied);
            (*room, must_fold) =
                (room.saturating_sub(function.insts().len().saturating_sub(length) as u64), true);
            continue;
        }
        let (wishes, before) = (plan.wishes, *room);
        if wishes.loops.is_empty() && wishes.arrays == 0 && !must_fold {
            return;
        }
        if let Err(arrays) = unrolling::run(function, globals, &wishes, room) {
            refused |= arrays;
            continue;
        }
        // A cold arm is swept with the function that it joins.
        if !is_cold && globals.machine.passes.contains(Pass::DeadCode) {
            dead_code::run(function, globals);
        }
        if !plan.has_waiting || (*room == before && !must_fold) {
            return;
        }
        (refused, must_fold) = (0, false);
    }
}
