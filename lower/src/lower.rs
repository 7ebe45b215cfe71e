//! Lowers a whole program: its launches, their kernels, and the plan.

use std::borrow::Cow;

use twinlane_ir::internal::{
    Array, RegionId, Space, Step, StepId, Type, Verified, each, verify, verify_with_positions,
};
use twinlane_ir::{DataType, Error, Program};

use crate::builder::Builder;
use crate::error::CompileError;
use crate::fills::filled_buffers;
use crate::launches::{Stage, schedule};
use crate::options::Options;
use crate::pass::{Pass, PassSet};
use crate::passes;
use crate::plan::{Action, Argument, ArgumentSource, EntryPoint, Features, GridRule, Plan, Status};
use crate::shared_zeroing::arrays_to_zero;
use crate::ssa::{Inst, Kernel, Module, Value};
use crate::target::Target;
use crate::translate::Translator;
use crate::world::check_collectives;

/// Verifies a program, and keeps what these options need of it.
///
/// # Errors
/// If it is invalid.
pub fn verify_for(program: &Program, options: &Options) -> Result<Verified, Error> {
    if options.line_info { verify_with_positions(program) } else { verify(program) }
}

/// Lowers and optimises a program for a target.
///
/// # Errors
/// If a collective can't be served by a world of one rank.
pub fn lower<'a>(
    program: &'a Verified,
    target: Target<'_>,
    options: &Options,
) -> Result<Module<'a>, CompileError> {
    check_collectives(program)?;
    let signature = &program.signature;
    let mut passes: PassSet = Pass::ALL
        .iter()
        .copied()
        .filter(|&pass| options.runs(pass) && target.passes.contains(pass))
        .collect();
    let schedule = schedule(program, options, passes);
    let grid_limit = if schedule.needs_flat_grid { [target.grid_limit[0], 1, 1] } else { target.grid_limit };
    let arrays = stored_arrays(program);
    // One launch grid serves all the kernels, and the pass builds on `simplify`.
    if options.any_grid || schedule.stages.len() > 1 || !passes.contains(Pass::Simplify) {
        passes = passes.without(Pass::Coarsen);
    }
    let context = passes::Context::new(program, &arrays, grid_limit, target, passes);

    let (mut kernels, mut entry_points, mut actions) = (Vec::new(), Vec::new(), Vec::new());
    let (mut demands, mut kept_checks) = (passes::Demands::default(), Vec::new());
    let mut values = vec![(Value(0), Type::BOOL); program.steps.len()];
    let mut regions = OpenRegions::default();
    for stage in schedule.stages {
        match stage {
            Stage::Collective(collective) => actions.push(Action::Collective(collective)),
            Stage::Launch(phases) => {
                let steps =
                    program.phases[phases.start].steps.start..program.phases[phases.end - 1].steps.end;
                let count = each(steps.clone()).len();
                let capacity = count + count / 4 + 16;
                let builder = match passes.contains(Pass::Simplify) {
                    true => Builder::simplifying(&context, capacity),
                    false => Builder::new(target, capacity),
                };
                let proves = passes.contains(Pass::SkipSharedZeroing);
                let zeroed = if options.unchecked {
                    Vec::new()
                } else {
                    arrays_to_zero(program, steps.clone(), proves)
                };
                let needs_zeroed_shared = target.zeroes_shared_memory && !zeroed.is_empty();
                let translator = Translator::new(program, &builder, options, &mut values);
                kept_checks.extend(translator.launch(phases, regions.at(program, steps.start), &zeroed));
                let mut kernel = builder.finish();
                passes::run(&mut kernel, &context, &mut demands);
                actions.push(Action::Launch(kernels.len()));
                let shared_bytes = shared_bytes(&kernel, &arrays);
                entry_points.push(EntryPoint { name: String::new(), shared_bytes, needs_zeroed_shared });
                kernels.push(kernel);
            }
        }
    }
    // Some loaders refuse a module with no entry point.
    if kernels.is_empty() {
        kernels.push(Kernel::default());
        entry_points.push(EntryPoint::default());
    }

    let mut free_bindings = signature.free_bindings();
    let mut free_binding = || free_bindings.next().unwrap_or_default();
    let plan = Plan {
        program: program.clone(),
        signature: signature.clone(),
        entry_points,
        actions,
        fills: if passes.contains(Pass::SkipZeroing) {
            filled_buffers(program)
        } else {
            vec![false; signature.buffers.len()]
        },
        arguments: arguments(&kernels),
        divisors: demands.divisors,
        is_coarsened: demands.is_coarsened,
        has_open_loop: demands.has_open_loop,
        arguments_binding: free_binding(),
        status: (!program.assertions.is_empty())
            .then(|| Status { binding: free_binding(), assertions: program.assertions.clone() }),
        grid: if options.any_grid { GridRule::Folded } else { GridRule::AtMost(grid_limit) },
        features: Features {
            f16: program.types.contains(Type::F16),
            f64: program.types.contains(Type::F64),
            subgroups: program.uses_subgroups,
        },
    };
    Ok(Module { program, arrays, kernels, plan, passes, kept_checks })
}

/// Follows which regions are open, from one launch's start to the next.
#[derive(Default)]
struct OpenRegions {
    position: StepId,
    open: Vec<RegionId>,
}

impl OpenRegions {
    /// The innermost one.
    fn at(&mut self, program: &Verified, position: StepId) -> Option<RegionId> {
        for step in &program.steps[std::mem::replace(&mut self.position, position)..position] {
            match step {
                Step::EnterRegion(region) => self.open.push(*region),
                Step::LeaveRegion => _ = self.open.pop(),
                _ => {}
            }
        }
        self.open.last().copied()
    }
}

/// The type as which an element is kept in memory.
pub(crate) fn stored_type(element: DataType) -> DataType {
    match element {
        DataType::Bool => DataType::U32,
        DataType::BF16 => DataType::U16,
        other => other,
    }
}

fn stored_arrays(program: &Verified) -> Cow<'_, [Array]> {
    if program.assertions.is_empty()
        && program.arrays.iter().all(|array| stored_type(array.element) == array.element)
    {
        return Cow::Borrowed(&program.arrays.raw);
    }
    let status = (!program.assertions.is_empty()).then(Status::array);
    let arrays =
        program.arrays.iter().map(|array| Array { element: stored_type(array.element), ..array.clone() });
    arrays.chain(status).collect()
}

fn shared_bytes(kernel: &Kernel, arrays: &[Array]) -> u64 {
    if arrays.iter().all(|array| array.space != Space::Shared) {
        return 0;
    }
    let used = arrays.iter().zip(kernel.used_arrays(arrays.len()));
    let shared = used.filter(|(array, is_used)| *is_used && array.space == Space::Shared);
    let sizes =
        shared.map(|(array, _)| u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64);
    sizes.map(|bytes| bytes.next_multiple_of(16)).sum()
}

/// The scalars that the kernels read, the wide ones first so that none needs padding.
fn arguments(kernels: &[Kernel]) -> Vec<Argument> {
    let mut sources: Vec<(bool, ArgumentSource)> = Vec::with_capacity(32);
    for kernel in kernels {
        for item in &kernel.items {
            if let Inst::Argument(source) = item.inst {
                sources.push((item.ty.width() < 64, source));
            }
        }
    }
    sources.sort_unstable();
    sources.dedup();
    let place = |end: &mut u32, (is_word, source): (bool, ArgumentSource)| {
        let size = if is_word { 4 } else { 8 };
        Some(Argument { source, offset: std::mem::replace(end, *end + size), size })
    };
    sources.into_iter().scan(0, place).collect()
}
