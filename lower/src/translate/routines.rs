//! The routines of a program, in an order in which each follows all that it calls.

use twinlane_ir::internal::{IndexVec, RoutineId, Step};

use super::launch::Translation;
use crate::module::{Function, Globals, Opcode, Routine};

pub(super) fn translate(globals: &mut Globals<'_>) -> Vec<Function> {
    let program = globals.program;
    let outline = program.routines.iter().map(|routine| {
        let declaration = |step: &Step| if let Step::Clear(array) = *step { Some(array) } else { None };
        let mut declared: Vec<_> =
            program.steps[routine.steps.clone()].iter().filter_map(declaration).collect();
        declared.sort_unstable();
        Routine::new(routine.name.clone(), routine.results.clone(), declared)
    });
    globals.routines = outline.collect();

    let mut translation = Translation::new(globals);
    let mut unplaced = program.routines.indices().map(|id| Some(translation.routine(id))).collect();
    let mut ordered = Vec::with_capacity(program.routines.len());
    program.routines.indices().for_each(|id| place(id, &mut unplaced, &mut ordered));
    ordered.iter_mut().for_each(|function| globals.describe(function));
    ordered
}

/// It recurses no deeper than calls may nest.
fn place(id: RoutineId, unplaced: &mut IndexVec<RoutineId, Option<Function>>, ordered: &mut Vec<Function>) {
    let Some(function) = unplaced[id].take() else { return };
    for inst in function.insts() {
        if let Opcode::CallRoutine(_, callee) = inst.opcode() {
            place(callee, unplaced, ordered);
        }
    }
    ordered.push(function);
}
