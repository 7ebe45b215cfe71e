//! Prints a twinlane program as PTX.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

mod address;
mod arch;
mod control;
mod entry;
mod indirect;
mod line_info;
mod memory;
mod names;
mod operation;
mod text;
mod uses;
mod writer;

pub use arch::Arch;
use twinlane_ir::internal::{Op, Signature, Type, Verified};
use twinlane_lower::ssa::Module;
use twinlane_lower::{
    ArgumentSource, CompileError, Compiled, Language, Options, PassSet, Plan, Target, lower, push_ascii_name,
};

const GRID_LIMIT: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
const WARP_SIZE: u32 = 32;

/// Lowers a program and prints it as PTX.
///
/// # Errors
/// If the program is past a limit that all NVIDIA GPUs have, or a collective can't be served.
#[doc(hidden)]
pub fn compile(program: &Verified, arch: Arch, options: &Options) -> Result<Compiled, CompileError> {
    generate(program, arch, options, false)
}

/// Like [`compile`], for a grid that is in device memory, of fewer than 2^32 workgroups.
///
/// Each entry point takes one more parameter, a pointer to the grid's three `u32`s. Launch it with
/// any number of blocks on x, and one on y and z: they share out the workgroups.
///
/// # Errors
/// As for [`compile`].
#[doc(hidden)]
pub fn compile_indirect(program: &Verified, arch: Arch, options: &Options) -> Result<Compiled, CompileError> {
    let mut options = options.clone();
    options.any_grid = true;
    generate(program, arch, &options, true)
}

/// What [`compile`] prints.
///
/// # Errors
/// If the workgroup is too large, or a collective can't be served.
#[doc(hidden)]
pub fn lowered<'a>(program: &'a Verified, arch: Arch, options: &Options) -> Result<Module<'a>, CompileError> {
    check_workgroup(&program.signature)?;
    let prints = |op: Op, ty: Type| operation::prints(op, ty, arch, options.fast_math);
    let target = Target {
        grid_limit: GRID_LIMIT,
        zeroes_shared_memory: false,
        subgroup_size: Some(WARP_SIZE),
        passes: PassSet::ALL,
        prints: &prints,
    };
    lower(program, target, options)
}

fn generate(
    program: &Verified,
    arch: Arch,
    options: &Options,
    is_indirect: bool,
) -> Result<Compiled, CompileError> {
    let mut module = lowered(program, arch, options)?;
    // These come last, so no other argument moves.
    module
        .plan
        .arguments
        .retain(|argument| !(is_indirect && matches!(argument.source, ArgumentSource::Grid(_))));
    check_resources(&module.plan, is_indirect)?;
    name_entry_points(&mut module.plan);

    let mut text = String::with_capacity(2048);
    let version =
        arch.ptx_version(options.fast_math && module.kernels.iter().any(operation::needs_version_7));
    text.extend([
        twinlane_lower::FIRST_LINE,
        ".version ",
        version,
        "\n.target ",
        arch.name(),
        "\n.address_size 64\n",
    ]);
    line_info::declare_files(&module, &mut text);
    let names = names::Names::new(&module);
    for (kernel, entry) in module.kernels.iter().zip(&module.plan.entry_points) {
        entry::Entry::new(&module, kernel, &names, options.fast_math, is_indirect).print(entry, &mut text);
    }
    Ok(Compiled::new(text, module.plan, Language::Ptx { arch: arch.name(), version }, options))
}

fn check_workgroup(signature: &Signature) -> Result<(), CompileError> {
    let invocations: u32 = signature.workgroup_size.iter().product();
    CompileError::check_limit("invocations in a workgroup", invocations, 1024u32)?;
    CompileError::check_limit("workgroup size on z", signature.workgroup_size[2], 64u32)
}

fn check_resources(plan: &Plan, is_indirect: bool) -> Result<(), CompileError> {
    let shared = plan.entry_points.iter().map(|entry| entry.shared_bytes).max().unwrap_or(0);
    CompileError::check_limit("bytes of shared memory", shared, 48u32 << 10)?;
    let pointers =
        plan.signature.buffers.len() as u32 + u32::from(plan.status.is_some()) + u32::from(is_indirect);
    CompileError::check_limit("bytes of kernel parameters", 8 * pointers + plan.argument_bytes(), 4096u32)
}

/// Every other name in the text has a `$`, so these can clash only with the few that ptxas predefines.
fn name_entry_points(plan: &mut Plan) {
    let mut name = String::new();
    push_ascii_name(&mut name, plan.signature.name.as_str());
    if matches!(name.as_str(), "A7" | "WARP_SZ" | "function_name" | "inlined_at") {
        name.push('_');
    }
    for (number, entry) in plan.entry_points.iter_mut().enumerate().skip(1) {
        entry.name = format!("{name}_{number}");
    }
    plan.entry_points[0].name = name;
}
