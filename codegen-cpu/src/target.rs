//! What lowering needs to know of the CPU.

use twinlane_ir::internal::{Array, Effects, Op, Type, Verified};
use twinlane_lower::module::{Machine, Module};
use twinlane_lower::{CompileError, FloatMode, Language, Options, Pass, PassSet, Runner, Target, TileStyle};

use crate::locks::may_wait;
use crate::passes;

/// The subgroup size of a kernel that names none. It is CUDA's, so that sums have CUDA's bits.
pub const SUBGROUP_SIZE: u32 = 32;

/// The CPU that this process runs on.
#[derive(Clone, Copy, Debug)]
pub struct Cpu;

impl Target for Cpu {
    fn name(&self) -> &'static str {
        "the CPU"
    }

    /// A barrier only ends one loop and starts another, so emulated subgroups cost little.
    fn machine(&self, _: &Options) -> Machine {
        let left_out =
            [Pass::ShareChecks, Pass::SplitLoops, Pass::Coarsen, Pass::ShareAddresses, Pass::HostValues];
        Machine {
            grid_limit: [u32::MAX; 3],
            zeroes_shared_memory: true,
            subgroup_size: Some(SUBGROUP_SIZE),
            is_cpu: true,
            passes: left_out.into_iter().fold(PassSet::ALL, PassSet::without),
        }
    }

    /// The two arms of a shared test may each hold a barrier, and then the test ends a stage.
    fn passes_for(&self, module: &Module<'_>) -> PassSet {
        let has_barriers = module.functions.iter().any(|it| it.may_have(Effects::SYNCHRONISES));
        (!(has_barriers && may_wait(module))).then_some(Pass::ShareChecks).into_iter().collect()
    }

    fn check(&self, program: &Verified) -> Result<(), CompileError> {
        let size = program.signature.workgroup_size;
        CompileError::check_limit("invocations in a workgroup", size.iter().product::<u32>(), 1024u32)
    }

    fn has(&self, op: Op, ty: Type, floats: FloatMode) -> bool {
        match op {
            Op::Fma | Op::Convert(Type::F32) => true,
            _ if ty == Type::F16 => false,
            Op::MulHi | Op::Rotl | Op::Rotr | Op::Ctz => true,
            Op::Rsqrt => floats != FloatMode::Exact,
            _ => false,
        }
    }

    /// A gang moves a run of each lane, and transposes those.
    fn moves_run(&self, array: &Array, lanes: usize) -> bool {
        !array.is_atomic && lanes == 4 && array.element.size_bytes() == 4
    }

    /// Joint control follows the first invocation alone, so a shared test around it must hold for all of them.
    fn proves_uniformity(&self) -> bool {
        true
    }

    fn tile_style(&self) -> TileStyle {
        TileStyle { scratch_bytes: 32 << 10, ..TileStyle::default() }
    }

    fn inlines_math(&self) -> bool {
        true
    }

    fn legalise(&self, run: &mut Runner<'_, '_>) {
        run.each("counter_starts", passes::counter_starts::run);
        run.whole("strided_loops", passes::strided_loops::run);
        run.each("lone_vectors", passes::lone_vectors::run);
    }

    fn print(&self, _: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        Err(CompileError::unsupported("text for another host", self.name()))
    }
}
