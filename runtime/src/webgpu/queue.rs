//! The executor's commands, in wgpu's terms.

use std::time::Duration;

use twinlane_codegen_wgsl::{Coherence, Dialect, Wgsl};
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, FloatFacts, Options, Probe};
use wgpu::{Buffer, BufferUsages, Features};

use super::basics::{MOST_LANES, NAME, USAGE, buffer, driver};
use super::device::WgpuDevice;
use super::module::Module;
use super::recording::{Recording, WIDEST_ELEMENT};
use super::staging::Staging;
use super::submission::Submission;
use crate::executor::{Batch, Command, Form, Queue};
use crate::{Capabilities, Error, Result};

impl WgpuDevice {
    fn compiling<T>(&self, calls: impl FnOnce() -> Result<T, String>) -> Result<T> {
        self.gpu.guard("compiling the shader", calls).map_err(|error| match error {
            Error::Device { backend, message } => Error::DriverCompile { backend, message },
            other => other,
        })
    }

    /// Makes a module's pipelines, unless it has them.
    fn finish(&self, module: &Module, compiled: &Compiled) -> Result<()> {
        if module.pipelines.get().is_none() {
            let facts = self.facts(compiled.plan().overrides);
            _ = module
                .pipelines
                .set(self.compiling(|| Ok(module.specialise(&self.gpu.device, compiled, facts)))?);
        }
        Ok(())
    }
}

impl Queue for WgpuDevice {
    type Module = Module;
    type Memory = Buffer;
    type Staging = Staging;
    type Recording = Recording;
    type Submission = Submission;

    const IS_WEBGPU: bool = true;
    const COPY_ALIGNMENT: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        let device = &self.gpu.device;
        let (info, features, limits) = (device.adapter_info(), device.features(), device.limits());
        // Metal counts the buffer of arguments among the others.
        let all_buffers = limits.max_buffers_and_acceleration_structures_per_shader_stage;
        Capabilities {
            driver: driver(&info),
            device: info.name,
            f16: features.contains(Features::SHADER_F16),
            emulated_f16: true,
            // Exact `f64` operations work on the bits, as 64-bit integers.
            f64: features.contains(Features::SHADER_F64) && self.target.dialect == Dialect::Naga,
            subgroups: features.contains(Features::SUBGROUP) && info.subgroup_min_size <= MOST_LANES,
            int64_atomics: features.contains(Features::SHADER_INT64_ATOMIC_ALL_OPS)
                && self.target.dialect == Dialect::Naga,
            max_workgroup_size: [
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ],
            max_workgroup_invocations: limits.max_compute_invocations_per_workgroup,
            max_shared_bytes: limits.max_compute_workgroup_storage_size.into(),
            max_buffers: limits.max_storage_buffers_per_shader_stage.min(all_buffers.saturating_sub(1)),
            max_binding: limits.max_bindings_per_bind_group.saturating_sub(1),
            // Rounded down, so that padding never takes a buffer past it.
            max_buffer_bytes: limits.max_storage_buffer_binding_size.min(limits.max_buffer_size)
                & !(WIDEST_ELEMENT - 1),
        }
    }

    fn generate(&self, program: &Verified, options: &Options, form: Form) -> Result<Compiled, CompileError> {
        // For the device's own subgroups, the target makes a line of the workgroup.
        let invocations: u32 = program.signature.workgroup_size.iter().product();
        let longest_line = || self.gpu.device.limits().max_compute_workgroup_size_x;
        let row_lanes = self.target.row_lanes.filter(|_| invocations <= longest_line());
        let widens_reads = self.target.widens_reads && form == Form::Plain;
        let target = Wgsl { is_all_writable: form == Form::Writable, row_lanes, widens_reads, ..self.target };
        let mut options = options.clone();
        options.device_subgroup_size = self.subgroup_size.filter(|&size| {
            program.signature.subgroup_size == Some(size)
                && invocations.is_multiple_of(size)
                && invocations <= longest_line()
        });
        options.cooperative_matrices = self.gpu.matrices.filter(|_| invocations <= longest_line());
        let mut compiled = twinlane_lower::compile(program, &target, &options)?;
        // Matrices bring in Vulkan's memory model, which forbids the attribute.
        if compiled.plan().features.cooperative_matrices && compiled.plan().features.coherent {
            compiled = twinlane_lower::compile(
                program,
                &Wgsl { coherence: Coherence::Atomics, ..target },
                &options,
            )?;
        }
        if compiled.plan().is_line {
            CompileError::check_limit(
                "invocations in a workgroup that uses `subgroup_id`",
                invocations,
                longest_line(),
            )?;
        }
        Ok(compiled)
    }

    fn load(&self, compiled: &Compiled, form: Form) -> Result<Module> {
        let module = self.compiling(|| Module::new(&self.gpu.device, compiled, form == Form::Writable))?;
        self.start_probes(compiled.plan().overrides);
        if compiled.plan().overrides == FloatFacts::NONE || !self.is_probing() {
            self.finish(&module, compiled)?;
        }
        Ok(module)
    }

    fn is_unpadded(span: &crate::Buffer) -> bool {
        let end = (span.offset() + span.len()) as u64;
        end.next_multiple_of(WIDEST_ELEMENT) > span.memory::<Buffer>().size()
    }

    fn submit_may_wait(&self) -> bool {
        self.is_probing()
    }

    fn float_facts(&self) -> Option<FloatFacts> {
        Some(self.facts(if self.capabilities().f64 { FloatFacts::ALL } else { Probe::F32.facts() }))
    }

    /// wgpu zeroes every buffer.
    fn allocate(&self, bytes: usize, _zeroed: bool) -> Result<Buffer> {
        let usage = USAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        let size = (bytes as u64).next_multiple_of(WIDEST_ELEMENT);
        self.gpu.guard("allocating a buffer", || Ok(buffer(&self.gpu.device, size, usage)))
    }

    fn allocate_staging(&self, bytes: usize) -> Result<Staging> {
        Staging::new(&self.gpu, &self.proof, bytes as u64)
    }

    fn record(&self, recording: &mut Recording, commands: &[Command], _is_kept: bool) -> Result<u64> {
        let bind = || Ok(recording.set(&self.gpu.device, &self.placeholders, commands));
        self.gpu.guard("binding the buffers", bind)
    }

    fn submit(&self, batch: Batch<'_, Recording, Staging>) -> Result<Submission> {
        for (command, _) in batch.recordings.iter().flat_map(|recording| &recording.commands) {
            if let Command::Launch(launch) = command {
                self.finish(launch.module(), &launch.code.compiled)?;
            }
        }
        self.submit_batch(batch)
    }

    fn is_done(&self, submission: &mut Submission) -> bool {
        submission.is_done(&self.gpu)
    }

    fn wait(&self, submission: &mut Submission) -> Result<Option<Duration>> {
        submission.wait(self)
    }

    fn read_staging(&self, staging: &mut Staging, visit: &mut dyn FnMut(&[u8])) -> Result<()> {
        staging.read(&self.gpu, visit)
    }
}
