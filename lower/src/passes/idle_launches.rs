//! Drops the launches that write no buffer, as before a collective that a kernel starts with.

use twinlane_ir::internal::Effects;

use crate::module::{Function, Inst, Module};
use crate::plan::Action;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    let is_seen = |inst: &Inst| {
        let is_buffer = || inst.opcode().array().is_some_and(|it| globals.space(it).is_buffer());
        inst.has(Effects::REPORTS) || (inst.has(Effects::WRITES) && is_buffer())
    };
    functions.retain(|function| function.insts().iter().rev().any(is_seen));
    // So far each launch has the number of its phase.
    globals.plan.actions.retain_mut(|action| {
        let Action::Launch(number) = action else { return true };
        functions
            .binary_search_by_key(number, |function| function.phase)
            .map(|position| *number = position)
            .is_ok()
    });
    // Some loaders refuse a module with no entry point.
    if functions.is_empty() {
        functions.push(Function::default());
    }
}
