//! Every backend by its name, and the size of its subgroups.

use twinlane::ir::internal::Verified;
use twinlane::ir::{BufferDecl, DataType, Expr, Node, Program};
use twinlane::{
    Backend, BackendExt, CpuBackend, CudaBackend, DispatchConfig, Error, FloatFacts, ReferenceBackend,
    WgpuBackend, WgpuSettings,
};
use twinlane_sim_backend::SimBackend;

/// wgpu with native 64-bit integers off, so that their emulation runs.
pub const WGPU_NO_INT64: &str = "wgpu-no-int64";

/// wgpu as a host that runs no probe has it, so that exact floats are all integer arithmetic.
pub const WGPU_NO_PROBE: &str = "wgpu-no-probe";

/// The name of each backend. `auto` stands for one of them.
pub const BACKENDS: [&str; 7] = ["reference", "cpu", "wgpu", WGPU_NO_INT64, WGPU_NO_PROBE, "cuda", "ptx-sim"];

/// Acquires `reference`, `cpu`, `wgpu`, `cuda`, `ptx-sim`, `auto` (a GPU, or else `cpu`), [`WGPU_NO_INT64`] or
/// [`WGPU_NO_PROBE`].
///
/// # Errors
/// If no backend has this name, or it has no driver or device here.
pub fn acquire_backend(name: &str) -> Result<Box<dyn Backend>, Error> {
    Ok(match name {
        "auto" => twinlane::best_backend(),
        "reference" => Box::new(ReferenceBackend::acquire()?),
        "cpu" => Box::new(CpuBackend::acquire()?),
        "wgpu" => Box::new(WgpuBackend::acquire()?),
        WGPU_NO_INT64 => {
            let mut settings = WgpuSettings::default();
            settings.native_int64 = false;
            Box::new(WgpuBackend::acquire_with(&settings)?)
        }
        WGPU_NO_PROBE => {
            let mut settings = WgpuSettings::default();
            settings.allowed_facts = FloatFacts::NONE;
            Box::new(WgpuBackend::acquire_with(&settings)?)
        }
        "cuda" => Box::new(CudaBackend::acquire()?),
        "ptx-sim" => Box::new(SimBackend::acquire()?),
        _ => {
            return Err(Error::unavailable(
                name,
                format!("the backends are {} and auto", BACKENDS.join(", ")),
            ));
        }
    })
}

/// Whether the kernel uses subgroups, and leaves their size to the backend.
pub fn depends_on_subgroup_size(kernel: &Verified) -> bool {
    kernel.uses_subgroups && kernel.signature.subgroup_size.is_none()
}

/// A kernel that gives the subgroup size. A driver may choose that by the workgroup, so it takes the same one.
pub fn subgroup_probe(workgroup_size: [u32; 3]) -> Program {
    Program::wrapped(
        vec![BufferDecl::output("size", 0, DataType::U32).with_count(1)],
        workgroup_size,
        vec![Node::store("size", Expr::u32(0), Expr::subgroup_size())],
    )
}

/// The size of the subgroups in a backend's workgroups of this size.
///
/// # Errors
/// If the backend can't run subgroups in such workgroups.
pub fn subgroup_size_of(backend: &dyn Backend, workgroup_size: [u32; 3]) -> Result<u32, Error> {
    let results = backend.dispatch_typed(&subgroup_probe(workgroup_size), &[], &DispatchConfig::default())?;
    Ok(results.get("size")?[0])
}
