//! An open device, and what the backend keeps on it.

use std::sync::Mutex;

use twinlane_codegen_wgsl::{Coherence, Dialect, Wgsl};
use wgpu::Features;

use super::basics::MOST_LANES;
use super::faults::Gpu;
use super::probes::Probes;
use super::proof::Proof;
use super::readback::Stopwatch;
use super::recording::Placeholders;
use super::settings::WgpuSettings;
use super::staging::Staging;
use super::subgroups;
use crate::Result;

pub struct WgpuDevice {
    pub gpu: Gpu,
    pub placeholders: Placeholders,
    pub target: Wgsl,
    /// The size of all subgroups, if they can serve `subgroup(N)`.
    pub subgroup_size: Option<u32>,
    pub proof: Proof,
    pub probes: Probes,
    /// Idle staging that has room for a receipt alone.
    pub receipts: Mutex<Vec<Staging>>,
    pub stopwatches: Mutex<Vec<Stopwatch>>,
    /// Held from the first upload to the submission, since any submission sets uploads going.
    pub turn: Mutex<()>,
}

impl WgpuDevice {
    pub fn new(gpu: Gpu, settings: &WgpuSettings) -> Result<Self> {
        let device = &gpu.device;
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
        let set_up = || Ok((Placeholders::new(device), Proof::new(device, info.backend)));
        let (placeholders, proof) = gpu.guard("setting up", set_up)?;
        let uniform_bytes =
            device.limits().max_uniform_buffer_binding_size.min(Wgsl::UNIFORM_BYTES.into()) as u32;
        let is_lavapipe = info.name.contains("llvmpipe");
        // lavapipe goes wrong past 80, and our checks and library add a few.
        let most_nesting = is_lavapipe.then_some(72);
        let subgroup_size = subgroups::fixed_size(device);
        let row_lanes = subgroup_size.filter(|_| is_lavapipe);
        let widens_reads = is_lavapipe && has_int64;
        let target = Wgsl {
            dialect,
            coherence,
            most_lanes,
            row_lanes,
            widens_reads,
            most_nesting,
            compiles_slowly: is_lavapipe,
            is_all_writable: false,
            uniform_bytes,
        };
        let (receipts, stopwatches, turn) = Default::default();
        let probes = Probes::new(settings.allowed_facts);
        Ok(Self { gpu, placeholders, target, subgroup_size, proof, probes, receipts, stopwatches, turn })
    }
}
