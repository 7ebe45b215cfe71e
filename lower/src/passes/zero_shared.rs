//! Zeroes shared arrays at the start of a function, for a target that leaves them as it finds them.

use twinlane_ir::internal::Builtin;

use crate::build::rewrite;
use crate::module::{Function, Globals, Opcode};

/// Arrays that take more rounds than this are zeroed by a loop.
const UNROLLED: u32 = 4;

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
            let (count, ty) =
                (globals.arrays[id].count.unwrap_or(0), globals.arrays[id].element.value_type());
            let (length, zero, rounds) =
                (builder.u32(count), builder.constant(ty, 0), count.div_ceil(invocations));
            if rounds <= UNROLLED {
                for index in (0..rounds).map(|round| first + i128::from(round * invocations)) {
                    builder.store(id, index, zero, Some(index.lt(length)));
                }
            } else {
                builder.store(id, builder.open_for([first, length], invocations, false), zero, None);
                builder.emit(Opcode::End, &[]);
            }
        }
        builder.emit(Opcode::Barrier, &[]);
        rewriter.copy_body();
    });
}
