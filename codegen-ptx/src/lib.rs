//! The PTX target: its description, its own passes, and its printer.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

mod arch;
mod passes;
mod print;

pub use arch::Arch;
use twinlane_ir::internal::{Op, Type, Verified};
use twinlane_lower::module::{Machine, Module};
use twinlane_lower::{ArgumentSource, CompileError, Language, Options, PassSet, Plan, Runner, Target};

/// PTX for one architecture.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Ptx {
    /// The oldest that is to run it.
    pub arch: Arch,
    /// Whether the grid is in device memory, and has fewer than 2^32 workgroups. It needs `Options::any_grid`.
    ///
    /// Each entry point then takes one more parameter, a pointer to the grid's three `u32`s. Launch it
    /// with any number of blocks on x, and one on y and z: they share out the workgroups.
    pub is_indirect: bool,
}

impl From<Arch> for Ptx {
    fn from(arch: Arch) -> Self {
        Self { arch, is_indirect: false }
    }
}

impl Target for Ptx {
    fn name(&self) -> &'static str {
        "PTX"
    }

    fn machine(&self, _: &Options) -> Machine {
        let grid_limit = [i32::MAX as u32, 65_535, 65_535];
        Machine { grid_limit, zeroes_shared_memory: false, subgroup_size: Some(32), passes: PassSet::ALL }
    }

    fn check(&self, program: &Verified) -> Result<(), CompileError> {
        let size = program.signature.workgroup_size;
        CompileError::check_limit("invocations in a workgroup", size.iter().product::<u32>(), 1024u32)?;
        CompileError::check_limit("workgroup size on z", size[2], 64u32)
    }

    fn has(&self, op: Op, ty: Type, options: &Options) -> bool {
        use Op::*;
        match op {
            SubgroupExclusiveAdd => false,
            _ if op.is_subgroup() => self.arch.has_redux() && matches!(ty, Type::U32 | Type::I32),
            Add | Sub | Mul | Fma | Neg | Abs | Convert(Type::F32) => true,
            _ if ty == Type::F16 => false,
            MulHi => true,
            Rotl | Rotr => ty.width() == 32,
            // The `.approx` forms of these miss our bounds.
            Tanh | Rsqrt | Log2 => options.fast_math && ty == Type::F32,
            _ => false,
        }
    }

    fn has_subgroups_of(&self, size: u32) -> bool {
        size <= 32
    }

    fn proves_uniformity(&self) -> bool {
        false
    }

    fn legalise(&self, run: &mut Runner<'_, '_>) {
        run.each("nan_to_integer", passes::nan_to_integer::run);
        run.each("predicate_logic", passes::predicate_logic::run);
        run.each("atomic_sub", passes::atomic_sub::run);
        run.each("uniform_loads", passes::uniform_loads::run);
        run.each("private_arrays", passes::private_arrays::run);
        run.each("addresses", passes::addresses::run);
    }

    fn print(&self, modules: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        let [module] = modules else { todo!() };
        let plan = &mut module.globals.plan;
        // These come last, so no other argument moves.
        plan.arguments.retain(|it| !(self.is_indirect && matches!(it.source, ArgumentSource::Grid(_))));
        self.check_resources(plan)?;
        Ok(print::module(module, self.arch, self.is_indirect))
    }
}

impl Ptx {
    fn check_resources(&self, plan: &Plan) -> Result<(), CompileError> {
        let shared = plan.entry_points.iter().map(|entry| entry.shared_bytes).max().unwrap_or(0);
        CompileError::check_limit("bytes of shared memory", shared, 48u32 << 10)?;
        let pointers = plan.program.signature.buffers.len() as u32
            + u32::from(plan.status.is_some())
            + u32::from(self.is_indirect);
        CompileError::check_limit("bytes of kernel parameters", 8 * pointers + plan.argument_bytes(), 4096u32)
    }
}
