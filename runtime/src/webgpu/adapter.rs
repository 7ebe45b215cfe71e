//! Chooses an adapter, and opens it with all that it has.

use wgpu::{Adapter, AdapterInfo, DeviceType, Features};

use super::basics::{NAME, driver};
use super::device::WgpuDevice;
use super::faults::{Gpu, describe};
use super::matrices;
use super::settings::{ALLOW_STOPPED_LOOPS, WgpuSettings};
use crate::runtime::Runtime;
use crate::{Backend, BackendExt, Buffer, DispatchConfig, Error, Result};

/// Opens the first of these that serves.
pub fn open_first(adapters: &[Adapter], settings: &WgpuSettings) -> Result<Runtime> {
    let mut refusals = Vec::new();
    for adapter in adapters {
        match open(adapter, settings) {
            Ok(backend) => return Ok(backend),
            Err(Error::Unavailable { reason, .. }) => refusals.push(reason),
            Err(other) => refusals.push(other.message()),
        }
    }
    Err(Error::unavailable(NAME, refusals.join("; ")))
}

/// The adapters, of which there is at least one.
pub fn found() -> Result<Vec<Adapter>> {
    let reason = "no Vulkan, Metal or DX12 adapter was found; install a driver for the GPU, or lavapipe";
    Some(adapters()).filter(|all| !all.is_empty()).ok_or_else(|| Error::unavailable(NAME, reason))
}

/// The best comes first.
pub fn adapters() -> Vec<Adapter> {
    // Making an instance panics on a platform for which wgpu has no backend.
    if wgpu::Instance::enabled_backend_features().is_empty() {
        return Vec::new();
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.backends = wgpu::Backends::PRIMARY;
    // Otherwise a debug build would load the driver's validation layers, and every indirect launch would
    // cost a launch more. Only our own kernel writes their grids, and it keeps within the limits. DX12 then
    // leaves `num_workgroups` at zero, so our code takes that from its arguments.
    descriptor.flags = wgpu::InstanceFlags::empty();
    let descriptor = descriptor.with_env();
    let backends = descriptor.backends;
    let mut adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    adapters
}

pub fn title(info: &AdapterInfo) -> String {
    format!("{} ({})", info.name, driver(info))
}

fn refusal(info: &AdapterInfo, reason: &str) -> Error {
    Error::unavailable(NAME, format!("{} {reason}", title(info)))
}

pub fn open(adapter: &Adapter, settings: &WgpuSettings) -> Result<Runtime> {
    let mut wanted = Features::SHADER_F16
        | Features::SHADER_F64
        | Features::SUBGROUP
        | Features::TIMESTAMP_QUERY
        | Features::MEMORY_DECORATION_COHERENT;
    wanted.set(Features::SHADER_INT64 | Features::SHADER_INT64_ATOMIC_ALL_OPS, settings.native_int64);
    let has_matrices = settings.cooperative_matrices && matrices::can_be_enabled(adapter);
    wanted.set(Features::EXPERIMENTAL_COOPERATIVE_MATRIX, has_matrices);
    let descriptor = wgpu::DeviceDescriptor {
        experimental_features: matrices::consent(),
        label: Some("twinlane"),
        required_features: adapter.features() & wanted,
        required_limits: adapter.limits(),
        ..Default::default()
    };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).map_err(|error| {
        refusal(&adapter.get_info(), &format!("could not be opened: {}", describe(&error)))
    })?;
    let mut gpu = Gpu::new(device, queue).watched();
    gpu.matrices = matrices::find(adapter, &gpu.device);
    adopt(gpu, settings)
}

/// Makes a backend of an open device, if it is sound.
pub fn adopt(gpu: Gpu, settings: &WgpuSettings) -> Result<Runtime> {
    let (info, limits) = (gpu.device.adapter_info(), gpu.device.limits());
    // Our code takes these for granted, as WebGPU's defaults do.
    let alignment =
        limits.min_storage_buffer_offset_alignment.max(limits.min_uniform_buffer_offset_alignment);
    if limits.max_compute_workgroups_per_dimension < 65_535 || alignment as usize > Buffer::ALIGNMENT {
        let reason = "allows fewer than 65535 workgroups on an axis, or aligns bindings past 256 bytes";
        return Err(refusal(&info, reason));
    }
    let backend = || WgpuDevice::new(gpu.clone(), settings).map(Runtime::on);
    if info.device_type == DeviceType::Cpu && !settings.allow_stopped_loops {
        // On a backend of its own, so that the user's starts with nothing counted, cached or pooled.
        let stopped = stopped_loop(&backend()?)
            .map_err(|error| refusal(&info, &format!("failed a trial: {}", error.message())))?;
        if let Some(rounds) = stopped {
            let reason = format!(
                "silently stops loops after {rounds} rounds, which gives wrong results; install a newer \
                 driver, or insist with {ALLOW_STOPPED_LOOPS}=1 or `WgpuSettings::allow_stopped_loops`"
            );
            return Err(refusal(&info, &reason));
        }
    }
    backend()
}

/// Runs a long loop, and gives the rounds that ran if they were too few.
fn stopped_loop(backend: &impl Backend) -> Result<Option<u32>> {
    const ROUNDS: u32 = 100_000;
    // The stride comes from memory, so that no optimiser can put the answer in the loop's place.
    const PROBE: &str = "kernel probe(stride: read u32[2], rounds: output u32[1], n: u32) workgroup(1) {
        var done = 0;
        for i in 0..n { done += stride[i & 1]; }
        rounds[0] = done;
    }";
    let config = DispatchConfig::default().with_param("n", ROUNDS);
    let rounds = backend.dispatch_typed(&PROBE.parse()?, &[&[1u32; 2]], &config)?.get::<u32>("rounds")?;
    Ok(rounds.into_iter().find(|&rounds| rounds != ROUNDS))
}
