//! A test of the subgroup size, for a device that may choose more lanes than the code serves.
//!
//! Vulkan lets the size differ between pipelines and between dispatches, so only the launch itself can tell.

use twinlane_ir::internal::Builtin;
use twinlane_lower::Status;
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Opcode};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>, most: u32) {
    if !globals.plan.features.subgroups || function.routine.is_some() {
        return;
    }
    let status = globals.status();
    // It must come first, since proofs of bounds rest on the size.
    rewrite(function, |mut rewriter| {
        let builder = rewriter.builder;
        let size = builder.builtin(Builtin::SubgroupSize);
        builder.emit(Opcode::If, &[size.gt(i128::from(most)).value]);
        builder.store(status, builder.u32(0), builder.u32(Status::TOO_WIDE), None);
        builder.store(status, builder.u32(1), size, None);
        builder.emit(Opcode::Return, &[]);
        builder.emit(Opcode::End, &[]);
        rewriter.copy_body();
    });
}
