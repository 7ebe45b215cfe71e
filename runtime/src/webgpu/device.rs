//! An open device, and what the backend keeps on it.

use std::sync::{Arc, Mutex};

use twinlane_codegen_wgsl::{Coherence, Dialect, Wgsl};
use wgpu::Features;

use super::basics::MOST_LANES;
use super::faults::Faults;
use super::proof::Proof;
use super::readback::Stopwatch;
use super::recording::Placeholders;
use super::settings::WgpuSettings;
use super::staging::Staging;
use crate::Error;

pub struct WgpuDevice {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub placeholders: Placeholders,
    pub target: Wgsl,
    pub proof: Proof,
    pub faults: Arc<Faults>,
    /// Idle staging that has room for a receipt alone.
    pub receipts: Mutex<Vec<Staging>>,
    pub stopwatches: Mutex<Vec<Stopwatch>>,
    /// Held from the first upload to the submission, since any submission sets uploads going.
    pub turn: Mutex<()>,
}

impl WgpuDevice {
    pub fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        faults: Arc<Faults>,
        settings: &WgpuSettings,
    ) -> Result<Self, Error> {
        let has_int64 = settings.native_int64 && device.features().contains(Features::SHADER_INT64);
        let info = device.adapter_info();
        let coherence = if info.backend == wgpu::Backend::Metal {
            // Its buffers are coherent within a threadgroup as they are.
            Coherence::Given
        } else if device.features().contains(Features::MEMORY_DECORATION_COHERENT) {
            Coherence::Attribute
        } else {
            Coherence::Atomics
        };
        let dialect = if has_int64 { Dialect::Naga } else { Dialect::NagaWithoutInt64 };
        // Each launch holds its subgroups against this, if the adapter's bound leaves them in doubt.
        let most_lanes = (info.subgroup_max_size > MOST_LANES).then_some(MOST_LANES);
        let set_up = || Ok((Placeholders::new(&device), Proof::new(&device, info.backend)));
        let (placeholders, proof) = faults.guard(&device, "setting up", set_up)?;
        Ok(Self {
            placeholders,
            target: Wgsl { dialect, coherence, most_lanes, is_all_writable: false },
            proof,
            receipts: Mutex::default(),
            stopwatches: Mutex::default(),
            turn: Mutex::default(),
            device,
            queue,
            faults,
        })
    }

    pub fn staging(&self, bytes: u64) -> Result<Staging, Error> {
        Staging::new(&self.device, &self.faults, self.proof.has_receipts(), bytes)
    }

    pub fn guard<T>(&self, doing: &str, calls: impl FnOnce() -> Result<T, String>) -> Result<T, Error> {
        self.faults.guard(&self.device, doing, calls)
    }
}
