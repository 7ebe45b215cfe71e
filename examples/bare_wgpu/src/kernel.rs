//! Runs WGSL on wgpu, as its manifest says.

use wgpu::{BufferBindingType, BufferUsages, Features};

use super::log::Printed;
use super::manifest::{Command, Dispatch, Manifest, Result, list, number, text};

/// A compiled kernel, on a device of its own.
pub struct Kernel {
    manifest: Manifest,
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// The buffers, then the status and the arguments if there are any.
    bindings: Vec<u32>,
    layout: wgpu::BindGroupLayout,
    pipelines: Vec<wgpu::ComputePipeline>,
    /// The overrides that its probes have set.
    pub facts: Vec<String>,
}

impl Kernel {
    /// The only kernel of a text.
    pub fn load(adapter: &wgpu::Adapter, wgsl: &str, manifest: &str) -> Result<Self> {
        Self::load_with(adapter, wgsl, manifest, is_coherent(adapter))
    }

    /// The kernel that has this name.
    pub fn load_named(adapter: &wgpu::Adapter, wgsl: &str, manifest: &str, name: &str) -> Result<Self> {
        Self::new(adapter, wgsl, Manifest::parse_kernel(manifest, "wgsl", Some(name))?, is_coherent(adapter))
    }

    /// `is_coherent` says that the device needs no `@coherent`.
    pub fn load_with(adapter: &wgpu::Adapter, wgsl: &str, manifest: &str, is_coherent: bool) -> Result<Self> {
        Self::new(adapter, wgsl, Manifest::parse(manifest, "wgsl")?, is_coherent)
    }

    fn new(adapter: &wgpu::Adapter, wgsl: &str, manifest: Manifest, is_coherent: bool) -> Result<Self> {
        let wgsl = manifest.check_text(wgsl)?;
        let wgsl = if is_coherent { &wgsl.replace("@coherent", "") } else { wgsl };
        let (device, queue) = request_device(adapter, &manifest, is_coherent)?;

        // A layout derived from the shader would leave out the buffers that it never uses.
        let storage = |slot, read_only| (slot, BufferBindingType::Storage { read_only });
        let buffers = list(&manifest.0["buffers"]).iter().map(|it| storage(it, it["access"] == "read"));
        let hidden =
            [storage(&manifest.0["status"], false), (&manifest.0["arguments"], BufferBindingType::Uniform)];
        let mut entries = Vec::new();
        for (slot, ty) in buffers.chain(hidden).filter(|(slot, _)| !slot.is_null()) {
            entries.push(wgpu::BindGroupLayoutEntry {
                binding: number(&slot["binding"])?.try_into()?,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty: wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None },
                count: None,
            });
        }
        let layout = device
            .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let pipeline_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            bind_group_layouts: &[Some(&layout)],
            ..Default::default()
        });

        let bindings = entries.iter().map(|entry| entry.binding).collect();
        let mut kernel =
            Self { manifest, device, queue, bindings, layout, pipelines: Vec::new(), facts: Vec::new() };
        for probe in list(&kernel.manifest.0["probes"]) {
            let common = kernel.run_probe(probe).unwrap_or(0);
            let overrides = probe["overrides"].as_object().into_iter().flatten();
            let holding =
                overrides.filter(|(_, bits)| bits.as_u64().is_some_and(|bits| common & bits == bits));
            kernel.facts.extend(holding.map(|(name, _)| name.clone()));
        }

        let constants = &Vec::from_iter(kernel.facts.iter().map(|name| (name.as_str(), 1.0)));
        let module = shader(&kernel.device, wgsl);
        for entry_point in list(&kernel.manifest.0["entry_points"]) {
            kernel.pipelines.push(kernel.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: None,
                layout: Some(&pipeline_layout),
                module: &module,
                entry_point: Some(text(&entry_point["name"])?),
                compilation_options: wgpu::PipelineCompilationOptions { constants, ..Default::default() },
                cache: None,
            }));
        }
        Ok(kernel)
    }

    /// Gives the bits that all its words have. Without this step, exact floats are as right, and slower.
    fn run_probe(&self, probe: &serde_json::Value) -> Result<u64> {
        let faults = self.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &shader(&self.device, text(&probe["wgsl"])?),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        pollster::block_on(faults.pop()).map_or(Ok(()), Err)?;
        let words =
            self.buffer(number(&probe["bytes"])?, BufferUsages::STORAGE | BufferUsages::COPY_SRC, &[]);
        let bound = [words, self.buffer(16, BufferUsages::UNIFORM, &[])];
        let group = self.bind(&pipeline.get_bind_group_layout(0), &[0, 1], &bound);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        launch(&mut encoder, &pipeline, &group, [number(&probe["workgroups"])?.try_into()?, 1, 1]);
        self.queue.submit([encoder.finish()]);
        let bytes = self.read(&bound[0])?;
        Ok(bytes.as_chunks().0.iter().fold(u32::MAX, |all, &word| all & u32::from_le_bytes(word)).into())
    }

    /// Gives the `read_write` and `output` buffers. All is little-endian bytes, in declaration order.
    /// What the kernel prints goes to standard error.
    pub fn run(&self, inputs: &[&[u8]], params: &[&[u8]], grid: Option<[u32; 3]>) -> Result<Vec<Vec<u8>>> {
        self.run_with(inputs, params, grid, |Printed { lines, dropped }| {
            lines.iter().for_each(|(_, line)| eprintln!("{line}"));
            if dropped > 0 {
                eprintln!("note: {dropped} more lines were printed, and dropped");
            }
        })
    }

    /// `print` gets the lines, also when an assertion has failed.
    pub fn run_with(
        &self,
        inputs: &[&[u8]],
        params: &[&[u8]],
        grid: Option<[u32; 3]>,
        print: impl FnOnce(Printed),
    ) -> Result<Vec<Vec<u8>>> {
        let Dispatch { buffers, arguments, commands } = self.manifest.dispatch(inputs, params, grid)?;
        let storage = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
        let mut bound: Vec<_> = (buffers.iter())
            .map(|buffer| self.buffer(buffer.padded_bytes, storage, buffer.input.unwrap_or_default()))
            .collect();
        let status = &self.manifest.0["status"];
        if !status.is_null() {
            bound.push(self.buffer(number(&status["bytes"])?, storage, &[]));
        }
        if !arguments.is_empty() {
            bound.push(self.buffer(arguments.len(), BufferUsages::UNIFORM, &arguments));
        }
        // On Metal, wgpu loses the device if one submission has too many passes.
        commands.chunks(256).for_each(|commands| self.submit(commands, &bound));

        if !status.is_null() {
            let bytes = self.read(&bound[buffers.len()])?;
            print(self.manifest.printed(&bytes)?);
            self.manifest.check_status(&bytes)?;
        }
        let results = buffers.iter().zip(&bound).filter(|(buffer, _)| buffer.is_result);
        results.map(|(buffer, memory)| Ok(self.read(memory)?[..buffer.bytes].to_vec())).collect()
    }

    fn bind(
        &self,
        layout: &wgpu::BindGroupLayout,
        bindings: &[u32],
        bound: &[wgpu::Buffer],
    ) -> wgpu::BindGroup {
        let entries: Vec<_> = (bindings.iter().zip(bound))
            .map(|(&binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        self.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
    }

    fn submit(&self, commands: &[Command], bound: &[wgpu::Buffer]) {
        let group = self.bind(&self.layout, &self.bindings, bound);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        for command in commands {
            match *command {
                Command::Zero(buffer) => encoder.clear_buffer(&bound[buffer], 0, None),
                Command::Copy { from, to } => {
                    encoder.copy_buffer_to_buffer(&bound[from], 0, &bound[to], 0, None)
                }
                Command::Launch { entry_point, workgroups, .. } => {
                    launch(&mut encoder, &self.pipelines[entry_point], &group, workgroups)
                }
            }
        }
        self.queue.submit([encoder.finish()]);
    }

    /// What `contents` does not cover holds zeros.
    fn buffer(&self, size: usize, usage: BufferUsages, contents: &[u8]) -> wgpu::Buffer {
        let (size, usage) = (size as u64, usage | BufferUsages::COPY_DST);
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer = self.device.create_buffer(&descriptor);
        let mut words = contents.to_vec();
        words.resize(contents.len().next_multiple_of(4), 0);
        self.queue.write_buffer(&buffer, 0, &words);
        buffer
    }

    fn read(&self, buffer: &wgpu::Buffer) -> Result<Vec<u8>> {
        let copy = self.buffer(buffer.size().try_into()?, BufferUsages::MAP_READ, &[]);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
        self.queue.submit([encoder.finish()]);
        // If the mapping fails, so does asking for its range.
        copy.map_async(wgpu::MapMode::Read, .., |_| {});
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        Ok(copy.get_mapped_range(..)?.to_vec())
    }
}

fn shader(device: &wgpu::Device, wgsl: &str) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

fn launch(
    encoder: &mut wgpu::CommandEncoder,
    pipeline: &wgpu::ComputePipeline,
    group: &wgpu::BindGroup,
    [x, y, z]: [u32; 3],
) {
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(pipeline);
    pass.set_bind_group(0, group, &[]);
    pass.dispatch_workgroups(x, y, z);
}

/// Metal's buffers are coherent as they are, and before 3.2 it has no attribute for that.
fn is_coherent(adapter: &wgpu::Adapter) -> bool {
    adapter.get_info().backend == wgpu::Backend::Metal
}

/// Asks for the features that the manifest lists and no others, and for the adapter's own limits.
fn request_device(
    adapter: &wgpu::Adapter,
    manifest: &Manifest,
    is_coherent: bool,
) -> Result<(wgpu::Device, wgpu::Queue)> {
    let (needs, limits) = (&manifest.0["needs"], adapter.limits());
    let wgpu::AdapterInfo { subgroup_min_size: least, subgroup_max_size: most, .. } = adapter.get_info();
    let only_size = (least == most).then(|| format!("subgroup-size-{least}"));
    let mut required_features = Features::empty();
    for feature in list(&needs["features"]) {
        required_features |= match text(feature)? {
            "memory-decoration-coherent" if is_coherent => continue,
            "memory-decoration-coherent" => Features::MEMORY_DECORATION_COHERENT,
            "shader-f16" => Features::SHADER_F16,
            "shader-f64" => Features::SHADER_F64,
            "shader-int64" => Features::SHADER_INT64,
            "shader-int64-atomic-all-ops" => Features::SHADER_INT64_ATOMIC_ALL_OPS,
            "subgroups" => Features::SUBGROUP,
            size if Some(size) == only_size.as_deref() => continue,
            other => return Err(format!("the feature {other} is unknown, or the adapter lacks it").into()),
        };
    }
    // The adapter's size is only a bound, so this also refuses a device that would have chosen fewer lanes.
    if needs["max_subgroup_size"].as_u64().is_some_and(|served| served < most.into()) {
        return Err("the adapter's subgroups may be too large for the kernel".into());
    }
    for (name, least) in needs["limits"].as_object().into_iter().flatten() {
        let available: u64 = match name.as_str() {
            "maxComputeWorkgroupSizeX" => limits.max_compute_workgroup_size_x.into(),
            "maxComputeWorkgroupSizeY" => limits.max_compute_workgroup_size_y.into(),
            "maxComputeWorkgroupSizeZ" => limits.max_compute_workgroup_size_z.into(),
            "maxComputeInvocationsPerWorkgroup" => limits.max_compute_invocations_per_workgroup.into(),
            "maxComputeWorkgroupStorageSize" => limits.max_compute_workgroup_storage_size.into(),
            "maxStorageBuffersPerShaderStage" => limits.max_storage_buffers_per_shader_stage.into(),
            "maxBindingsPerBindGroup" => limits.max_bindings_per_bind_group.into(),
            "maxUniformBufferBindingSize" => limits.max_uniform_buffer_binding_size,
            other => return Err(format!("unknown limit {other}").into()),
        };
        if number(least)? as u64 > available {
            return Err(
                format!("the kernel needs a {name} of {least}, and the adapter has {available}").into()
            );
        }
    }
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: limits, ..Default::default() };
    Ok(pollster::block_on(adapter.request_device(&descriptor))?)
}
