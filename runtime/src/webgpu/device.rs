//! The executor's commands, in wgpu's terms.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use twinlane_codegen_wgsl::Dialect;
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};
use wgpu::{Buffer, BufferUsages, Features, PollError, PollStatus, PollType};

use super::faults::{Faults, describe};
use super::module::Module;
use super::readback::{Readback, Stopwatch};
use super::recording::{Placeholders, Recording, SMALLEST_BINDING, copy, encode};
use super::{NAME, WgpuSettings};
use crate::executor::{Batch, Command, Device, Upload};
use crate::host::lock;
use crate::{Capabilities, Error};

/// What every buffer must allow.
pub const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);
const KEPT_STOPWATCHES: usize = 16;

pub struct WgpuDevice {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub placeholders: Placeholders,
    dialect: Dialect,
    faults: Arc<Faults>,
    stopwatches: Mutex<Vec<Stopwatch>>,
    /// Held from a batch's first upload to its submission, since any submission sets uploads going.
    turn: Mutex<()>,
}

/// wgpu keeps alive whatever work in flight uses, so dropping this needs no wait.
pub struct Submission {
    index: wgpu::SubmissionIndex,
    stopwatch: Option<Stopwatch>,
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
        Ok(Self {
            placeholders: faults.guard(&device, "setting up", || Ok(Placeholders::new(&device)))?,
            dialect: if has_int64 { Dialect::Naga } else { Dialect::NagaWithoutInt64 },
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

    /// The queue does this before the next submission, which is in order since uploads come first.
    fn upload(&self, Upload { to, data, .. }: &Upload<'_, Self>) -> Result<(), String> {
        let Some(size) = wgpu::BufferSize::new(to.bytes() as u64) else { return Ok(()) };
        let view = self.queue.write_buffer_with(to.memory(), to.offset() as u64, size);
        let mut view = view.ok_or("an upload could not be staged")?;
        view.slice(..data.len()).copy_from_slice(data);
        view.slice(data.len()..).fill(0);
        Ok(())
    }

    fn poll(&self, submission: &Submission, timeout: Option<Duration>) -> Result<PollStatus, PollError> {
        self.device.poll(PollType::Wait { submission_index: Some(submission.index.clone()), timeout })
    }
}

impl Device for WgpuDevice {
    type Module = Module;
    type Memory = Buffer;
    type Staging = Readback;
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
        twinlane_codegen_wgsl::compile(program, self.dialect, options)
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

    fn allocate_staging(&self, bytes: usize) -> Result<Readback, Error> {
        let most = self.device.limits().max_buffer_size;
        CompileError::check_limit("bytes read back at once", bytes as u64, most)?;
        self.guard("allocating a staging buffer", || Ok(Readback::new(&self.device, bytes as u64)))
    }

    fn record(&self, commands: &[Command<Self>], _is_kept: bool) -> Result<Recording, Error> {
        self.guard("binding the buffers", || Ok(Recording::new(self, commands)))
    }

    fn submit(&self, batch: Batch<'_, Self>) -> Result<Submission, Error> {
        let (commands, stopwatch) = self.guard("encoding the commands", || {
            let mut encoder = self.device.create_command_encoder(&Default::default());
            let is_timed = batch.is_timed && self.device.features().contains(Features::TIMESTAMP_QUERY);
            let mut stopwatch = is_timed
                .then(|| lock(&self.stopwatches).pop().unwrap_or_else(|| Stopwatch::new(&self.device)));
            match &mut stopwatch {
                Some(stopwatch) => stopwatch.time(&mut encoder, |encoder| encode(encoder, batch.recordings)),
                None => encode(&mut encoder, batch.recordings),
            }
            if let Some(staging) = batch.staging {
                for download in batch.downloads {
                    copy(&mut encoder, &download.from, &staging.buffer, download.staged_at);
                }
                staging.map_after(&encoder);
            }
            Ok((encoder.finish(), stopwatch))
        })?;
        let _turn = lock(&self.turn);
        self.guard("submitting the commands", || {
            batch.uploads.iter().try_for_each(|upload| self.upload(upload))?;
            Ok(Submission {
                index: self.queue.submit([commands]).ok_or("the queue refused them")?,
                stopwatch,
            })
        })
    }

    fn is_done(&self, submission: &mut Submission) -> bool {
        let status = self.guard("polling the device", || Ok(self.poll(submission, Some(Duration::ZERO))));
        !matches!(status, Ok(Err(PollError::Timeout)))
    }

    fn wait(&self, submission: &mut Submission) -> Result<Option<Duration>, Error> {
        self.guard("waiting for the device", || {
            self.poll(submission, None).map_err(|error| describe(&error))?;
            let Some(mut stopwatch) = submission.stopwatch.take() else { return Ok(None) };
            let time = stopwatch.read(&self.device, &self.queue)?;
            let mut idle = lock(&self.stopwatches);
            idle.push(stopwatch);
            idle.truncate(KEPT_STOPWATCHES);
            Ok(Some(time))
        })
    }

    fn read_staging(
        &self,
        staging: &mut Readback,
        _: usize,
        visit: &mut dyn FnMut(&[u8]),
    ) -> Result<(), Error> {
        visit(&self.guard("reading the results", || staging.view(&self.device))?);
        // The results are in hand, and a device that is lost by now fails the next call.
        _ = self.guard("unmapping the results", || {
            staging.buffer.unmap();
            Ok(())
        });
        Ok(())
    }
}
