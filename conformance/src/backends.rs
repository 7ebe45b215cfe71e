//! Every backend, by its name.

use twinlane::{Backend, CudaBackend, Error, ReferenceBackend, WgpuBackend, WgpuSettings};

use crate::SimBackend;

/// wgpu with native 64-bit integers off, so that their emulation runs.
pub(crate) const WGPU_NO_INT64: &str = "wgpu-no-int64";

/// The name of each backend. `auto` stands for one of them.
pub const BACKENDS: [&str; 5] = ["reference", "wgpu", WGPU_NO_INT64, "cuda", "ptx-sim"];

/// Acquires `reference`, `wgpu`, `cuda`, `ptx-sim`, `auto` (the best that works here), or
/// `wgpu-no-int64` (wgpu with 64-bit integers emulated, as in a browser).
///
/// # Errors
/// If no backend has this name, or it has no driver or device here.
pub fn acquire_backend(name: &str) -> Result<Box<dyn Backend>, Error> {
    Ok(match name {
        "auto" => twinlane::best_backend(),
        "reference" => Box::new(ReferenceBackend::acquire()?),
        "wgpu" => Box::new(WgpuBackend::acquire()?),
        WGPU_NO_INT64 => {
            let mut settings = WgpuSettings::default();
            settings.native_int64 = false;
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
