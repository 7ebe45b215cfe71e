//! Takes a program through Cranelift, into executable memory.

use std::sync::{LazyLock, Mutex};

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module as _, ModuleError, default_libcall_names};
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, OptLevel, Options, Plan, Target, legalised};

use crate::emit::{Unit, Version};
use crate::frame::Frame;
use crate::native::Entry;
use crate::schedule::schedule;
use crate::target::Cpu;

/// What a call takes of the stack besides its spill slots: the saved registers, and `fma` where that is a call.
const CALL_BYTES: usize = 384;
/// The time of Cranelift's better register allocator can grow with the square of a function's instructions.
const LONGEST_WITH_CARE: usize = 30_000;

pub(crate) struct Code {
    pub plan: Plan,
    /// Each entry point, with the cycles of a workgroup.
    pub entries: Vec<(Entry, Option<u64>)>,
    pub tables: Vec<u8>,
    pub frame_bytes: usize,
    pub stack_bytes: usize,
    _memory: Memory,
}

/// The lock only makes it `Sync`.
struct Memory(Mutex<Option<JITModule>>);

impl Drop for Memory {
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        if let Some(module) = self.0.get_mut().ok().and_then(Option::take) {
            // SAFETY: the code is reached only through the `Code` that is being dropped.
            unsafe { module.free_memory() }
        }
    }
}

/// Is shown each function's IR and machine code.
pub(crate) type Reader<'r> = &'r mut dyn FnMut(&Unit<'_>, Version, &Function, &str);

type Host = Result<OwnedTargetIsa, CompileError>;

static CAREFUL: LazyLock<Host> = LazyLock::new(|| host("backtracking"));
static QUICK: LazyLock<Host> = LazyLock::new(|| host("single_pass"));

/// Checks that there is a code generator for this CPU.
///
/// # Errors
/// What it would have to be.
pub fn check_host() -> Result<(), CompileError> {
    Host::clone(&CAREFUL).map(drop)
}

fn host(register_allocator: &str) -> Host {
    #[cfg(target_arch = "x86_64")]
    let is_known = is_x86_feature_detected!("sse4.2");
    #[cfg(not(target_arch = "x86_64"))]
    let is_known = cfg!(all(target_arch = "aarch64", target_endian = "little"));
    let mut flags = settings::builder();
    // Lowering has optimised the code. Cranelift would sink arithmetic below the loads that feed it, and spill those.
    let chosen = [
        ("opt_level", "none"),
        ("regalloc_algorithm", register_allocator),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("unwind_info", "false"),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ];
    let isa = (is_known && chosen.iter().all(|(name, value)| flags.set(name, value).is_ok()))
        .then(|| cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok());
    isa.flatten().ok_or_else(|| CompileError::unsupported("x86-64 with SSE4.2, or AArch64", Cpu.name()))
}

extern "C" fn fma_f32(a: f32, b: f32, c: f32) -> f32 {
    twinlane_ir::internal::fma_f32(a, b, c)
}

extern "C" fn fma_f64(a: f64, b: f64, c: f64) -> f64 {
    a.mul_add(b, c)
}

pub(crate) fn generate(
    program: &Verified,
    options: &Options,
    mut reader: Option<Reader<'_>>,
) -> Result<Code, CompileError> {
    let mut options = options.clone();
    options.any_grid = false;
    let module = legalised(program, &Cpu, &options)?;
    let schedules = schedule(&module);
    let frame = Frame::new(&module, &schedules)?;

    let is_long = module.functions.iter().any(|it| it.insts().len() > LONGEST_WITH_CARE);
    let isa = if is_long || options.opt_level == OptLevel::O0 { &QUICK } else { &CAREFUL };
    let mut builder = JITBuilder::with_isa(Host::clone(isa)?, default_libcall_names());
    builder.symbols([("fmaf", fma_f32 as *const u8), ("fma", fma_f64 as *const u8)]);
    let mut memory = Memory(Mutex::new(None));
    let jit = memory.0.get_mut().unwrap_or_else(|it| it.into_inner()).insert(JITModule::new(builder));
    let mut unit = Unit::new(&module, &schedules, &frame);
    let entries =
        (0..module.entries().len()).map(|function| unit.declare(jit, Version { function, width: 0 }));
    let entries: Vec<FuncId> = entries.collect();

    let (mut context, mut scratch, mut stack_bytes) =
        (Context::new(), FunctionBuilderContext::new(), CALL_BYTES);
    while let Some((version, id)) = unit.pending.pop() {
        context.clear();
        context.set_disasm(reader.is_some());
        unit.write(jit, version, &mut context.func, &mut scratch);
        let written = reader.is_some().then(|| context.func.clone());
        jit.define_function(id, &mut context).map_err(|error| refusal(&error))?;
        let Some(code) = context.compiled_code() else { unreachable!("it has just been compiled") };
        // No function is on the stack twice.
        stack_bytes += code.frame_size as usize + CALL_BYTES;
        if let Some((reader, written)) = reader.as_mut().zip(written) {
            reader(&unit, version, &written, code.vcode.as_deref().unwrap_or_default());
        }
    }
    jit.finalize_definitions().map_err(|error| refusal(&error))?;

    #[allow(unsafe_code)]
    // SAFETY: an entry point is written with this signature, in the host's own convention.
    let entry = |id| unsafe { std::mem::transmute::<*const u8, Entry>(jit.get_finalized_function(id)) };
    let entries = entries.into_iter().map(entry).zip(schedules.iter().map(|it| it.cycles)).collect();
    let arguments = unit.arguments;
    let plan = Plan { arguments, ..module.globals.plan };
    Ok(Code {
        plan,
        entries,
        tables: frame.tables,
        frame_bytes: frame.bytes as usize,
        stack_bytes,
        _memory: memory,
    })
}

fn refusal(error: &ModuleError) -> CompileError {
    let feature = match error {
        ModuleError::Compilation(CodegenError::CodeTooLarge | CodegenError::ImplLimitExceeded) => {
            "functions of over two million values; move parts of the kernel into functions of their own"
                .into()
        }
        ModuleError::Compilation(other) => format!("code that Cranelift refuses: {other:?}"),
        other => format!("executable memory: {other}"),
    };
    CompileError::unsupported(feature, Cpu.name())
}
