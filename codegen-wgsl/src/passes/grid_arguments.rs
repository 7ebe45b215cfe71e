//! `num_workgroups` from the arguments, for the dialects of wgpu.
//!
//! On DX12, wgpu leaves the built-in value at zero in an indirect dispatch, unless the instance validates
//! those. A shader can't know how its device was made, so ours never read the built-in value there.

use twinlane_ir::internal::Builtin;
use twinlane_lower::build::{Builder, Term, replace_each};
use twinlane_lower::host::FOLDED_AXIS;
use twinlane_lower::module::{Function, Globals, Inst, Opcode};
use twinlane_lower::{ArgumentSource, GridRule};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let find = |_: &Function, inst: &Inst| match inst.opcode() {
        Opcode::Builtin(Builtin::NumWorkgroups(axis)) => Some(axis),
        _ => None,
    };
    replace_each(function, find, |rewriter, _, axis| match globals.plan.grid {
        GridRule::AtMost(_) => rewriter.builder.argument(ArgumentSource::Grid(axis)),
        GridRule::Folded => folded(rewriter.builder, axis),
    });
}

/// The width or the height of the folded grid that the host launches; folded code asks for no more.
fn folded(builder: &Builder, axis: u8) -> Term<'_> {
    let [x, y, z] = [0, 1, 2].map(|axis| builder.argument(ArgumentSource::Grid(axis)));
    let (total, bits) = (x * y * z, i128::from(FOLDED_AXIS.ilog2()));
    if axis == 0 {
        return total.min(1 << bits);
    }
    // Rows that would be too many are shared out among two or four layers.
    let shift = total
        .gt(2 << (2 * bits))
        .select(x.like(bits + 2), total.gt(1 << (2 * bits)).select(x.like(bits + 1), bits));
    ((total - 1) >> shift) + 1
}
