//! The backend for Vulkan, Metal and DX12, through wgpu.

mod adapter;
mod basics;
#[cfg(feature = "wgpu-31")]
mod borrowed;
mod device;
mod encoder;
mod faults;
#[allow(unsafe_code)]
mod matrices;
#[allow(unsafe_code)]
mod module;
mod probes;
mod proof;
mod queue;
mod readback;
mod recording;
mod safeguards;
mod settings;
mod staging;
#[allow(unsafe_code)]
mod subgroups;
mod submission;
mod tally;

use crate::executor::Queue;
use crate::runtime::Runtime;
use crate::{Error, Result};
use basics::NAME;
use device::WgpuDevice;
pub use proof::Encoded;
pub use safeguards::ShaderSettings;
pub use settings::WgpuSettings;

/// Runs programs as WGSL on Vulkan, Metal or DX12. Clones share the device and the telemetry.
///
/// With the feature `wgpu-31`, it can also work on a device of your own, and on your buffers.
#[derive(Clone, Debug)]
pub struct WgpuBackend(Runtime);

impl WgpuBackend {
    /// Opens the best adapter: a discrete GPU, else an integrated one, and at last a driver on the CPU.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is none, or only one that stops long loops.
    pub fn acquire() -> Result<Self> {
        Self::acquire_with(&WgpuSettings::default())
    }

    /// The same, with settings.
    ///
    /// # Errors
    /// As [`acquire`](Self::acquire).
    pub fn acquire_with(settings: &WgpuSettings) -> Result<Self> {
        adapter::open_first(&adapter::found()?, &settings.with_environment()).map(Self)
    }

    /// The name and driver of each adapter, in the order in which [`acquire`](Self::acquire) tries them.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is none.
    pub fn devices() -> Result<Vec<String>> {
        Ok(adapter::found()?.iter().map(|adapter| adapter::title(&adapter.get_info())).collect())
    }

    /// Opens the adapter at this position in [`devices`](Self::devices).
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is no such adapter, it can't be opened, or it stops long loops.
    pub fn from_ordinal(ordinal: usize, settings: &WgpuSettings) -> Result<Self> {
        let adapters = adapter::found()?;
        let adapter = adapters.get(ordinal).ok_or_else(|| {
            Error::unavailable(NAME, format!("there is no adapter {ordinal}: wgpu found {}", adapters.len()))
        })?;
        adapter::open(adapter, &settings.with_environment()).map(Self)
    }

    /// Never a driver that stops loops, whatever the environment says.
    pub(crate) fn acquire_sound() -> Result<Self> {
        adapter::open_first(&adapter::found()?, &WgpuSettings::default()).map(Self)
    }

    /// Never a driver for the CPU, which it does not even open.
    #[cfg(feature = "cpu")]
    pub(crate) fn acquire_gpu() -> Result<Self> {
        let mut adapters = adapter::found()?;
        adapters.retain(|adapter| adapter.get_info().device_type != wgpu::DeviceType::Cpu);
        adapter::open_first(&adapters, &WgpuSettings::default()).map(Self)
    }
}

crate::forward_backend!([] WgpuBackend, this => &this.0);

/// The device behind the backend, so that a test can hand it code that we would never generate.
pub fn wgpu_device(backend: &WgpuBackend) -> &impl Queue {
    backend.0.queue::<WgpuDevice>()
}

/// A backend on the same device, by which a test acts out another: one of this API, whose subgroups may be wider
/// than `most_lanes`, and which aborts without a word what `is_aborted` says.
pub fn imitate(
    backend: &WgpuBackend,
    api: wgpu::Backend,
    most_lanes: Option<u32>,
    is_aborted: fn(Encoded) -> bool,
) -> Result<WgpuBackend> {
    let mut device = WgpuDevice::new(backend.0.queue::<WgpuDevice>().gpu.clone(), &WgpuSettings::default())?;
    (device.proof, device.target.most_lanes) = (proof::Proof::new(&device.gpu.device, api), most_lanes);
    device.proof.is_aborted = is_aborted;
    Ok(WgpuBackend(Runtime::on(device)))
}

/// A backend on the same device, by which a test acts out other floats: it runs what `edit` makes of each probe.
pub fn imitate_floats(
    backend: &WgpuBackend,
    edit: impl Fn(&str) -> String + Send + Sync + 'static,
) -> Result<WgpuBackend> {
    let mut device = WgpuDevice::new(backend.0.queue::<WgpuDevice>().gpu.clone(), &WgpuSettings::default())?;
    device.probes.edit = Box::new(edit);
    Ok(WgpuBackend(Runtime::on(device)))
}
