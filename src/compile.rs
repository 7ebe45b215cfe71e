//! From a program to text, with no device.

use twinlane_codegen_ptx::Ptx;
use twinlane_codegen_wgsl::Wgsl;
use twinlane_ir::Program;
use twinlane_ir::internal::verify;
use twinlane_lower::{Neutral, PassSet, lower, verify_for};

use crate::{Arch, CompileError, Compiled, Dialect, Options};

/// What to compile to. The CPU is not among these, since its code is made for the process that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// PTX, for CUDA.
    Ptx(Arch),
    /// WGSL, for WebGPU.
    Wgsl(Dialect),
}

impl Target {
    /// Calls `work` with the code generator. It is not part of the API.
    #[doc(hidden)]
    pub fn with_generator<T>(self, work: impl FnOnce(&dyn twinlane_lower::Target) -> T) -> T {
        match self {
            Self::Ptx(arch) => work(&Ptx::from(arch)),
            Self::Wgsl(dialect) => work(&Wgsl::from(dialect)),
        }
    }
}

/// Verifies, optimises and prints a program. It needs no device and no driver.
///
/// ```
/// use twinlane::{Dialect, Options, Target, compile};
///
/// let program = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let ptx = compile(&program, Target::Ptx("sm_90".parse()?), &Options::default())?;
/// let wgsl = compile(&program, Target::Wgsl(Dialect::Standard), &Options::default())?;
/// assert!(ptx.text().contains(".target sm_90") && wgsl.text().contains("@compute"));
/// # Ok::<(), twinlane::CompileError>(())
/// ```
///
/// # Errors
/// If the program is invalid, or needs a feature or a limit that the target lacks.
pub fn compile(program: &Program, target: Target, options: &Options) -> Result<Compiled, CompileError> {
    let verified = verify_for(program, options)?;
    target.with_generator(|generator| twinlane_lower::compile(&verified, generator, options))
}

/// Compiles several programs to one module. Each of the results has that whole text, with the entry points
/// and the manifest of its own program. An entry point is renamed where its name is taken.
///
/// ```
/// use twinlane::{Dialect, Options, Target, compile_all};
///
/// let double = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let halve = "kernel halve(x: read_write f32[]) workgroup(64) { x[gid.x] *= 0.5; }".parse()?;
/// let kernels = compile_all(&[double, halve], Target::Wgsl(Dialect::Standard), &Options::default())?;
/// assert_eq!(kernels[0].text(), kernels[1].text());
/// assert!(kernels[1].entry_points().eq(["halve"]));
/// # Ok::<(), twinlane::CompileError>(())
/// ```
///
/// # Errors
/// As for [`compile`], for the first program that fails.
pub fn compile_all(
    programs: &[Program],
    target: Target,
    options: &Options,
) -> Result<Vec<Compiled>, CompileError> {
    let verified =
        programs.iter().map(|program| verify_for(program, options)).collect::<Result<Vec<_>, _>>()?;
    target.with_generator(|generator| twinlane_lower::compile_all(&verified, generator, options))
}

/// Makes every check that needs no target: [`Program::verify`], and that the collectives can be served.
///
/// # Errors
/// The first rule that the program breaks.
pub fn check(program: &Program) -> Result<(), twinlane_ir::Error> {
    twinlane_lower::check_collectives(&verify(program)?)
}

/// The lowered form as text, for people to read. Its format changes without notice.
///
/// # Errors
/// If the program is invalid.
pub fn lowered_text(program: &Program, options: &Options) -> Result<String, CompileError> {
    Ok(lower(&verify_for(program, options)?, &Neutral(PassSet::TIDYING), options)?.to_string())
}

/// The code that [`CpuBackend`](crate::CpuBackend) runs on this machine, as text for people to read. Its format
/// changes without notice.
///
/// # Errors
/// If the program is invalid or past a limit, or the backend does not know this kind of CPU.
#[cfg(feature = "cpu")]
pub fn cpu_text(program: &Program, options: &Options) -> Result<String, CompileError> {
    Ok(twinlane_codegen_cpu::listing(&verify_for(program, options)?, options)?.0)
}
