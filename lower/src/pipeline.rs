//! The compiler, from a verified program to text.

use std::sync::Arc;

use twinlane_ir::internal::{Verified, verify, verify_with_positions};
use twinlane_ir::{Error, Program};

use crate::compiled::Compiled;
use crate::error::CompileError;
use crate::interface::lay_out;
use crate::module::Module;
use crate::options::Options;
use crate::pass::Pass;
use crate::passes::{
    coarsen, dead_code, divisors, drop_flags, expand, fold_grid, groups, hoist, host_values, idle_launches,
    join_launches, link_math, share_addresses, share_checks, simplify, skip_shared_zeroing, skip_zeroing,
    split_loops, tiles, unroll, vectors, zero_shared,
};
use crate::runner::Runner;
use crate::target::Target;
use crate::translate::translate;
use crate::world::check_collectives;

/// Verifies a program, and keeps what these options need of it.
///
/// # Errors
/// If it is invalid.
pub fn verify_for(program: &Program, options: &Options) -> Result<Verified, Error> {
    if options.line_info { verify_with_positions(program) } else { verify(program) }
}

/// Lowers, links, legalises and prints a program.
///
/// # Errors
/// If the target lacks a feature or a limit that it needs, or a collective can't be served.
pub fn compile(program: &Verified, target: &dyn Target, options: &Options) -> Result<Compiled, CompileError> {
    let mut module = legalised(program, target, options)?;
    let (text, language) = target.print(std::slice::from_mut(&mut module))?;
    Ok(Compiled::new(text, module.globals.plan, language, options))
}

/// Compiles several programs to one text, and gives it with the plan of each.
///
/// # Errors
/// As for [`compile`], for the first program that fails.
pub fn compile_all(
    programs: &[Verified],
    target: &dyn Target,
    options: &Options,
) -> Result<Vec<Compiled>, CompileError> {
    match programs {
        [] => return Ok(Vec::new()),
        [only] => return Ok(vec![compile(only, target, options)?]),
        _ => {}
    }
    let modules = programs.iter().map(|program| {
        legalised(program, target, options).map_err(|error| error.in_kernel(program.signature.name.as_str()))
    });
    let mut modules = modules.collect::<Result<Vec<_>, _>>()?;
    let (text, language) = target.print(&mut modules)?;
    let text = Arc::new(text);
    Ok(modules
        .into_iter()
        .map(|it| Compiled::sharing(text.clone(), it.globals.plan, language, options))
        .collect())
}

/// Lowers, links and legalises a program, and lays out its arguments.
///
/// # Errors
/// As for [`compile`].
#[inline(always)]
pub fn legalised<'a>(
    program: &'a Verified,
    target: &dyn Target,
    options: &'a Options,
) -> Result<Module<'a>, CompileError> {
    let mut module = lower(program, target, options)?;
    let (has_floats, mut run) = (module.globals.has_floats(), Runner::new(&mut module, None));
    if has_floats {
        run.whole("link_math", |module| link_math::run(module, target));
    }
    target.legalise(&mut run);
    lay_out(&mut module);
    Ok(module)
}

/// Translates and optimises a program for a target.
///
/// # Errors
/// As for [`compile`].
pub fn lower<'a>(
    program: &'a Verified,
    target: &dyn Target,
    options: &'a Options,
) -> Result<Module<'a>, CompileError> {
    target.check(program)?;
    check_collectives(program)?;
    let mut machine = target.machine(options);
    machine.passes = machine.passes.within(options.passes());
    if let Some(size) = program.signature.subgroup_size {
        let given = target.has_subgroups_of(size).then_some(size);
        machine.subgroup_size = given.or(machine.subgroup_size).or(options.device_subgroup_size);
    }
    let mut module = translate(program, machine, options);
    if program.uses_tiles {
        tiles::check_size(&module, target)?;
    }

    let mut run = Runner::new(&mut module, None);
    run.whole("idle_launches", idle_launches::run);
    run.optimise_whole(Pass::JoinLaunches, join_launches::run);
    run.optimise(Pass::SkipZeroing, skip_zeroing::run);
    if program.uses_tiles {
        run.each("tiles", |function, globals| tiles::run(function, globals, target));
    }
    run.optimise_whole(Pass::SkipSharedZeroing, |module| skip_shared_zeroing::run(module, target));
    run.optimise(Pass::DropFlags, drop_flags::run);
    run.each("zero_shared", zero_shared::run);
    run.whole("fold_grid", fold_grid::run);
    if program.has_divergent_subgroups {
        run.whole("predicate", groups::predicate::run);
    }
    if program.uses_subgroups || program.uses_workgroup_operations {
        run.whole("groups", |module| groups::run(module, target));
    }
    if program.uses_vectors {
        run.each("split_vectors", |function, globals| vectors::split::run(function, globals, target));
    }
    run.each("expand", |function, globals| expand::run(function, globals, target));
    run.optimise_whole(Pass::Simplify, simplify::run);
    run.optimise(Pass::DeadCode, dead_code::run);
    run.allow(|module| target.passes_for(module).within(options.passes()));
    run.optimise_whole(Pass::ShareChecks, |module| share_checks::run(module, target));
    run.optimise_whole(Pass::Unroll, |module| unroll::run(module, target));
    run.optimise_whole(Pass::MergeRuns, |module| vectors::merge::run(module, target));
    run.optimise(Pass::Hoist, hoist::run);
    run.optimise(Pass::SplitLoops, split_loops::run);
    run.optimise(Pass::Coarsen, coarsen::run);
    run.optimise(Pass::ConstantDivisors, divisors::run_on_constants);
    run.optimise(Pass::HostDivisors, divisors::run_on_arguments);
    run.optimise(Pass::ShareAddresses, share_addresses::run);
    run.optimise(Pass::HostValues, host_values::run);
    Ok(module)
}
