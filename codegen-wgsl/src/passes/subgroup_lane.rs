//! naga refuses `subgroup_invocation_id` unless the workgroup is a line, so the lane is counted by a scan.

use twinlane_ir::internal::{Builtin, Op};
use twinlane_lower::build::rewrite;
use twinlane_lower::module::{Function, Globals, Opcode};

pub(crate) fn run(function: &mut Function, globals: &mut Globals<'_>) {
    let is_lane = |opcode| opcode == Opcode::Builtin(Builtin::SubgroupLane);
    if globals.plan.declared_workgroup_size()[1..] == [1, 1] || !function.any(is_lane) {
        return;
    }
    rewrite(function, |mut rewriter| {
        // At the start, every lane takes part.
        let lane = rewriter.builder.u32(1).unary(Op::SubgroupExclusiveAdd);
        for (value, inst) in rewriter.old.iter() {
            if is_lane(inst.opcode()) { rewriter.replace(value, lane) } else { rewriter.copy(value) }
        }
    });
}
