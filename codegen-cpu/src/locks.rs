//! An invocation that holds a lock must get to free it before a neighbour starts to wait for it.
//!
//! So a stage that may wait runs one invocation at a time, and no pass may end a stage where the kernel does not.

use twinlane_ir::internal::Effects;
use twinlane_lower::module::{Globals, Inst, Module, Opcode};

/// Whether a `while` around this instruction may wait for another invocation.
pub(crate) fn may_poll(inst: &Inst, globals: &Globals<'_>) -> bool {
    globals.touched(inst).any(|(array, _)| globals.arrays[array].is_atomic)
}

pub(crate) fn may_wait(Module { functions, globals }: &Module<'_>) -> bool {
    functions.iter().filter(|it| it.may_have(Effects::STOPS)).any(|function| {
        let (ends, mut until) = (function.partners(), None);
        function.iter().any(|(value, inst)| {
            until = until.max((inst.opcode() == Opcode::Loop).then(|| ends[value]));
            Some(value) < until && may_poll(inst, globals)
        })
    })
}
