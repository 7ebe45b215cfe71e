//! A workload that stays on the device, and timed launches over it.

use twinlane::WgpuBackend;
use twinlane::wgpu::{self, BindGroup, Buffer, BufferUsages, CommandEncoder, ComputePipeline};
use twinlane_lower::FloatFacts;
use twinlane_runtime::internal::ShaderSettings;

use crate::devices::plain_pipeline;
use crate::error::Result;
use crate::kernels::{STALE, Workload};

/// A shader with one entry point, which has a workload's buffers in order and then perhaps a uniform.
pub struct Shader {
    pipeline: ComputePipeline,
    layout: wgpu::BindGroupLayout,
}

impl Shader {
    /// `facts` are the overrides to set.
    pub fn new(
        backend: &WgpuBackend,
        text: &str,
        writable: &[bool],
        settings: ShaderSettings,
        facts: FloatFacts,
    ) -> Self {
        let device = backend.device();
        let storage =
            writable.iter().map(|is_writable| wgpu::BufferBindingType::Storage { read_only: !is_writable });
        let entries: Vec<_> = (storage.chain([wgpu::BufferBindingType::Uniform]).zip(0..))
            .map(|(ty, binding)| wgpu::BindGroupLayoutEntry {
                binding,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
                count: None,
            })
            .collect();
        let layout = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let source =
            wgpu::ShaderModuleDescriptor { label: None, source: wgpu::ShaderSource::Wgsl(text.into()) };
        // SAFETY: the text is ours or a baseline. A workload keeps every index of both in bounds and every
        // divisor above zero, and their loops end.
        let module = unsafe { device.create_shader_module_trusted(source, settings.checks) };
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: Some(&device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                bind_group_layouts: &[Some(&layout)],
                ..Default::default()
            })),
            module: &module,
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &Vec::from_iter(facts.names().map(|name| (name, 1.0))),
                zero_initialize_workgroup_memory: settings.zeroes_shared,
            },
            cache: None,
        });
        Self { pipeline, layout }
    }
}

/// A launch with all that it needs.
#[derive(Clone)]
pub struct Side {
    pipeline: ComputePipeline,
    bindings: BindGroup,
    grid: [u32; 3],
    /// The buffers to zero first, which is timed too.
    pub zeroed: Vec<usize>,
}

pub struct Rig<'a> {
    backend: &'a WgpuBackend,
    /// What the kernels work on.
    buffers: Vec<Buffer>,
    /// For each that they can write, what it starts as.
    initial: Vec<Option<Buffer>>,
    stamps: wgpu::QuerySet,
    /// It does nothing, and keeps a pass from being empty: Metal gives such a pass no timestamp.
    idle: ComputePipeline,
    resolved: Buffer,
}

fn upload(backend: &WgpuBackend, bytes: &[u8], usage: BufferUsages) -> Buffer {
    let buffer = allocate(backend, bytes.len() as u64, usage | BufferUsages::COPY_SRC);
    backend.queue().write_buffer(&buffer, 0, bytes);
    buffer
}

fn allocate(backend: &WgpuBackend, size: u64, usage: BufferUsages) -> Buffer {
    let usage = usage | BufferUsages::COPY_DST;
    backend.device().create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size,
        usage,
        mapped_at_creation: false,
    })
}

impl<'a> Rig<'a> {
    pub fn new(backend: &'a WgpuBackend, workload: &Workload, writable: &[bool], outputs: &[usize]) -> Self {
        let resident = |words: &Vec<u32>| upload(backend, bytemuck::cast_slice(words), BufferUsages::STORAGE);
        let initial = workload.buffers.iter().enumerate().map(|(buffer, words)| {
            let stale = outputs.contains(&buffer).then(|| vec![STALE; words.len()]);
            writable[buffer].then(|| resident(stale.as_ref().unwrap_or(words)))
        });
        let stamps = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Self {
            buffers: workload.buffers.iter().map(resident).collect(),
            initial: initial.collect(),
            stamps: backend.device().create_query_set(&stamps),
            idle: plain_pipeline(backend.device(), "@compute @workgroup_size(1) fn idle() {}"),
            resolved: allocate(backend, 16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            backend,
        }
    }

    pub fn side(&self, shader: &Shader, arguments: &[u8], grid: [u32; 3], zeroed: Vec<usize>) -> Side {
        let mut padded = arguments.to_vec();
        padded.resize(arguments.len().max(1).next_multiple_of(16), 0);
        let uniform = upload(self.backend, &padded, BufferUsages::UNIFORM);
        let entries: Vec<_> = (self.buffers.iter().chain([&uniform]).zip(0..))
            .map(|(buffer, binding)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let descriptor = wgpu::BindGroupDescriptor { label: None, layout: &shader.layout, entries: &entries };
        let bindings = self.backend.device().create_bind_group(&descriptor);
        Side { pipeline: shader.pipeline.clone(), bindings, grid, zeroed }
    }

    /// Restores the data and launches. Gives the microseconds between timestamps around zeroing and launch.
    pub fn run(&self, side: &Side) -> Result<f64> {
        let mut encoder = self.backend.device().create_command_encoder(&Default::default());
        for (initial, buffer) in self.initial.iter().zip(&self.buffers) {
            if let Some(initial) = initial {
                encoder.copy_buffer_to_buffer(initial, 0, buffer, 0, None);
            }
        }
        let mut pass = self.pass_that_stamps(&mut encoder, 0);
        pass.set_pipeline(&self.idle);
        pass.dispatch_workgroups(1, 1, 1);
        drop(pass);
        side.zeroed.iter().for_each(|&buffer| encoder.clear_buffer(&self.buffers[buffer], 0, None));
        let mut pass = self.pass_that_stamps(&mut encoder, 1);
        pass.set_pipeline(&side.pipeline);
        pass.set_bind_group(0, &side.bindings, &[]);
        pass.dispatch_workgroups(side.grid[0], side.grid[1], side.grid[2]);
        drop(pass);
        encoder.resolve_query_set(&self.stamps, 0..2, &self.resolved, 0);
        let stamps = self.read(encoder, &self.resolved)?;
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(bytemuck::cast_slice(&stamps));
        Ok(end.saturating_sub(start) as f64 * f64::from(self.backend.queue().get_timestamp_period()) / 1e3)
    }

    /// What a launch leaves in every buffer.
    pub fn results(&self, side: &Side) -> Result<Vec<Vec<u32>>> {
        self.run(side)?;
        let encoder = || self.backend.device().create_command_encoder(&Default::default());
        self.buffers.iter().map(|buffer| self.read(encoder(), buffer)).collect()
    }

    fn pass_that_stamps<'e>(&self, encoder: &'e mut CommandEncoder, stamp: u32) -> wgpu::ComputePass<'e> {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.stamps,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(stamp),
        });
        encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes })
    }

    /// Submits the commands, and reads `buffer` after them.
    fn read(&self, mut encoder: CommandEncoder, buffer: &Buffer) -> Result<Vec<u32>> {
        let staging = allocate(self.backend, buffer.size(), BufferUsages::MAP_READ);
        encoder.copy_buffer_to_buffer(buffer, 0, &staging, 0, None);
        self.backend.queue().submit([encoder.finish()]).ok_or("the queue refused the commands")?;
        // If mapping fails, so does `get_mapped_range`.
        staging.map_async(wgpu::MapMode::Read, .., drop);
        self.backend.device().poll(wgpu::PollType::wait_indefinitely())?;
        let bytes = staging.get_mapped_range(..)?;
        Ok(bytes.chunks(4).map(bytemuck::pod_read_unaligned).collect())
    }
}
