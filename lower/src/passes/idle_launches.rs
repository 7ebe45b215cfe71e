//! Drops the launches that write no buffer, as before a collective that a kernel starts with. One with a `while`
//! stays, since that may not end.

use twinlane_ir::internal::Effects;

use crate::module::{Function, Inst, Module, Opcode, entry_count};
use crate::plan::Action;

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    let is_seen = |inst: &Inst| {
        let writes_buffer = |(array, effects): (_, Effects)| {
            effects.contains(Effects::WRITES) && globals.space(array).is_buffer()
        };
        let may_not_end = inst.has(Effects::STOPS) && inst.opcode() != Opcode::Return;
        may_not_end
            || inst.has(Effects::REPORTS)
            || (inst.has(Effects::WRITES) && globals.touched(inst).any(writes_buffer))
    };
    functions.retain(|function| function.routine.is_some() || function.insts().iter().rev().any(is_seen));
    let entries = &functions[..entry_count(functions)];
    // So far each launch has the number of its phase.
    globals.plan.actions.retain_mut(|action| {
        let Action::Launch(number) = action else { return true };
        entries
            .binary_search_by_key(number, |function| function.phase)
            .map(|position| *number = position)
            .is_ok()
    });
    // Some loaders refuse a module with no entry point.
    if entries.is_empty() {
        functions.insert(0, Function::default());
    }
}
