//! Tells the plan what the finished code takes from the host.

use twinlane_ir::internal::{Effects, Space};

use crate::module::{Function, Globals, Module, Opcode, entry_count};
use crate::plan::{Argument, EntryPoint};

pub(crate) fn lay_out(Module { functions, globals }: &mut Module<'_>) {
    functions.iter_mut().for_each(Function::drop_spare);
    let entry_point = |function: &Function| EntryPoint {
        name: String::new(),
        shared_bytes: shared_bytes(function, globals),
        dynamic_shared_bytes: 0,
        needs_zeroed_shared: !function.zeroed.is_empty(),
    };
    globals.plan.entry_points = functions[..entry_count(functions)].iter().map(entry_point).collect();
    globals.plan.arguments = arguments(functions);
    globals.plan.has_open_loop = (functions.iter().filter(|function| !globals.is_library(function)))
        .any(|function| function.may_have(Effects::STOPS) && function.any(|opcode| opcode == Opcode::Loop));
}

fn shared_bytes(function: &Function, globals: &Globals<'_>) -> u64 {
    if !globals.has_space(Space::Shared) {
        return 0;
    }
    let shared = globals.arrays_of(function, |array| globals.space(array) == Space::Shared);
    let sizes = (shared.into_iter().map(|array| &globals.arrays[array]))
        .map(|array| u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64);
    sizes.map(|bytes| bytes.next_multiple_of(16)).sum()
}

/// The scalars that the functions read, the wide ones first so that none needs padding.
fn arguments(functions: &[Function]) -> Vec<Argument> {
    let mut arguments: Vec<Argument> = Vec::with_capacity(32);
    for function in functions {
        for inst in function.insts() {
            if let Opcode::Argument(source) = inst.opcode() {
                arguments.push(Argument { source, offset: 0, size: inst.ty.width().div_ceil(32) * 4 });
            }
        }
    }
    arguments.sort_unstable_by_key(|argument| (argument.size < 8, argument.source));
    arguments.dedup();
    arguments.iter_mut().fold(0, |offset, argument| {
        argument.offset = offset;
        offset + argument.size
    });
    arguments
}
