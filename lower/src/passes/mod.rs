//! The passes over the lowered form. Each takes time close to linear in the kernel's length.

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
    pub join_count: usize,
    pub workgroup_size: [u32; 3],
    /// The most workgroups that the device is asked for on each axis.
    pub grid_limit: [u32; 3],
}

pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, level: OptLevel) {
    promote::run(kernel, context);
    if level > OptLevel::O0 {
        *kernel = simplify::run(kernel, context);
        dead_code::run(kernel, context);
    }
}
