//! WGSL that wgpu has compiled, and how buffers are bound to it.

use std::sync::OnceLock;

use twinlane_lower::{Compiled, FloatFacts, Plan};
use wgpu::{BindGroupDescriptor, BindGroupEntry, BindGroupLayoutEntry, BindingResource, BufferBindingType};

use super::safeguards::ShaderSettings;

pub struct Module {
    shader: wgpu::ShaderModule,
    layout: wgpu::BindGroupLayout,
    /// Whether `read` buffers too are bound as writable.
    pub is_all_writable: bool,
    /// One for each entry point. They wait for the facts, so may be made as late as the first submission.
    pub pipelines: OnceLock<Vec<wgpu::ComputePipeline>>,
}

impl Module {
    /// Gives the compiler's message if it refuses the text. Other faults go to the error scopes.
    pub fn new(device: &wgpu::Device, compiled: &Compiled, is_all_writable: bool) -> Result<Self, String> {
        let source = wgpu::ShaderSource::Wgsl(compiled.text().into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: None, source };
        // SAFETY: only our generator makes this text, and unchecked code is `unsafe` to ask for.
        // - Each index is proved to be in bounds, or is compared with a length. The index is one value,
        //   never loaded again, and nothing is assumed of what memory holds, so a race can't get it past.
        // - Lengths are those of the bound spans, in a uniform buffer that no user's kernel can write. A
        //   binding is whole words, so it holds the word of each packed element, and an empty one has length 0.
        // - Proofs rest on the plan's rule for grids, which the executor tests, and `control.lane` keeps.
        // - No divisor is 0, or -1 under the least integer.
        // - The bound on loops stays on wherever one might not end.
        let shader = unsafe {
            device.create_shader_module_trusted(descriptor, ShaderSettings::of(compiled.plan(), 0).checks)
        };
        let info = pollster::block_on(shader.get_compilation_info());
        if let Some(error) =
            info.messages.iter().find(|it| it.message_type == wgpu::CompilationMessageType::Error)
        {
            return Err(error.message.trim().into());
        }

        // A layout derived from the shader would leave out the buffers that it never uses.
        let entries: Vec<_> = bindings(compiled.plan(), is_all_writable).map(layout_entry).collect();
        let layout = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        Ok(Self { shader, layout, is_all_writable, pipelines: OnceLock::new() })
    }

    /// `facts` are those of the text's overrides that hold.
    pub fn specialise(
        &self,
        device: &wgpu::Device,
        compiled: &Compiled,
        facts: FloatFacts,
    ) -> Vec<wgpu::ComputePipeline> {
        let constants = &Vec::from_iter(facts.names().map(|name| (name, 1.0)));
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&self.layout)],
            ..Default::default()
        });
        let pipeline = |(entry, name)| {
            let zero_initialize_workgroup_memory = ShaderSettings::of(compiled.plan(), entry).zeroes_shared;
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(name),
                layout: Some(&pipeline_layout),
                module: &self.shader,
                entry_point: Some(name),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants,
                    zero_initialize_workgroup_memory,
                },
                cache: None,
            })
        };
        compiled.entry_points().enumerate().map(pipeline).collect()
    }

    pub fn bind<'a>(
        &self,
        device: &wgpu::Device,
        plan: &Plan,
        buffers: impl Iterator<Item = wgpu::BufferBinding<'a>>,
    ) -> wgpu::BindGroup {
        let entry = |((binding, _), it)| BindGroupEntry { binding, resource: BindingResource::Buffer(it) };
        let entries = &Vec::from_iter(bindings(plan, self.is_all_writable).zip(buffers).map(entry));
        device.create_bind_group(&BindGroupDescriptor { label: None, layout: &self.layout, entries })
    }
}

/// In the order of a launch's buffers.
fn bindings(plan: &Plan, is_all_writable: bool) -> impl Iterator<Item = (u32, BufferBindingType)> {
    let storage = |binding, read_only| (binding, BufferBindingType::Storage { read_only });
    let buffers = plan.program.signature.buffers.iter();
    (buffers.map(move |buffer| storage(buffer.binding, !is_all_writable && !buffer.access.is_writable())))
        .chain(plan.status.as_ref().map(|status| storage(status.binding, false)))
        .chain(plan.has_block().then_some((plan.arguments_binding, BufferBindingType::Uniform)))
}

fn layout_entry((binding, ty): (u32, BufferBindingType)) -> BindGroupLayoutEntry {
    let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}
