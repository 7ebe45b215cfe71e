//! The passes over the lowered form. Each takes time close to linear in the kernel's length.

mod check;
mod coarsen;
mod dead_code;
mod divisors;
mod facts;
mod fold;
mod hoist;
mod interval;
mod join_ranges;
mod numbering;
mod promote;
mod rewriter;
mod simplify;
mod split_loops;

use twinlane_ir::internal::{Array, Builtin, LaunchExpr, Signature};

use self::interval::Interval;
use crate::pass::{Pass, PassSet};
use crate::ssa::Kernel;
use crate::target::Target;

/// What the passes know of a kernel's surroundings.
pub(crate) struct Context<'a> {
    pub arrays: &'a [Array],
    pub signature: &'a Signature,
    /// The most workgroups that the device is asked for on each axis.
    pub grid_limit: [u32; 3],
    pub target: Target<'a>,
    /// Those that are to run.
    pub passes: PassSet,
}

/// What the passes ask of the host.
#[derive(Default)]
pub(crate) struct Demands {
    pub divisors: Vec<LaunchExpr>,
    pub is_coarsened: bool,
}

pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, demands: &mut Demands) {
    check::run(kernel, "translation");
    promote::run(kernel);
    check::run(kernel, "promote");
    // Gives whether the pass ran and changed something.
    let mut run = |pass: Pass, work: &mut dyn FnMut(&mut Kernel) -> bool| {
        let has_changed = context.passes.contains(pass) && work(kernel);
        if has_changed {
            check::run(kernel, pass.name());
        }
        has_changed
    };
    run(Pass::Simplify, &mut |kernel| {
        *kernel = simplify::run(kernel, context);
        true
    });
    run(Pass::DeadCode, &mut |kernel| dead_code::run(kernel, context));
    let mut leaves_waste = run(Pass::Hoist, &mut |kernel| hoist::run(kernel, context));
    leaves_waste |= run(Pass::SplitLoops, &mut |kernel| split_loops::run(kernel, context));
    demands.is_coarsened = run(Pass::Coarsen, &mut |kernel| coarsen::run(kernel, context));
    run(Pass::ConstantDivisors, &mut |kernel| divisors::run_on_constants(kernel, context));
    run(Pass::HostDivisors, &mut |kernel| divisors::run_on_arguments(kernel, context, &mut demands.divisors));
    if leaves_waste || demands.is_coarsened {
        run(Pass::DeadCode, &mut |kernel| dead_code::run(kernel, context));
    }
}

impl Context<'_> {
    fn interval(&self, builtin: Builtin) -> Interval {
        let size = |axis: u8| u64::from(self.signature.workgroup_size[axis as usize]);
        // No axis has more than 2^32 invocations.
        let groups = |axis: u8| u64::from(self.grid_limit[axis as usize]).min((1 << 32) / size(axis));
        match builtin {
            Builtin::GlobalId(axis) => Interval::new(0, groups(axis) * size(axis) - 1),
            Builtin::LocalId(axis) => Interval::new(0, size(axis) - 1),
            Builtin::WorkgroupId(axis) => Interval::new(0, groups(axis) - 1),
            Builtin::NumWorkgroups(axis) => Interval::new(1, groups(axis)),
            Builtin::WorkgroupSize(axis) => Interval::exactly(size(axis).into()),
            Builtin::SubgroupLane => Interval::new(0, 63),
            Builtin::SubgroupSize => Interval::new(4, 64),
        }
    }
}
