//! The WGSL target: its description, its own passes, and its printer.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

/// Appends each piece to a `String`. Unlike a loop, this lets a literal be copied without a call.
macro_rules! put {
    ($out:expr, $($piece:expr),+) => {{ $($out.push_str($piece);)+ }};
}

mod dialect;
mod library;
mod passes;
mod print;
mod probe;
mod reshaping;

pub use dialect::Dialect;
pub use passes::coherence::Coherence;
pub use probe::probe;
use twinlane_ir::internal::{Array, Op, Space, Type, Verified};
use twinlane_lower::module::{Machine, Module};
use twinlane_lower::{
    CompileError, Features, FloatMode, Language, OptLevel, Options, Pass, PassSet, Runner, Target, TileStyle,
};

use crate::passes::{
    coherence, constant_expressions, driver_nesting, grid_arguments, library_calls, line_workgroups,
    magnitudes, masked_reads, shared_tests, storage_barriers, subgroup_lane, subgroup_width, wide_shifts,
};

/// WGSL for one kind of device.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Wgsl {
    /// Which compiler it is for.
    pub dialect: Dialect,
    /// How buffers are made coherent.
    pub coherence: Coherence,
    /// A launch that gets wider subgroups reports that in the status buffer, and does nothing else.
    pub most_lanes: Option<u32>,
    /// The size of the device's subgroups, if it is fixed, and it pays to lay the rows of a workgroup along them.
    pub row_lanes: Option<u32>,
    /// Whether every binding is padded to 16 bytes, and it pays to load from `read` buffers by 64 bits at a time.
    pub widens_reads: bool,
    /// The blocks within each other that the driver takes, once it has written out every call.
    pub most_nesting: Option<u32>,
    /// Whether the driver takes many seconds over a few hundred exact operations, once it has unrolled them.
    pub compiles_slowly: bool,
    /// Whether `read` buffers too are declared as writable. The code still writes none.
    pub is_all_writable: bool,
    /// The largest block of arguments. Tables are kept there as far as they fit.
    pub uniform_bytes: u32,
}

impl From<Dialect> for Wgsl {
    fn from(dialect: Dialect) -> Self {
        let coherence = if dialect == Dialect::Standard { Coherence::Given } else { Coherence::Attribute };
        Self {
            dialect,
            coherence,
            most_lanes: None,
            row_lanes: None,
            widens_reads: false,
            most_nesting: None,
            compiles_slowly: false,
            is_all_writable: false,
            uniform_bytes: Self::UNIFORM_BYTES,
        }
    }
}

impl Wgsl {
    /// The largest uniform buffer that WebGPU's defaults allow.
    pub const UNIFORM_BYTES: u32 = 1 << 16;
}

impl Target for Wgsl {
    fn name(&self) -> &'static str {
        "WGSL"
    }

    fn machine(&self, options: &Options) -> Machine {
        // Drivers reshape most loops, and divide by constants well. A reciprocal pays, but lengthens the text.
        let passes = match options.opt_level < OptLevel::O2 {
            true => PassSet::TIDYING,
            false => PassSet::TIDYING.with(Pass::HostDivisors),
        };
        // The grid is what every WebGPU device allows.
        Machine {
            grid_limit: [65_535; 3],
            zeroes_shared_memory: true,
            subgroup_size: None,
            is_cpu: false,
            passes,
        }
    }

    fn passes_for(&self, module: &Module<'_>) -> PassSet {
        reshaping::passes(module, self.widens_reads)
    }

    /// A device has lower limits than these, past which the text itself would be refused.
    fn check(&self, program: &Verified) -> Result<(), CompileError> {
        if program.types.contains(Type::F64) && !self.dialect.has_64_bits() {
            return Err(CompileError::unsupported("f64", self.dialect.description()));
        }
        let is_wide_atomic = |array: &Array| array.is_atomic && array.element.size_bytes() == 8;
        if !self.dialect.has_64_bits() && program.arrays.iter().any(is_wide_atomic) {
            return Err(CompileError::unsupported("64-bit atomics", self.dialect.description()));
        }
        let invocations: u32 = program.signature.workgroup_size.iter().product();
        CompileError::check_limit("invocations in a workgroup", invocations, 16_384u32)?;
        let mut counts =
            program.arrays.iter().filter(|it| it.space == Space::Shared).filter_map(|it| it.count);
        counts.try_for_each(|count| {
            CompileError::check_limit("elements of an array in shared memory", count, 65_535u32)
        })
    }

    /// Our library counts as part of WGSL here.
    fn has(&self, op: Op, ty: Type, floats: FloatMode) -> bool {
        use Op::*;
        let is_native = floats != FloatMode::Exact;
        match op {
            SubgroupShuffleXor | SubgroupShuffleUp | SubgroupShuffleDown => ty == Type::U32,
            // A driver adds floats in an order of its own, and need not treat NaN and zeros as `min` does.
            _ if op.is_subgroup() => ty.width() == 32 && (ty.is_integer() || is_native),
            MulHi => ty == Type::U32,
            Rotl | Rotr | Log1p | Expm1 | Erf | Hypot | Cbrt => false,
            Rem if ty.is_integer() => true,
            Rem | Rsqrt | Exp | Exp2 | Log | Log2 | Pow | Sin | Cos | Tan | Asin | Acos | Atan | Atan2
            | Sinh | Cosh | Tanh => is_native && ty == Type::F32,
            Convert(to) => !(ty == Type::F16 && to.is_integer()),
            _ => true,
        }
    }

    fn tile_style(&self) -> TileStyle {
        TileStyle {
            has_cooperative_matrices: true,
            hides_loops: self.compiles_slowly,
            ..TileStyle::default()
        }
    }

    fn declares_runs(&self) -> bool {
        true
    }

    /// A buffer of vectors asks more of its host.
    fn declares_unasked(&self, array: &Array) -> bool {
        array.space == Space::Shared || (self.widens_reads && array.space == Space::ReadBuffer)
    }

    /// Those that neither `expand` nor our library has a hand in.
    fn has_vector(&self, op: Op, ty: Type, floats: FloatMode) -> bool {
        use Op::*;
        let (lane, is_unsigned) = (ty.lane(), ty.lane() == Type::U32);
        match op {
            Select => true,
            Bitcast(to) => ty.width() == 32 && to.width() == 32,
            _ if floats == FloatMode::Exact && (ty.is_float() || op.result(ty).is_float()) => false,
            Add | Sub | Mul | Div | Shl | Shr | Not | And | Or | Xor => true,
            Eq | Ne | Lt | Le | Gt | Ge | Min | Max | Fma | Sqrt | Floor | Ceil | Trunc | Round => true,
            Neg | Abs => !is_unsigned,
            Rem | Popcount | Clz | Ctz | ReverseBits => is_unsigned,
            Rsqrt | Exp | Exp2 | Log | Log2 | Sin | Cos => lane == Type::F32,
            Convert(to) => to.is_float() && lane != Type::BOOL,
            _ => false,
        }
    }

    fn holds_vector(&self, _: Type) -> bool {
        true
    }

    /// An atomic is never a vector, and `coherence` may yet make a writable buffer atomic.
    fn moves_run(&self, array: &Array, lanes: usize) -> bool {
        let is_plain = match array.space {
            Space::ReadBuffer | Space::Shared => true,
            Space::WriteBuffer => self.coherence != Coherence::Atomics,
            Space::Private | Space::Table => false,
        };
        is_plain
            && lanes <= 4
            && !array.is_atomic
            && matches!(array.element.into(), Type::U32 | Type::I32 | Type::F32 | Type::F16)
    }

    fn legalise(&self, run: &mut Runner<'_, '_>) {
        let Self { dialect, coherence, most_lanes, .. } = *self;
        run.whole("coherence", |module| coherence::run(module, coherence));
        run.whole("storage_barriers", storage_barriers::run);
        if dialect != Dialect::Standard {
            run.each("grid_arguments", grid_arguments::run);
            run.whole("line_workgroups", |module| line_workgroups::run(module, self.row_lanes));
            run.each("subgroup_lane", subgroup_lane::run);
        } else {
            run.whole("line_workgroups", line_workgroups::run_for_matrices);
        }
        if let Some(most) = most_lanes {
            run.each("subgroup_width", |function, globals| subgroup_width::run(function, globals, most));
        }
        run.whole("shared_tests", |module| shared_tests::run(module, dialect));
        run.each("exact_floats", |it, globals| library_calls::exact_floats(it, globals, dialect));
        run.each("magnitudes", magnitudes::run);
        if dialect != Dialect::Standard {
            run.each("wide_shifts", wide_shifts::run);
        }
        run.each("missing_operations", |it, globals| library_calls::missing_operations(it, globals, dialect));
        run.each("masked_reads", masked_reads::run);
        run.each("driver_nesting", driver_nesting::wrap_returns);
        run.each("constant_expressions", constant_expressions::run);
    }

    fn print(&self, modules: &mut [Module<'_>]) -> Result<(String, Language), CompileError> {
        if let Some(most) = self.most_nesting {
            let name = "`if`s, loops and early exits within each other, through all calls";
            modules.iter().try_for_each(|module| {
                CompileError::check_limit(name, driver_nesting::depth(module), most)
            })?;
        }
        // A compiler judges the text as a whole, so each kernel needs what any does.
        let mut all = Features::default();
        for Module { functions, globals } in &*modules {
            let Features { f16, f64, subgroups, coherent, atomic64, cooperative_matrices, int64: _ } =
                globals.plan.features;
            // Lowering may bring in such values, and the exact operations of `f64` work on its bits.
            let values = functions.iter().flat_map(|function| function.insts()).map(|inst| inst.ty);
            let mut types = globals.arrays.iter().map(|array| array.element.value_type()).chain(values);
            all = Features {
                // Exact code has only the bits of an `f16`.
                f16: all.f16 || (f16 && globals.floats != FloatMode::Exact),
                f64: all.f64 || f64,
                subgroups: all.subgroups || subgroups,
                coherent: all.coherent || coherent,
                cooperative_matrices: all.cooperative_matrices || cooperative_matrices,
                atomic64: all.atomic64 || atomic64,
                int64: all.int64 || (self.dialect.has_64_bits() && types.any(|ty| ty.width() == 64)),
            };
        }
        modules.iter_mut().for_each(|module| module.globals.plan.features = all);
        Ok((print::text(modules, self), Language::Wgsl { dialect: self.dialect.name(), probe }))
    }
}
