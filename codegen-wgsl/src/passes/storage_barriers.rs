//! WGSL's barrier orders shared memory alone. It gets a fence where buffers may be accessed on both sides.

use twinlane_ir::internal::{Effects, Space};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if !function.may_have(Effects::SYNCHRONISES) {
        return;
    }
    let is_to_buffer =
        |inst: &Inst| inst.access().is_some_and(|it| globals.space(it.array) == Space::WriteBuffer);
    let Some(first) = function.insts().position(is_to_buffer) else { return };
    let last = function.insts().rposition(is_to_buffer).unwrap_or(first);
    let (ends, mut outer_loop, mut fenced) = (function.partners(), None, Vec::new());
    for (value, inst) in function.iter().filter(|(_, inst)| inst.has(Effects::LOOPS | Effects::SYNCHRONISES))
    {
        // All of a loop may come both before and after a barrier in it.
        outer_loop = outer_loop.filter(|&(_, end)| end > value);
        let (from, to) = outer_loop.unwrap_or((value, value));
        if inst.has(Effects::LOOPS) {
            outer_loop.get_or_insert((value, ends[value]));
        } else if first < to && last > from {
            fenced.push(value);
        }
    }
    if fenced.is_empty() {
        return;
    }
    rewrite(function, |mut rewriter| {
        for (value, inst) in rewriter.old.iter() {
            let is_fenced = fenced.binary_search(&value).is_ok();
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
