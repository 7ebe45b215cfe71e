//! The part of the backend's API that takes wgpu's own types.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use super::basics::USAGE;
use super::device::WgpuDevice;
use super::faults::Gpu;
use super::{WgpuBackend, WgpuSettings, adapter};
use crate::{Buffer, Error, Result};

/// With the feature `wgpu-31`.
impl WgpuBackend {
    /// Every adapter here, in the order in which [`acquire`](Self::acquire) tries them.
    pub fn adapters() -> Vec<wgpu::Adapter> {
        adapter::adapters()
    }

    /// Opens a device of its own on this adapter.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if it can't be opened, or stops long loops.
    pub fn from_adapter(adapter: &wgpu::Adapter, settings: &WgpuSettings) -> Result<Self> {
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
    pub fn from_device(device: wgpu::Device, queue: wgpu::Queue, settings: &WgpuSettings) -> Result<Self> {
        adapter::adopt(Gpu::new(device, queue), &settings.with_environment()).map(Self)
    }

    /// The device that it works on.
    pub fn device(&self) -> &wgpu::Device {
        &self.0.queue::<WgpuDevice>().gpu.device
    }

    /// The queue to which it submits.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.0.queue::<WgpuDevice>().gpu.queue
    }

    /// A resident buffer that is your own, with no copy. It was made on [`device`](Self::device).
    ///
    /// # Errors
    /// Unless it allows `STORAGE`, `COPY_SRC` and `COPY_DST`, and is a multiple of 4 bytes within the limit.
    pub fn import(&self, buffer: &wgpu::Buffer) -> Result<Buffer> {
        let (size, usage) = (buffer.size(), buffer.usage());
        if !usage.contains(USAGE) || !size.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
            let message = format!(
                "an imported buffer needs {USAGE:?} and a multiple of 4 bytes, but this has {usage:?} and {size}"
            );
            return Err(Error::Setting { message });
        }
        // Only a use shows whether it is this device's.
        self.0.queue::<WgpuDevice>().gpu.guard("trying the buffer", || {
            let mut encoder = self.device().create_command_encoder(&Default::default());
            encoder.clear_buffer(buffer, 0, Some(0));
            Ok(encoder.finish())
        })?;
        let identity = BuildHasherDefault::<DefaultHasher>::default().hash_one(buffer);
        self.0.import::<WgpuDevice>(buffer.clone(), usize::try_from(size).unwrap_or(usize::MAX), identity)
    }
}
