//! The executor's commands, in wgpu's terms.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use twinlane_codegen_wgsl::{Coherence, Dialect};
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};
use wgpu::{Buffer, BufferUsages, Features};

use super::faults::Faults;
use super::module::Module;
use super::proof::Proof;
use super::readback::Stopwatch;
use super::recording::{Placeholders, Recording, SMALLEST_BINDING};
use super::staging::Staging;
use super::submission::Submission;
use super::{NAME, WgpuSettings};
use crate::executor::{Batch, Command, Device};
use crate::{Capabilities, Error};

/// What every buffer must allow.
pub const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// A ballot has 64 bits.
pub const MOST_LANES: u32 = 64;

pub struct WgpuDevice {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub placeholders: Placeholders,
    dialect: Dialect,
    coherence: Coherence,
    /// What each launch holds its subgroups against, if the adapter's bound leaves that in doubt.
    pub most_lanes: Option<u32>,
    pub proof: Proof,
    pub faults: Arc<Faults>,
    /// Idle staging that has room for a receipt alone.
    pub receipts: Mutex<Vec<Staging>>,
    pub stopwatches: Mutex<Vec<Stopwatch>>,
    /// Held from the first upload to the submission, since any submission sets uploads going.
    pub turn: Mutex<()>,
}

pub fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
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
        let set_up = || Ok((Placeholders::new(&device), Proof::new(&device, info.backend)));
        let (placeholders, proof) = faults.guard(&device, "setting up", set_up)?;
        Ok(Self {
            placeholders,
            dialect: if has_int64 { Dialect::Naga } else { Dialect::NagaWithoutInt64 },
            coherence,
            most_lanes: (info.subgroup_max_size > MOST_LANES).then_some(MOST_LANES),
            proof,
            receipts: Mutex::default(),
            stopwatches: Mutex::default(),
            turn: Mutex::default(),
            device,
            queue,
            faults,
        })
    }

    pub fn guard<T>(&self, doing: &str, calls: impl FnOnce() -> Result<T, String>) -> Result<T, Error> {
        self.faults.guard(&self.device, doing, calls)
    }
}

impl Device for WgpuDevice {
    type Module = Module;
    type Memory = Buffer;
    type Staging = Staging;
    type Recording = Recording;
    type Submission = Submission;

    const ARGUMENTS_IN_BUFFER: bool = true;
    const COPY_ALIGNMENT: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        super::adapter::capabilities(&self.device, self.dialect)
    }

    fn generate(&self, program: &Verified, options: &Options, _: bool) -> Result<Compiled, CompileError> {
        twinlane_codegen_wgsl::compile_with(program, self.dialect, self.coherence, self.most_lanes, options)
    }

    fn load(&self, compiled: &Compiled) -> Result<Module, Error> {
        self.guard("compiling the shader", || Module::new(&self.device, compiled)).map_err(
            |error| match error {
                Error::Device { backend, message } => Error::DriverCompile { backend, message },
                other => other,
            },
        )
    }

    /// wgpu zeroes every buffer.
    fn allocate(&self, bytes: usize, _zeroed: bool) -> Result<Buffer, Error> {
        let usage = USAGE | BufferUsages::UNIFORM | BufferUsages::INDIRECT;
        self.guard("allocating a buffer", || {
            Ok(buffer(&self.device, SMALLEST_BINDING.max(bytes as u64), usage))
        })
    }

    fn allocate_staging(&self, bytes: usize) -> Result<Staging, Error> {
        Staging::new(self, bytes as u64)
    }

    fn record(&self, commands: &[Command<Self>], _is_kept: bool) -> Result<Recording, Error> {
        self.guard("binding the buffers", || Ok(Recording::new(self, commands)))
    }

    fn submit(&self, batch: Batch<'_, Self>) -> Result<Submission, Error> {
        self.submit_batch(batch)
    }

    fn is_done(&self, submission: &mut Submission) -> bool {
        submission.is_done(self)
    }

    fn wait(&self, submission: &mut Submission) -> Result<Option<Duration>, Error> {
        submission.wait(self)
    }

    fn read_staging(
        &self,
        staging: &mut Staging,
        _: usize,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Error> {
        staging.read(self, visit)
    }
}
