//! A `.func` can't read the kernel's parameters, so its callers pass it those that it needs.

use twinlane_ir::internal::Builtin;
use twinlane_lower::module::{Module, Opcode};
use twinlane_lower::pass_inputs;

/// With an indirect grid, a block runs many workgroups, and only the entry point knows which it is at.
pub(crate) fn run(module: &mut Module<'_>, is_indirect: bool) {
    pass_inputs(module, |opcode| match opcode {
        Opcode::Builtin(Builtin::WorkgroupId(0) | Builtin::GlobalId(0)) => is_indirect,
        opcode => matches!(opcode, Opcode::Argument(_)),
    });
}
