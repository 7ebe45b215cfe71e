//! Zeroes shared arrays at the start of a function, for a target that leaves them as it finds them.

use twinlane_ir::internal::Builtin;

use crate::build::{Term, rewrite};
use crate::module::{Function, Globals, Opcode};
use crate::pass::Pass;

/// Arrays that take more rounds than this are zeroed by a loop.
const UNROLLED: u32 = 8;

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    if function.zeroed.is_empty() || globals.machine.zeroes_shared_memory {
        return;
    }
    let (arrays, [width, height, depth]) = (std::mem::take(&mut function.zeroed), globals.workgroup_size());
    rewrite(function, |mut rewriter| {
        let (builder, invocations) = (rewriter.builder, width * height * depth);
        let [x, y, z] = [0, 1, 2].map(|axis| builder.builtin(Builtin::LocalId(axis)));
        let first = (z * i128::from(height) + y) * i128::from(width) + x;
        for id in arrays {
            let array = &globals.arrays[id];
            let (count, ty) = (array.count.unwrap_or(0), array.element.value_type());
            // Each takes a run of elements, for `merge_runs` to make one store of.
            let most = (16 / array.element.size_bytes() as u32).min(count / invocations).max(1);
            let is_wide = globals.machine.passes.contains(Pass::MergeRuns) && !array.is_atomic;
            let run = if is_wide { 1 << most.ilog2().min(count.trailing_zeros()) } else { 1 };
            let (runs, zero) = (count / run, builder.constant(ty, 0));
            let clear = |at: Term<'_>| {
                let start = if run == 1 { at } else { at * i128::from(run) };
                builder.store(id, start, zero, None);
                (1..run).for_each(|part| builder.store(id, start + i128::from(part), zero, None));
            };
            let rounds = runs.div_ceil(invocations);
            if rounds > UNROLLED {
                clear(builder.open_for([first, builder.u32(runs)], invocations, false));
                builder.emit(Opcode::End, &[]);
                continue;
            }
            (0..runs / invocations).for_each(|round| clear(first + i128::from(round * invocations)));
            if !runs.is_multiple_of(invocations) {
                builder.emit(Opcode::If, &[first.lt(i128::from(runs % invocations)).value]);
                clear(first + i128::from(runs - runs % invocations));
                builder.emit(Opcode::End, &[]);
            }
        }
        builder.emit(Opcode::Barrier, &[]);
        rewriter.copy_body();
    });
}
