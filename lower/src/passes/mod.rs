//! The passes over the lowered form. Each takes time close to linear in the kernel's length.

mod check;
mod dead_code;
mod facts;
mod fold;
mod interval;
mod promote;
mod simplify;

use twinlane_ir::internal::Array;

use crate::options::Options;
use crate::pass::Pass;
use crate::ssa::Kernel;

/// What the passes know of a kernel's surroundings.
pub(crate) struct Context<'a> {
    pub arrays: &'a [Array],
    pub workgroup_size: [u32; 3],
    /// The most workgroups that the device is asked for on each axis.
    pub grid_limit: [u32; 3],
}

pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, options: &Options) {
    check::run(kernel, "translation");
    promote::run(kernel);
    check::run(kernel, "promote");
    if options.runs(Pass::Simplify) {
        *kernel = simplify::run(kernel, context);
        check::run(kernel, Pass::Simplify.name());
    }
    if options.runs(Pass::DeadCode) {
        dead_code::run(kernel, context);
        check::run(kernel, Pass::DeadCode.name());
    }
}
