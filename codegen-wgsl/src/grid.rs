//! `num_workgroups` from the arguments, for the dialects of wgpu.
//!
//! On DX12, wgpu leaves the built-in value at zero in an indirect dispatch, unless the instance validates
//! those. A shader can't know how its device was made, so ours never read the built-in value there.

use twinlane_ir::internal::{Builtin, Type};
use twinlane_lower::ssa::{Inst, Module};
use twinlane_lower::{Argument, ArgumentSource, GridRule};

use crate::declarations::Globals;

/// Has the host pass each axis of the grid that the kernels need for it.
pub(crate) fn add_arguments(module: &mut Module<'_>) {
    let mut is_read = [false; 3];
    for item in module.kernels.iter().flat_map(|kernel| &kernel.items) {
        if let Inst::Builtin(Builtin::NumWorkgroups(axis)) = item.inst {
            is_read[usize::from(axis)] = true;
        }
    }
    let plan = &mut module.plan;
    if is_read == [false; 3] {
        return;
    }
    plan.arguments.retain(|argument| !matches!(argument.source, ArgumentSource::Grid(_)));
    for axis in 0..3 {
        if is_read[usize::from(axis)] || plan.grid == GridRule::Folded {
            let offset = plan.argument_bytes();
            plan.arguments.push(Argument { source: ArgumentSource::Grid(axis), offset, size: 4 });
        }
    }
}

impl Globals<'_> {
    /// Declares what the built-in value would be: in folded code, that is the folded grid.
    pub fn declare_num_workgroups(&mut self, out: &mut String) {
        let plan = &self.module.plan;
        let (function, between) = match plan.grid {
            GridRule::Folded => (self.library.function(Type::U32, "folded"), " * "),
            GridRule::AtMost(_) => ("vec3u", ", "),
        };
        put!(*out, "    let num_workgroups = ", function);
        for (before, axis) in ["(", between, between].into_iter().zip(0..) {
            match plan.arguments.iter().position(|it| it.source == ArgumentSource::Grid(axis)) {
                Some(field) => put!(*out, before, "args.", &self.namer[self.fields[field]]),
                None => put!(*out, before, "1u"),
            }
        }
        out.push_str(");\n");
    }
}
