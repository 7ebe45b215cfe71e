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

use twinlane_ir::internal::{Array, Builtin, LaunchExpr, Op, Signature, Verified};

use self::interval::Interval;
pub(crate) use self::simplify::Simplifier;
use crate::pass::{Pass, PassSet};
use crate::ssa::{Inst, Kernel};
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

/// What the passes have to tell the host.
#[derive(Default)]
pub(crate) struct Demands {
    pub divisors: Vec<LaunchExpr>,
    pub is_coarsened: bool,
    pub has_open_loop: bool,
}

/// Runs those that follow `simplify`, which has had its turn during translation.
pub(crate) fn run(kernel: &mut Kernel, context: &Context<'_>, demands: &mut Demands) {
    check::run(kernel, "translation");
    // Gives whether the pass ran and changed something.
    let run = |pass: Pass, kernel: &mut Kernel, work: &mut dyn FnMut(&mut Kernel) -> bool| {
        let has_changed = context.passes.contains(pass) && work(kernel);
        if has_changed {
            check::run(kernel, pass.name());
        }
        has_changed
    };
    run(Pass::DeadCode, kernel, &mut |kernel| dead_code::run(kernel, context));
    // One look spares most kernels several.
    let (mut has_loop, mut divides) = (false, false);
    for item in &kernel.items {
        has_loop |= item.inst.is_loop();
        divides |= matches!(item.inst, Inst::Apply { op: Op::Div | Op::Rem, .. });
        demands.has_open_loop |= matches!(item.inst, Inst::Loop);
    }
    if has_loop {
        if run(Pass::Hoist, kernel, &mut |kernel| hoist::run(kernel, context)) {
            run(Pass::DeadCode, kernel, &mut |kernel| dead_code::run(kernel, context));
        }
        run(Pass::SplitLoops, kernel, &mut |kernel| split_loops::run(kernel, context));
    }
    demands.is_coarsened = run(Pass::Coarsen, kernel, &mut |kernel| coarsen::run(kernel, context));
    if divides {
        run(Pass::ConstantDivisors, kernel, &mut |kernel| divisors::run_on_constants(kernel, context));
        let divisors = &mut demands.divisors;
        run(Pass::HostDivisors, kernel, &mut |kernel| divisors::run_on_arguments(kernel, context, divisors));
    }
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
