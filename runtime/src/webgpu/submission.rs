//! Hands a batch to the queue, on Metal in as many parts as it takes, and sees it through.

use std::sync::Mutex;
use std::time::Duration;

use wgpu::{CommandBuffer, Features, PollError, PollStatus, PollType, SubmissionIndex};

use super::device::WgpuDevice;
use super::encoder::Encoder;
use super::faults::{Gpu, describe};
use super::proof::Encoded;
use super::readback::Stopwatch;
use super::recording::Recording;
use super::staging::Staging;
use super::tally::Tally;
use crate::Result;
use crate::executor::{Batch, Upload};
use crate::host::lock;

/// Of receipts, and of stopwatches.
const MOST_IDLE: usize = 64;

/// wgpu keeps alive whatever work in flight uses, so dropping this needs no wait.
pub struct Submission {
    index: SubmissionIndex,
    /// `None` if the receipt comes with the downloads, or the device needs none.
    receipt: Option<Staging>,
    stopwatch: Option<Stopwatch>,
}

impl WgpuDevice {
    pub fn submit_batch(&self, mut batch: Batch<'_, Recording, Staging>) -> Result<Submission> {
        let device = &self.gpu.device;
        let is_timed = batch.is_timed && device.features().contains(Features::TIMESTAMP_QUERY);
        let mut commands = batch.recordings.iter().flat_map(|recording| &recording.commands).peekable();
        let (mut uploads, mut stopwatch) = (batch.uploads, None);
        // A receipt costs least beside the downloads.
        let has_room = batch.staging.as_ref().is_some_and(|staging| staging.receipt.is_some());
        let idle_or_new =
            || lock(&self.receipts).pop().map_or_else(|| Staging::new(&self.gpu, &self.proof, 0), Ok);
        let mut own = (self.proof.has_receipts() && !has_room).then(idle_or_new).transpose()?;
        let mut tally = self.proof.tally.as_ref().map(lock);
        let index = loop {
            let (part, marks) = self.gpu.guard("encoding the commands", || {
                let mut encoder = Encoder::new(device, &self.proof, tally.as_deref());
                if is_timed && stopwatch.is_none() {
                    let idle = lock(&self.stopwatches).pop();
                    let stopwatch = stopwatch.insert(idle.unwrap_or_else(|| Stopwatch::new(device)));
                    encoder.timestamp(stopwatch.stamp(0));
                }
                while let Some((command, bind_group)) = commands.next_if(|_| encoder.has_room()) {
                    encoder.command(command, bind_group.as_ref());
                }
                let is_last = commands.peek().is_none();
                if let Some(stopwatch) = stopwatch.as_ref().filter(|_| is_last) {
                    encoder.timestamp(stopwatch.stamp(1));
                }
                encoder.end_commands(!uploads.is_empty());
                if is_last {
                    let stagings = [(batch.downloads, batch.staging.as_deref_mut()), (&[], own.as_mut())];
                    encoder.bring_back(stagings, stopwatch.as_mut());
                }
                Ok(encoder.finish())
            })?;
            let index = self.submit_part(tally.as_deref_mut(), std::mem::take(&mut uploads), part, marks)?;
            if commands.peek().is_none() {
                break index;
            }
        };
        if let Some(staging) = own.as_mut().or(batch.staging) {
            staging.receipt = staging.receipt.map(|old| old.next(tally.as_deref()));
        }
        Ok(Submission { index, receipt: own, stopwatch })
    }

    fn submit_part(
        &self,
        mut tally: Option<&mut Tally>,
        uploads: &[Upload<'_>],
        commands: CommandBuffer,
        marks: u32,
    ) -> Result<SubmissionIndex> {
        self.gpu.guard("submitting the commands", || {
            let _turn = lock(&self.turn);
            uploads.iter().try_for_each(|upload| self.upload(upload))?;
            let has_uploads = !uploads.is_empty();
            let is_aborted = (self.proof.is_aborted)(Encoded::Submission { has_uploads });
            if let Some(tally) = tally.as_mut().filter(|_| has_uploads) {
                tally.mark_uploads(&self.gpu.queue, is_aborted)?;
            }
            let index = self.gpu.queue.submit([commands]).ok_or("the queue refused them")?;
            if let Some(tally) = tally {
                tally.note_submitted(marks);
            }
            Ok(index)
        })
    }

    /// The queue does this before the next submission, which is in order since uploads come first.
    fn upload(&self, Upload { to, data, .. }: &Upload<'_>) -> Result<(), String> {
        let Some(size) = wgpu::BufferSize::new(to.len() as u64) else { return Ok(()) };
        let view = self.gpu.queue.write_buffer_with(to.memory(), to.offset() as u64, size);
        let mut view = view.ok_or("an upload could not be staged")?;
        view.slice(..data.len()).copy_from_slice(data);
        view.slice(data.len()..).fill(0);
        Ok(())
    }
}

impl Submission {
    pub fn is_done(&self, gpu: &Gpu) -> bool {
        let status = gpu.guard("polling the device", || Ok(self.poll(gpu, Some(Duration::ZERO))));
        !matches!(status, Ok(Err(PollError::Timeout)))
    }

    /// Gives its time, if it was timed and the device's clock worked.
    pub fn wait(&mut self, device: &WgpuDevice) -> Result<Option<Duration>> {
        let gpu = &device.gpu;
        gpu.guard("waiting for the device", || self.poll(gpu, None).map_err(|error| describe(&error)))?;
        if let Some(mut receipt) = self.receipt.take() {
            receipt.read(gpu, &mut |_| {})?;
            keep(&device.receipts, receipt);
        }
        let Some(mut stopwatch) = self.stopwatch.take() else { return Ok(None) };
        let time = gpu.guard("reading the time", || stopwatch.read(gpu))?;
        keep(&device.stopwatches, stopwatch);
        Ok(time)
    }

    fn poll(&self, gpu: &Gpu, timeout: Option<Duration>) -> Result<PollStatus, PollError> {
        gpu.device.poll(PollType::Wait { submission_index: Some(self.index.clone()), timeout })
    }
}

fn keep<T>(idle: &Mutex<Vec<T>>, item: T) {
    let mut idle = lock(idle);
    if idle.len() < MOST_IDLE {
        idle.push(item);
    }
}
