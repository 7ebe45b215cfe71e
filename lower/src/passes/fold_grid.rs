//! Has a function serve any grid. The host launches one that fits and has as many workgroups or a few
//! more; each works out its true place from its number, and the surplus ones return.

use twinlane_ir::internal::Builtin;

use super::routine_inputs::pass_inputs;
use crate::build::rewrite;
use crate::module::{Function, Globals, Module, Opcode};
use crate::plan::{ArgumentSource, GridRule};

pub(crate) fn run(module: &mut Module<'_>) {
    if !module.globals.options.any_grid {
        return;
    }
    module.globals.plan.grid = GridRule::Folded;
    // The place is worked out once, in the entry point.
    pass_inputs(module, |opcode| {
        matches!(
            opcode,
            Opcode::Builtin(Builtin::GlobalId(_) | Builtin::WorkgroupId(_) | Builtin::NumWorkgroups(_))
        )
    });
    for function in module.functions.iter_mut().filter(|function| function.routine.is_none()) {
        unfold(function, &module.globals);
    }
}

fn unfold(function: &mut Function, globals: &Globals<'_>) {
    // What stands in for a program with no launch stays empty.
    if function.insts().is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        let builder = rewriter.builder;
        let [x, y, z] = [0, 1, 2].map(|axis| builder.builtin(Builtin::WorkgroupId(axis)));
        let [width, height] = [0, 1].map(|axis| builder.builtin(Builtin::NumWorkgroups(axis)));
        let number = (z * height + y) * width + x;
        let size = [0, 1, 2].map(|axis| builder.argument(ArgumentSource::Grid(axis)));
        let row = number / size[0];
        let layer = row / size[1];
        builder.emit(Opcode::If, &[layer.ge(size[2]).value]);
        builder.emit(Opcode::Return, &[]);
        builder.emit(Opcode::End, &[]);
        let id = [number - row * size[0], row - layer * size[1], layer];

        for (value, inst) in rewriter.old.iter() {
            rewriter.stand_for(value);
            match inst.opcode() {
                Opcode::Builtin(Builtin::WorkgroupId(axis)) => rewriter.replace(value, id[usize::from(axis)]),
                Opcode::Builtin(Builtin::NumWorkgroups(axis)) => {
                    rewriter.replace(value, size[usize::from(axis)])
                }
                Opcode::Builtin(Builtin::GlobalId(axis)) => {
                    let first =
                        id[usize::from(axis)] * i128::from(globals.workgroup_size()[usize::from(axis)]);
                    rewriter.replace(value, first + builder.builtin(Builtin::LocalId(axis)));
                }
                _ => rewriter.copy(value),
            }
        }
    });
}
