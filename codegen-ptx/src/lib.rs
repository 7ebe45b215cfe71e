//! The PTX target: its description, its own passes, and its printer.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

mod arch;
mod field;
mod passes;
mod print;

pub use arch::Arch;
use twinlane_ir::internal::{Array, Op, Type, Verified};
use twinlane_lower::module::{Machine, Module};
use twinlane_lower::{
    ArgumentSource, CompileError, FloatMode, Language, MatrixUnits, Options, PassSet, Plan, Runner, Target,
};

/// The most shared memory that an entry point may declare. With more, all of it is dynamic.
const STATIC_SHARED_BYTES: u64 = 48 << 10;
/// The most that any device gives a block. The text also runs on later devices than its own, so whoever
/// launches it must check the one at hand.
const MOST_SHARED_BYTES: u64 = 227 << 10;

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
        Machine {
            grid_limit,
            zeroes_shared_memory: false,
            subgroup_size: Some(print::WARP_SIZE),
            is_cpu: false,
            passes: PassSet::ALL,
        }
    }

    fn check(&self, program: &Verified) -> Result<(), CompileError> {
        let size = program.signature.workgroup_size;
        CompileError::check_limit("invocations in a workgroup", size.iter().product::<u32>(), 1024u32)?;
        CompileError::check_limit("workgroup size on z", size[2], 64u32)
    }

    fn has(&self, op: Op, ty: Type, floats: FloatMode) -> bool {
        use Op::*;
        match op {
            SubgroupShuffleXor | SubgroupShuffleUp | SubgroupShuffleDown => ty == Type::U32,
            SubgroupExclusiveAdd | SubgroupInclusiveAdd => false,
            _ if op.is_subgroup() => self.arch.has_redux() && matches!(ty, Type::U32 | Type::I32),
            Add | Sub | Mul | Fma | Neg | Abs | Convert(Type::F32) => true,
            _ if ty == Type::F16 => false,
            MulHi | Dot4I8 | Dot4U8 => true,
            Rotl | Rotr => ty.width() == 32,
            Copysign => true,
            // The approximations that nvcc uses by default, and with `--use_fast_math`.
            Rsqrt => floats != FloatMode::Exact,
            Exp2 => floats != FloatMode::Exact && ty == Type::F32,
            Exp => floats == FloatMode::Native && ty == Type::F32,
            Log2 | Sin | Cos | Tanh => floats == FloatMode::Fast && ty == Type::F32,
            _ => false,
        }
    }

    fn has_subgroups_of(&self, size: u32) -> bool {
        size <= print::WARP_SIZE
    }

    fn proves_uniformity(&self) -> bool {
        false
    }

    fn has_vector(&self, op: Op, ty: Type, _: FloatMode) -> bool {
        print::takes_vectors(op, ty)
    }

    /// Other lanes have a register each in any case, and the optimiser sees more in scalars.
    fn holds_vector(&self, ty: Type) -> bool {
        ty.lane() == Type::F16
    }

    fn moves_run(&self, array: &Array, _: usize) -> bool {
        !array.is_atomic
    }

    fn tile_style(&self) -> twinlane_lower::TileStyle {
        twinlane_lower::TileStyle { is_straight: true, scratch_bytes: 36 << 10, ..Default::default() }
    }

    /// ptxas leaves a call a call.
    fn inlines_math(&self) -> bool {
        true
    }

    fn matrix_units(&self) -> Option<MatrixUnits> {
        Some(self.arch.matrix_units())
    }

    fn legalise(&self, run: &mut Runner<'_, '_>) {
        run.each("unpack", passes::unpack::run);
        run.each("fuse", passes::fuse::run);
        run.each("nan_to_integer", passes::nan_to_integer::run);
        run.each("predicate_logic", passes::predicate_logic::run);
        run.each("atomic_sub", passes::atomic_sub::run);
        run.each("uniform_loads", passes::uniform_loads::run);
        run.each("private_arrays", passes::private_arrays::run);
        run.each("addresses", passes::addresses::run);
        run.whole("routine_inputs", |module| passes::routine_inputs::run(module, self.is_indirect));
    }

    fn print(&self, modules: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        let are_several = modules.len() > 1;
        for Module { globals, .. } in modules.iter_mut() {
            let (plan, name) = (&mut globals.plan, globals.program.signature.name.as_str());
            // These come last, so no other argument moves.
            plan.arguments.retain(|it| !(self.is_indirect && matches!(it.source, ArgumentSource::Grid(_))));
            self.check_resources(plan)
                .map_err(|error| if are_several { error.in_kernel(name) } else { error })?;
            for entry in plan.entry_points.iter_mut().filter(|entry| entry.shared_bytes > STATIC_SHARED_BYTES)
            {
                entry.dynamic_shared_bytes = entry.shared_bytes;
            }
        }
        Ok(print::text(modules, self.arch, self.is_indirect))
    }
}

impl Ptx {
    fn check_resources(&self, plan: &Plan) -> Result<(), CompileError> {
        let shared = plan.entry_points.iter().map(|entry| entry.shared_bytes).max().unwrap_or(0);
        CompileError::check_limit("bytes of shared memory", shared, MOST_SHARED_BYTES)?;
        let pointers = plan.program.signature.buffers.len() as u32
            + u32::from(plan.status.is_some())
            + u32::from(self.is_indirect);
        CompileError::check_limit("bytes of kernel parameters", 8 * pointers + plan.argument_bytes(), 4096u32)
    }
}
