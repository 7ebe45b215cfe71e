//! All that the compiler knows of a target.

use twinlane_ir::internal::{Array, Op, Type, Verified};

use crate::error::CompileError;
use crate::manifest::Language;
use crate::module::{Machine, Module};
use crate::options::{FloatMode, Options};
use crate::pass::PassSet;
use crate::runner::Runner;

/// The matrix units of a target with subgroups of 32.
#[derive(Clone, Copy, Debug)]
pub struct MatrixUnits {
    /// Whether they take `bf16`, and two blocks deep at once, and whether copies can run in the background.
    pub is_ampere: bool,
    /// The shared memory that a workgroup gets on every device that can run the code.
    pub shared_bytes: u32,
}

/// A code generator. What it does not do by itself, lowering spells out.
pub trait Target {
    /// What messages call it. Targets of one name share the math library's lowered code.
    fn name(&self) -> &'static str;

    /// What the passes may assume of it, and which of them to run.
    fn machine(&self, options: &Options) -> Machine;

    /// More passes to run, which pay on this module. It is asked once that has been simplified.
    fn passes_for(&self, _module: &Module<'_>) -> PassSet {
        PassSet::default()
    }

    /// Refuses a program that has a type or a size which it can never take.
    ///
    /// # Errors
    /// What it lacks.
    fn check(&self, program: &Verified) -> Result<(), CompileError>;

    /// Whether it has this operation at this `T`. It is asked only about those that `expand` has a
    /// recipe for, and does not always use; and unless floats are exact, about those of the math library.
    fn has(&self, op: Op, ty: Type, floats: FloatMode) -> bool;

    /// Whether it has this operation at this vector `T`. Otherwise the operation is done lane by lane.
    /// Every target has `Bitcast` between `f16x2` and `u32`, and gets no other that changes the lanes.
    fn has_vector(&self, _op: Op, _ty: Type, _floats: FloatMode) -> bool {
        false
    }

    /// Whether a join, a parameter or a result may have this vector type. Otherwise each lane has its own.
    fn holds_vector(&self, _ty: Type) -> bool {
        false
    }

    /// Whether one access can move so many neighbouring elements of this array of scalars. If so, a join must be
    /// able to hold them as a vector, whatever [`holds_vector`](Self::holds_vector) prefers.
    fn moves_run(&self, _array: &Array, _lanes: usize) -> bool {
        false
    }

    /// Whether such an access needs the array to be declared as one of vectors. Every buffer is then aligned,
    /// and a store to one element counts as a write of its neighbours too.
    fn declares_runs(&self) -> bool {
        false
    }

    /// If so, whether this array may be declared that way for a run that no `load4` or the like marks.
    fn declares_unasked(&self, _array: &Array) -> bool {
        false
    }

    /// Whether it gives subgroups of this size, of consecutive invocations, on every device.
    fn has_subgroups_of(&self, _size: u32) -> bool {
        false
    }

    /// Whether its own compiler must be able to tell which values are uniform. A reduction over the workgroup
    /// then ends in a uniform load, and a shuffle's distance is a constant.
    fn proves_uniformity(&self) -> bool {
        true
    }

    /// What code for tiles suits it.
    fn tile_style(&self) -> TileStyle {
        TileStyle::default()
    }

    /// Whether functions of the math library are written out where they are used. Otherwise each is a routine.
    fn inlines_math(&self) -> bool {
        false
    }

    /// Its matrix units, if it takes [`Opcode::Matrix`](crate::module::Opcode::Matrix).
    fn matrix_units(&self) -> Option<MatrixUnits> {
        None
    }

    /// Runs its own passes, which leave only what it can print as it stands.
    fn legalise(&self, runner: &mut Runner<'_, '_>);

    /// One text for these legalised modules, of which there is at least one. It also names the entry points
    /// in each plan, and no two alike.
    ///
    /// # Errors
    /// If the code is past one of its limits.
    fn print(&self, modules: &mut [Module<'_>]) -> Result<(String, Language), CompileError>;
}

/// What code for tiles suits a target.
#[derive(Clone, Copy, Debug)]
pub struct TileStyle {
    /// Whether each element is a value of its own. Otherwise they are in private arrays, and the code is short.
    pub is_straight: bool,
    /// The shared memory that a kernel should keep within.
    pub scratch_bytes: u32,
    /// Whether it can spell [`Opcode::Cooperative`](crate::module::Opcode::Cooperative).
    pub has_cooperative_matrices: bool,
    /// Whether the driver must be kept from unrolling loops over exact floats.
    pub hides_loops: bool,
}

impl Default for TileStyle {
    /// That of WebGPU's default limits.
    fn default() -> Self {
        Self {
            is_straight: false,
            scratch_bytes: 16 << 10,
            has_cooperative_matrices: false,
            hides_loops: false,
        }
    }
}

/// A target that asks for as little lowering as any can, for showing what these passes do.
pub struct Neutral(pub PassSet);

impl Target for Neutral {
    fn name(&self) -> &'static str {
        "the lowered form"
    }

    fn machine(&self, _: &Options) -> Machine {
        Machine {
            grid_limit: [u32::MAX; 3],
            zeroes_shared_memory: true,
            subgroup_size: None,
            is_cpu: false,
            passes: self.0,
        }
    }

    fn check(&self, _: &Verified) -> Result<(), CompileError> {
        Ok(())
    }

    fn has(&self, _: Op, _: Type, _: FloatMode) -> bool {
        true
    }

    fn has_vector(&self, _: Op, _: Type, _: FloatMode) -> bool {
        true
    }

    fn holds_vector(&self, _: Type) -> bool {
        true
    }

    fn moves_run(&self, _: &Array, _: usize) -> bool {
        true
    }

    fn legalise(&self, _: &mut Runner<'_, '_>) {}

    fn print(&self, _: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        Err(CompileError::unsupported("text for a device", self.name()))
    }
}
