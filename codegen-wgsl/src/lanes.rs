//! A test of the subgroup size, for a device that may choose more lanes than the code serves.
//!
//! Vulkan lets the size differ between pipelines and between dispatches, so only the launch itself can tell.

use twinlane_lower::ssa::Module;
use twinlane_lower::{Status, push_decimal};

use crate::declarations::Globals;

/// Gives a status buffer to a module that has no assertion.
pub(crate) fn add_status(module: &mut Module<'_>) {
    let plan = &mut module.plan;
    if plan.status.is_some() {
        return;
    }
    let binding =
        plan.signature.free_bindings().find(|&free| free > plan.arguments_binding).unwrap_or_default();
    plan.status = Some(Status { binding, assertions: Vec::new() });
    module.arrays.to_mut().push(Status::array());
}

impl Globals<'_> {
    /// It must come first, since proofs of bounds rest on the size.
    pub fn test_lanes(&self, most: u32, out: &mut String) {
        let status = &self.namer[self.arrays[self.module.program.arrays.len()]];
        out.push_str("    if subgroup_size > ");
        push_decimal(out, most.into());
        put!(*out, "u {\n        atomicStore(&", status, "[0], ");
        push_decimal(out, Status::TOO_WIDE.into());
        put!(*out, "u);\n        atomicStore(&", status, "[1], subgroup_size);\n        return;\n    }\n");
    }
}
