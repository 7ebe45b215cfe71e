//! The passes over the lowered form. Each takes time close to linear in the kernel's length.

mod check;
mod dead_code;
mod facts;
mod fold;
mod interval;
mod promote;
mod simplify;

use twinlane_ir::internal::Array;

use crate::options::OptLevel;
use crate::ssa::Kernel;

/// What the passes know of a kernel's surroundings.
pub(crate) struct Context<'a> {
    pub arrays: &'a [Array],
    pub workgroup_size: [u32; 3],
    /// The most workgroups that the device is asked for on each axis.
    pub grid_limit: [u32; 3],
}

pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, level: OptLevel) {
    check::run(kernel, "translation");
    promote::run(kernel);
    check::run(kernel, "promote");
    if level > OptLevel::O0 {
        *kernel = simplify::run(kernel, context);
        check::run(kernel, "simplify");
        dead_code::run(kernel, context);
        check::run(kernel, "dead_code");
    }
}
