//! Writes out the routines that take private arrays, since only memory can be lent to a call.

use twinlane_ir::internal::{IndexVec, RoutineId, Space, table};

use super::plan::fits_registers;
use crate::build::{Rewriter, Term, rewrite};
use crate::module::{Function, Globals, Module, Opcode, Value, entry_count};

/// The instructions that may be added to a kernel.
const MOST_GROWTH: usize = 8192;

pub(super) fn run(Module { functions, globals }: &mut Module<'_>) {
    let mut bodies: IndexVec<RoutineId, Option<Function>> = table(None, globals.routines.len());
    let (entries, mut room) = (entry_count(functions), MOST_GROWTH);
    for at in (entries..functions.len()).chain(0..entries) {
        let function = &mut functions[at];
        inline(function, globals, &bodies, &mut room);
        let Some(id) = function.routine else { continue };
        let mut private = globals.routines[id].arrays.iter().map(|it| &globals.arrays[it.0]);
        let gains = private.any(|array| array.space == Space::Private && fits_registers(array));
        // It must come out at its end, and nowhere else.
        let exit = function.insts().position(|inst| inst.opcode() == Opcode::Return);
        let is_plain =
            exit.map_or(globals.routines[id].results.is_empty(), |exit| exit + 1 == function.end());
        bodies[id] = (gains && is_plain).then(|| function.clone());
    }
}

fn inline(
    function: &mut Function,
    globals: &mut Globals<'_>,
    bodies: &IndexVec<RoutineId, Option<Function>>,
    room: &mut usize,
) {
    // For each call that goes, and for each `Pass` of it.
    let (mut callees, mut callee) = (function.table(None), None);
    for (value, inst) in function.iter().rev().filter(|(_, inst)| !inst.can_move()) {
        if let Opcode::CallRoutine(_, id) = inst.opcode() {
            callee = bodies[id].as_ref().filter(|body| body.insts().len() <= *room);
            *room -= callee.map_or(0, |body| body.insts().len());
            if let Some(own) = function.routine.filter(|_| callee.is_some()) {
                let mut declared = [own, id].map(|it| &globals.routines[it].declared[..]).concat();
                declared.sort_unstable();
                declared.dedup();
                globals.routines[own].declared = declared;
            }
        } else if inst.opcode() != Opcode::Pass {
            callee = None;
        }
        callees[value] = callee;
    }
    if callees.iter().all(Option::is_none) {
        return;
    }
    rewrite(function, |mut rewriter| {
        let (builder, mut passed, mut results) = (rewriter.builder, Vec::new(), Vec::new().into_iter());
        for (value, inst) in rewriter.old.iter() {
            match (inst.opcode(), callees[value]) {
                (Opcode::Pass, Some(_)) => passed.push(rewriter.term(inst.operand(0)).value),
                (_, Some(body)) => {
                    results = write(Rewriter::new(body, builder), passed.drain(..)).into_iter()
                }
                (Opcode::Receive, _) => receive(&mut rewriter, value, results.next()),
                _ => rewriter.copy(value),
            }
        }
    });
}

/// Copies a routine, and gives its results.
fn write(mut rewriter: Rewriter<'_>, mut passed: impl Iterator<Item = Value>) -> Vec<Value> {
    let is_last_row = |opcode| matches!(opcode, Opcode::Pass | Opcode::Return);
    let last = rewriter.old.insts().rposition(|inst| !inst.can_move() && !is_last_row(inst.opcode()));
    let mut results = Vec::new();
    for (value, inst) in rewriter.old.iter() {
        match inst.opcode() {
            Opcode::Parameter => receive(&mut rewriter, value, passed.next()),
            Opcode::Pass if Some(value) > last => results.push(rewriter.term(inst.operand(0)).value),
            Opcode::Return => {}
            _ => rewriter.copy(value),
        }
    }
    results
}

/// Has a parameter or a result stand for what was passed to it. With nothing, its call stays a call.
fn receive(rewriter: &mut Rewriter<'_>, value: Value, passed: Option<Value>) {
    let Some(passed) = passed else { return rewriter.copy(value) };
    rewriter.replace(value, Term { builder: rewriter.builder, value: passed, ty: rewriter.old[value].ty });
}
