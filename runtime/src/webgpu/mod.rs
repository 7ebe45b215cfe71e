//! The backend for Vulkan, Metal and DX12, through wgpu.

mod adapter;
mod device;
mod faults;
#[allow(unsafe_code)]
mod module;
mod readback;
mod recording;
mod settings;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::executor::{Device, Executor};
use crate::{Backend, Buffer, Error};
use device::{USAGE, WgpuDevice};
pub use settings::ShaderSettings;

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

    /// Every adapter here, in the order in which [`acquire`](Self::acquire) tries them.
    pub fn adapters() -> Vec<wgpu::Adapter> {
        adapter::adapters()
    }

    /// Opens a device of its own on this adapter.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if it can't be opened, or stops long loops.
    pub fn from_adapter(adapter: &wgpu::Adapter, settings: &WgpuSettings) -> Result<Self, Error> {
        adapter::open(adapter, &settings.with_environment()).map(Self)
    }

    /// Works on your device and its queue, within the features and limits that you opened it with. Its
    /// callbacks for faults stay yours.
    ///
    /// Repeats that may settle and grids from the device are faster if its instance was made without
    /// `InstanceFlags::VALIDATION_INDIRECT_CALL`.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if it has no compute limits to speak of, or stops long loops.
    pub fn from_device(
        device: wgpu::Device,
        queue: wgpu::Queue,
        settings: &WgpuSettings,
    ) -> Result<Self, Error> {
        adapter::adopt(device, queue, Default::default(), &settings.with_environment()).map(Self)
    }

    /// The device that it works on.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.device().device
    }

    /// The queue to which it submits.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.device().queue
    }

    /// A resident buffer that is your own, with no copy. It was made on [`device`](Self::device).
    ///
    /// # Errors
    /// Unless it allows `STORAGE`, `COPY_SRC` and `COPY_DST`, and is a multiple of 4 bytes within the limit.
    pub fn import(&self, buffer: &wgpu::Buffer) -> Result<Buffer, Error> {
        let (size, usage) = (buffer.size(), buffer.usage());
        if !usage.contains(USAGE) || !size.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
            let message = format!(
                "an imported buffer needs {USAGE:?} and a multiple of 4 bytes, but this has {usage:?} and {size}"
            );
            return Err(Error::Setting { message });
        }
        self.0.device().check_buffer(buffer)?;
        let identity = BuildHasherDefault::<DefaultHasher>::default().hash_one(buffer);
        self.0.import(buffer.clone(), usize::try_from(size).unwrap_or(usize::MAX), identity)
    }

    /// Never a driver that stops loops, whatever the environment says.
    pub(crate) fn acquire_sound() -> Result<Self, Error> {
        adapter::open_best(&WgpuSettings::default()).map(Self)
    }
}

impl Backend for WgpuBackend {
    crate::backend_methods!(0);
}

/// The device behind the backend, so that a test can hand it code that we would never generate.
pub fn wgpu_device(backend: &WgpuBackend) -> &impl Device {
    backend.0.device()
}
