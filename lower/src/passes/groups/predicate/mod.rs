//! Brings all of the workgroup to each subgroup operation, so that one which is emulated can have barriers.
//!
//! An invocation that would go another way *sits out*: it comes along, with the flag `active` false, and writes
//! nothing. Both arms of an `if` that varies then run in turn, a loop that varies runs until no invocation
//! needs another round, and a jump only clears flags. A block with nothing to meet at, and which no jump
//! leaves, stays as it is, under `if active`.

mod divergence;
mod masking;

use twinlane_ir::internal::{Effects, IndexVec, RoutineId, table};

use self::divergence::{Entry, Fact, analyse};
use self::masking::{Context, Predicator};
use crate::build::rewrite;
use crate::module::{Function, Inst, Module, Opcode, Value, Verb, callees_first};

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    if !globals.emulates_subgroups() {
        return;
    }
    let mut entries: IndexVec<RoutineId, Entry> = table(Entry::default(), globals.routines.len());
    let order: Vec<_> = callees_first(functions).rev().filter(|it| it.may_have(Effects::CONVERGES)).collect();
    let analyse = |function: &&mut Function| {
        let entry = function.routine.map(|routine| entries[routine].clone()).unwrap_or_default();
        let facts = analyse(function, globals, &entry);
        note_calls(function, &facts, &mut entries);
        facts
    };
    let facts: Vec<_> = order.iter().map(analyse).collect();

    let mut votes = None;
    for (function, facts) in order.into_iter().zip(facts) {
        let takes_flag = function.routine.is_some_and(|routine| entries[routine].is_masked);
        let is_affected = |(value, inst): (Value, &Inst)| match inst.opcode() {
            Opcode::CallRoutine(_, routine) => entries[routine].is_masked,
            Opcode::Access(Verb::UniformLoad, _) if facts[value].varies => true,
            _ => inst.has(Effects::CONVERGES) && facts[value].is_masked,
        };
        if takes_flag || function.iter().any(is_affected) {
            let results = function.routine.map(|routine| globals.routines[routine].results.clone());
            rewrite(function, |rewriter| {
                let context = Context { facts: &facts, entries: &entries, votes: &mut votes, globals };
                Predicator::start(rewriter, context, takes_flag, results).finish();
            });
        }
    }
}

/// A routine with nothing to meet at is not entered by those that sit out, and stays as it is.
fn note_calls(function: &Function, facts: &IndexVec<Value, Fact>, entries: &mut IndexVec<RoutineId, Entry>) {
    let mut arguments = Vec::new();
    for (value, inst) in function.iter() {
        match inst.opcode() {
            Opcode::Pass => arguments.push(facts[value].varies),
            Opcode::CallRoutine(_, routine) if inst.has(Effects::CONVERGES) => {
                let entry = &mut entries[routine];
                entry.is_masked |= facts[value].is_masked;
                entry.varying.resize(arguments.len(), false);
                entry.varying.iter_mut().zip(arguments.drain(..)).for_each(|(all, this)| *all |= this);
            }
            Opcode::CallRoutine(..) | Opcode::Return => arguments.clear(),
            _ => {}
        }
    }
}
