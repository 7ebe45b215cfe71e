//! The passes over the lowered form. Each takes time close to linear in the kernel's length.

mod check;
mod coarsen;
mod dead_code;
mod divisors;
mod facts;
mod fold;
mod hoist;
mod interval;
mod numbering;
mod rewriter;
mod simplify;
mod split_loops;
mod variable_ranges;

use twinlane_ir::internal::{Array, Builtin, LaunchExpr, Signature, Verified};

use self::interval::Interval;
pub(crate) use self::simplify::Simplifier;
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
    variable_ranges: Vec<Option<Interval>>,
}

/// What the passes ask of the host.
#[derive(Default)]
pub(crate) struct Demands {
    pub divisors: Vec<LaunchExpr>,
    pub is_coarsened: bool,
}

/// Runs those that follow `simplify`, which has had its turn during translation.
pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, demands: &mut Demands) {
    check::run(kernel, "translation");
    // Gives whether the pass ran and changed something.
    let mut run = |pass: Pass, work: &mut dyn FnMut(&mut Kernel) -> bool| {
        let has_changed = context.passes.contains(pass) && work(kernel);
        if has_changed {
            check::run(kernel, pass.name());
        }
        has_changed
    };
    run(Pass::DeadCode, &mut |kernel| dead_code::run(kernel, context));
    if run(Pass::Hoist, &mut |kernel| hoist::run(kernel, context)) {
        run(Pass::DeadCode, &mut |kernel| dead_code::run(kernel, context));
    }
    run(Pass::SplitLoops, &mut |kernel| split_loops::run(kernel, context));
    demands.is_coarsened = run(Pass::Coarsen, &mut |kernel| coarsen::run(kernel, context));
    run(Pass::ConstantDivisors, &mut |kernel| divisors::run_on_constants(kernel, context));
    run(Pass::HostDivisors, &mut |kernel| divisors::run_on_arguments(kernel, context, &mut demands.divisors));
}

impl<'a> Context<'a> {
    pub fn new(
        program: &'a Verified,
        arrays: &'a [Array],
        grid_limit: [u32; 3],
        target: Target<'a>,
        passes: PassSet,
    ) -> Self {
        let variable_ranges =
            if passes.contains(Pass::Simplify) { variable_ranges::run(program) } else { Vec::new() };
        Self { arrays, signature: &program.signature, grid_limit, target, passes, variable_ranges }
    }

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
