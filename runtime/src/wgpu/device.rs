//! The executor's commands, in wgpu's terms.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use twinlane_codegen_wgsl::Dialect;
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};
use wgpu::{Buffer, BufferAsyncError, BufferUsages, CommandEncoder};

use super::NAME;
use super::faults::{Faults, describe};
use super::module::Module;
use crate::engine::host_zeros;
use crate::executor::{Device, Launch};
use crate::telemetry::Counters;
use crate::{Capabilities, Error};

pub struct WgpuDevice {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub dialect: Dialect,
    pub capabilities: Capabilities,
    pub faults: Arc<Faults>,
}

/// wgpu keeps alive whatever work in flight uses, so dropping this needs no wait.
#[derive(Default)]
pub struct Batch {
    encoder: Option<CommandEncoder>,
    /// Every launch of a batch has the same buffers.
    bind_group: Option<wgpu::BindGroup>,
    reads: Vec<Read>,
    submission: Option<wgpu::SubmissionIndex>,
}

struct Read {
    staging: Buffer,
    bytes: usize,
    mapped: Receiver<Result<(), BufferAsyncError>>,
}

/// wgpu moves whole words only.
fn in_words(bytes: usize) -> u64 {
    (bytes as u64).next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT)
}

impl WgpuDevice {
    fn guard<T>(&self, doing: &str, calls: impl FnOnce() -> Result<T, String>) -> Result<T, Error> {
        self.faults.guard(&self.device, doing, calls)
    }

    /// Needs no guard: faults in recorded commands are raised when the encoder is finished.
    fn encoder<'b>(&self, batch: &'b mut Batch) -> &'b mut CommandEncoder {
        batch.encoder.get_or_insert_with(|| self.device.create_command_encoder(&Default::default()))
    }

    fn create_buffer(&self, size: u64, usage: BufferUsages) -> Result<Buffer, Error> {
        let descriptor = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.guard("allocating a buffer", || Ok(self.device.create_buffer(&descriptor)))
    }

    fn wait_for(&self, submission: Option<&wgpu::SubmissionIndex>) -> Result<(), String> {
        let until = wgpu::PollType::Wait { submission_index: submission.cloned(), timeout: None };
        self.device.poll(until).map(drop).map_err(|error| describe(&error))
    }

    fn fetch(&self, read: &Read, submission: Option<&wgpu::SubmissionIndex>) -> Result<Vec<u8>, Error> {
        let mut bytes = host_zeros(NAME, read.bytes)?;
        self.guard("reading a result", || {
            // Another thread's poll may have taken the callback, and not yet called it.
            loop {
                match read.mapped.recv_timeout(Duration::from_millis(10)) {
                    Ok(mapped) => break mapped.map_err(|error| describe(&error))?,
                    Err(RecvTimeoutError::Timeout) => self.wait_for(submission)?,
                    Err(RecvTimeoutError::Disconnected) => return Err("the buffer was never mapped".into()),
                }
            }
            let view = read.staging.get_mapped_range(..).map_err(|error| describe(&error))?;
            bytes.copy_from_slice(&view[..read.bytes]);
            Ok(bytes)
        })
    }
}

impl Device for WgpuDevice {
    type Module = Module;
    type Buffer = Buffer;
    type Batch = Batch;

    const ARGUMENTS_IN_BUFFER: bool = true;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn generate(&self, program: &Verified, options: &Options) -> Result<Compiled, CompileError> {
        twinlane_codegen_wgsl::compile(program, self.dialect, options)
    }

    fn load(&self, compiled: &Compiled) -> Result<Module, Error> {
        self.guard("compiling the shader", || Module::new(&self.device, compiled))
    }

    fn begin(&self) -> Result<Batch, Error> {
        let encoder = self
            .guard("starting a dispatch", || Ok(self.device.create_command_encoder(&Default::default())))?;
        Ok(Batch { encoder: Some(encoder), ..Batch::default() })
    }

    /// A binding must hold at least one element, and the widest has 8 bytes.
    fn padded(&self, bytes: usize) -> usize {
        in_words(bytes).max(8) as usize
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        let usage =
            BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
        self.create_buffer(bytes as u64, usage)
    }

    /// The queue does this before the next submission, which is in order since uploads come first.
    fn upload(&self, _batch: &mut Batch, buffer: &Buffer, bytes: &[u8]) -> Result<(), Error> {
        let Some(size) = wgpu::BufferSize::new(in_words(bytes.len())) else { return Ok(()) };
        self.guard("uploading an input", || {
            let mut view = self.queue.write_buffer_with(buffer, 0, size).ok_or("it could not be staged")?;
            view.slice(..bytes.len()).copy_from_slice(bytes);
            view.slice(bytes.len()..).fill(0);
            Ok(())
        })
    }

    fn zero(&self, batch: &mut Batch, buffer: &Buffer, bytes: usize) -> Result<(), Error> {
        self.encoder(batch).clear_buffer(buffer, 0, Some(in_words(bytes)));
        Ok(())
    }

    fn copy(&self, batch: &mut Batch, from: &Buffer, to: &Buffer, bytes: usize) -> Result<(), Error> {
        self.encoder(batch).copy_buffer_to_buffer(from, 0, to, 0, in_words(bytes));
        Ok(())
    }

    fn launch(&self, batch: &mut Batch, module: &Module, launch: &Launch<'_, Buffer>) -> Result<(), Error> {
        let bind_group = match batch.bind_group.take() {
            Some(kept) => kept,
            None => self.guard("binding the buffers", || {
                Ok(module.bind(&self.device, launch.plan, launch.buffers))
            })?,
        };
        let [x, y, z] = launch.grid;
        let mut pass = self.encoder(batch).begin_compute_pass(&Default::default());
        pass.set_pipeline(&module.pipelines[launch.entry]);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.dispatch_workgroups(x, y, z);
        drop(pass);
        batch.bind_group = Some(bind_group);
        Ok(())
    }

    fn read(
        &self,
        batch: &mut Batch,
        buffer: &Buffer,
        bytes: usize,
        counters: &Counters,
    ) -> Result<(), Error> {
        counters.record(|count| count.transient_allocation_bytes_requested += in_words(bytes));
        let staging = self.create_buffer(in_words(bytes), BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.copy(batch, buffer, &staging, bytes)?;
        let (sender, mapped) = channel();
        // No one listens if the dispatch has been dropped.
        self.encoder(batch).map_buffer_on_submit(&staging, wgpu::MapMode::Read, .., move |result| {
            sender.send(result).ok();
        });
        batch.reads.push(Read { staging, bytes, mapped });
        Ok(())
    }

    fn submit(&self, batch: &mut Batch) -> Result<(), Error> {
        let commands =
            self.guard("recording the commands", || Ok(batch.encoder.take().map(CommandEncoder::finish)))?;
        let submit = || self.queue.submit(commands).ok_or_else(|| "the queue refused them".into());
        batch.submission = Some(self.guard("submitting the commands", submit)?);
        Ok(())
    }

    fn wait(&self, batch: &mut Batch) -> Result<Vec<Vec<u8>>, Error> {
        let submission = batch.submission.as_ref();
        self.guard("waiting for the device", || self.wait_for(submission))?;
        batch.reads.iter().map(|read| self.fetch(read, submission)).collect()
    }
}
