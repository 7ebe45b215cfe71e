//! The backend for Vulkan, Metal and DX12, through wgpu.

mod adapter;
#[cfg(feature = "wgpu-31")]
mod borrowed;
mod device;
mod encoder;
mod faults;
#[allow(unsafe_code)]
mod module;
mod proof;
mod readback;
mod recording;
mod safeguards;
mod staging;
mod submission;
mod tally;
#[cfg(test)]
mod tests;

use crate::executor::{Device, Executor};
use crate::{Backend, Error};
use device::WgpuDevice;
pub use safeguards::ShaderSettings;

const NAME: &str = "wgpu";

/// Set to `1`, it does what [`WgpuSettings::allow_stopped_loops`] does.
const ALLOW_STOPPED_LOOPS: &str = "TWINLANE_ALLOW_STOPPED_LOOPS";

/// Choices about the wgpu backend. Start from `WgpuSettings::default()`, and set the fields that matter.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct WgpuSettings {
    /// Uses the adapter's 64-bit integers, if it has them. Otherwise they are pairs of words, as in a
    /// browser. On by default.
    pub native_int64: bool,
    /// Accepts a driver that silently stops long loops, and so gives wrong results for them, as lavapipe
    /// from Mesa 22.3 does. `TWINLANE_ALLOW_STOPPED_LOOPS=1` in the environment does the same.
    pub allow_stopped_loops: bool,
}

impl Default for WgpuSettings {
    fn default() -> Self {
        Self { native_int64: true, allow_stopped_loops: false }
    }
}

impl WgpuSettings {
    fn with_environment(&self) -> Self {
        let insists = std::env::var_os(ALLOW_STOPPED_LOOPS).is_some_and(|value| value == "1");
        Self { allow_stopped_loops: self.allow_stopped_loops || insists, ..self.clone() }
    }
}

/// Runs programs as WGSL on Vulkan, Metal or DX12. Clones share the device and the telemetry.
///
/// With the feature `wgpu-31`, it can also work on a device of your own, and on your buffers.
#[derive(Clone, Debug)]
pub struct WgpuBackend(Executor<WgpuDevice>);

impl WgpuBackend {
    /// Opens the best adapter: a discrete GPU, else an integrated one, and at last a driver on the CPU.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is none, or only one that stops long loops.
    pub fn acquire() -> Result<Self, Error> {
        Self::acquire_with(&WgpuSettings::default())
    }

    /// The same, with settings.
    ///
    /// # Errors
    /// As [`acquire`](Self::acquire).
    pub fn acquire_with(settings: &WgpuSettings) -> Result<Self, Error> {
        adapter::open_best(&settings.with_environment()).map(Self)
    }

    /// The name and driver of each adapter, in the order in which [`acquire`](Self::acquire) tries them.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is none.
    pub fn devices() -> Result<Vec<String>, Error> {
        Ok(adapter::found()?.iter().map(|adapter| adapter::title(&adapter.get_info())).collect())
    }

    /// Opens the adapter at this position in [`devices`](Self::devices).
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is no such adapter, it can't be opened, or it stops long loops.
    pub fn from_ordinal(ordinal: usize, settings: &WgpuSettings) -> Result<Self, Error> {
        let adapters = adapter::found()?;
        let adapter = adapters.get(ordinal).ok_or_else(|| {
            Error::unavailable(NAME, format!("there is no adapter {ordinal}: wgpu found {}", adapters.len()))
        })?;
        adapter::open(adapter, &settings.with_environment()).map(Self)
    }

    /// Never a driver that stops loops, whatever the environment says.
    pub(crate) fn acquire_sound() -> Result<Self, Error> {
        adapter::open_best(&WgpuSettings::default()).map(Self)
    }
}

impl Backend for WgpuBackend {
    crate::backend_methods!(this => &this.0);
}

/// The device behind the backend, so that a test can hand it code that we would never generate.
pub fn wgpu_device(backend: &WgpuBackend) -> &impl Device {
    backend.0.device()
}
