//! WGSL's barrier orders shared memory alone. It gets a fence where buffers may be accessed on both sides.

use twinlane_ir::internal::{Effects, IndexVec, RoutineId, Space, table};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Inst, Module, Opcode, Value};

use super::orders_memory;

/// Whether buffers may be accessed on each side of something.
#[derive(Clone, Copy, Default)]
struct Sides {
    before: bool,
    after: bool,
}

pub(crate) fn run(Module { functions, globals }: &mut Module<'_>) {
    let mut calls = table(Sides::default(), globals.routines.len());
    let entries = functions.partition_point(|function| function.routine.is_none());
    let (entries, routines) = functions.split_at_mut(entries);
    // Callers come first.
    for function in entries.iter_mut().chain(routines.iter_mut().rev()) {
        if function.may_have(Effects::SYNCHRONISES) {
            let barriers = barriers_to_fence(function, globals, &mut calls);
            fence(function, &barriers);
        }
    }
}

/// `calls` has the sides of all calls of this function, and gets those of the calls in it.
fn barriers_to_fence(
    function: &Function,
    globals: &Globals<'_>,
    calls: &mut IndexVec<RoutineId, Sides>,
) -> Vec<Value> {
    let is_to_buffer = |inst: &Inst| {
        inst.has(Effects::READS | Effects::WRITES)
            && globals.touched(inst).any(|(array, _)| globals.space(array) == Space::WriteBuffer)
    };
    let outside = function.routine.map_or_else(Sides::default, |routine| calls[routine]);
    let (first, last) = (function.insts().position(is_to_buffer), function.insts().rposition(is_to_buffer));
    let (ends, mut outer_loop, mut fenced) = (function.partners(), None, Vec::new());
    for (value, inst) in function.iter().filter(|(_, inst)| inst.has(Effects::LOOPS | Effects::SYNCHRONISES))
    {
        // All of a loop may come both before and after a barrier in it.
        outer_loop = outer_loop.filter(|&(_, end)| end > value);
        let (from, to) = outer_loop.unwrap_or((value, value));
        let before = outside.before || first.is_some_and(|first| first < to);
        let after = outside.after || last.is_some_and(|last| last > from);
        if inst.has(Effects::LOOPS) {
            outer_loop.get_or_insert((value, ends[value]));
        } else if let Opcode::CallRoutine(_, routine) = inst.opcode() {
            calls[routine].before |= before;
            calls[routine].after |= after;
        } else if before && after && orders_memory(inst, globals) {
            fenced.push(value);
        }
    }
    fenced
}

fn fence(function: &mut Function, barriers: &[Value]) {
    if barriers.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        for (value, inst) in rewriter.old.iter() {
            let is_fenced = barriers.binary_search(&value).is_ok();
            rewriter.stand_for(value);
            if is_fenced {
                rewriter.builder.emit(Opcode::Fence, &[]);
            }
            rewriter.copy(value);
            // A uniform load has a second barrier after it.
            if is_fenced && inst.has(Effects::READS) {
                rewriter.builder.emit(Opcode::Fence, &[]);
            }
        }
    });
}
