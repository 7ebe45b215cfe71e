//! Prints a twinlane program as WGSL.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

/// Appends each piece to a `String`. Unlike a loop, this lets a literal be copied without a call.
macro_rules! put {
    ($out:expr, $($piece:expr),+) => {{ $($out.push_str($piece);)+ }};
}

mod coherence;
mod declarations;
mod dialect;
mod expression;
mod grid;
mod guards;
mod lanes;
mod library;
mod memory;
mod names;
mod placement;
mod statement;
mod types;

pub use coherence::Coherence;
pub use dialect::Dialect;
use twinlane_ir::internal::{Op, Type, Verified};
use twinlane_lower::ssa::Module;
use twinlane_lower::{CompileError, Compiled, Language, OptLevel, Options, Pass, PassSet, Target, lower};

/// What every WebGPU device allows.
const GRID_LIMIT: [u32; 3] = [65_535; 3];

/// Lowers a program and prints it as WGSL.
///
/// # Errors
/// If the dialect lacks a type that the program has, the program is past a limit of the WGSL
/// compilers, or a collective can't be served.
#[doc(hidden)]
pub fn compile(program: &Verified, dialect: Dialect, options: &Options) -> Result<Compiled, CompileError> {
    let coherence = if dialect == Dialect::Standard { Coherence::Given } else { Coherence::Attribute };
    compile_with(program, dialect, coherence, None, options)
}

/// The same, for a device that has its own way to coherent buffers. With `most_lanes`, a launch that gets
/// wider subgroups reports that in the status buffer, and does nothing else.
///
/// # Errors
/// As for [`compile`].
#[doc(hidden)]
pub fn compile_with(
    program: &Verified,
    dialect: Dialect,
    coherence: Coherence,
    most_lanes: Option<u32>,
    options: &Options,
) -> Result<Compiled, CompileError> {
    let mut module = lowered(program, dialect, options)?;
    let mut coherent =
        if coherence == Coherence::Given { Vec::new() } else { coherence::ordered_buffers(&module) };
    if coherence == Coherence::Atomics {
        coherent.drain(..).for_each(|array| module.arrays.to_mut()[array].is_atomic = true);
    }
    let most_lanes = most_lanes.filter(|_| program.uses_subgroups);
    if most_lanes.is_some() {
        lanes::add_status(&mut module);
    }
    let text = declarations::print(&mut module, dialect, &coherent, most_lanes, options.fast_math);
    let has_native_int64 = dialect.has_64_bits() && has_64_bits(&module);
    Ok(Compiled::new(
        text,
        module.plan,
        Language::Wgsl { dialect: dialect.name(), has_native_int64 },
        options,
    ))
}

/// What [`compile`] prints.
///
/// # Errors
/// As for [`compile`].
#[doc(hidden)]
pub fn lowered<'a>(
    program: &'a Verified,
    dialect: Dialect,
    options: &Options,
) -> Result<Module<'a>, CompileError> {
    check(program, dialect)?;
    let prints = |op: Op, ty: Type| expression::prints(op, ty, options.fast_math);
    // Drivers reshape loops and divide by constants well. A reciprocal pays, but lengthens the text.
    let passes = if options.opt_level < OptLevel::O2 {
        PassSet::TIDYING
    } else {
        PassSet::TIDYING.with(Pass::HostDivisors)
    };
    let target = Target {
        grid_limit: GRID_LIMIT,
        zeroes_shared_memory: true,
        subgroup_size: None,
        passes,
        prints: &prints,
    };
    let mut module = lower(program, target, options)?;
    if dialect != Dialect::Standard {
        grid::add_arguments(&mut module);
    }
    Ok(module)
}

/// Lowering may bring in such values, and the exact operations of `f64` work on its bits.
fn has_64_bits(module: &Module<'_>) -> bool {
    let values = module.kernels.iter().flat_map(|kernel| &kernel.items).map(|item| item.ty);
    module.arrays.iter().map(|array| array.element.value_type()).chain(values).any(|ty| ty.width() == 64)
}

/// A device has lower limits than these, past which the text itself would be refused.
fn check(program: &Verified, dialect: Dialect) -> Result<(), CompileError> {
    if program.types.contains(Type::F64) && !dialect.has_64_bits() {
        return Err(CompileError::unsupported("f64", dialect.description()));
    }
    let invocations: u32 = program.signature.workgroup_size.iter().product();
    CompileError::check_limit("invocations in a workgroup", invocations, 16_384u32)?;
    for array in program.arrays.iter().filter(|array| !array.space.is_buffer()) {
        CompileError::check_limit(
            "elements of an array in shared memory",
            array.count.unwrap_or(0),
            65_535u32,
        )?;
    }
    Ok(())
}
