//! Hands a batch to the queue, on Metal in as many parts as it takes, and sees it through.

use std::sync::Mutex;
use std::time::Duration;

use wgpu::{CommandBuffer, Features, PollError, PollStatus, PollType, SubmissionIndex};

use super::device::WgpuDevice;
use super::encoder::Encoder;
use super::faults::describe;
use super::readback::Stopwatch;
use super::recording::Recording;
use super::staging::Staging;
use super::tally::Tally;
use crate::Error;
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
    pub fn submit_batch(&self, mut batch: Batch<'_, Recording, Staging>) -> Result<Submission, Error> {
        let is_timed = batch.is_timed && self.device.features().contains(Features::TIMESTAMP_QUERY);
        let mut commands = batch.recordings.iter().flat_map(|recording| recording.commands()).peekable();
        let (mut uploads, mut stopwatch) = (batch.uploads, None);
        // A receipt costs least beside the downloads.
        let has_room = batch.staging.as_ref().is_some_and(|staging| staging.receipt.is_some());
        let idle_or_new = || lock(&self.receipts).pop().map_or_else(|| self.staging(0), Ok);
        let mut own = (self.proof.has_receipts() && !has_room).then(idle_or_new).transpose()?;
        let mut tally = self.proof.tally.as_ref().map(lock);
        let index = loop {
            let (part, marks) = self.guard("encoding the commands", || {
                let mut encoder = Encoder::new(&self.device, &self.proof, tally.as_deref());
                if is_timed && stopwatch.is_none() {
                    let idle = lock(&self.stopwatches).pop();
                    let stopwatch = stopwatch.insert(idle.unwrap_or_else(|| Stopwatch::new(&self.device)));
                    encoder.timestamp(stopwatch.start());
                }
                while let Some((command, bind_group)) = commands.next_if(|_| encoder.has_room()) {
                    encoder.command(command, bind_group);
                }
                let is_last = commands.peek().is_none();
                if let Some(stopwatch) = stopwatch.as_ref().filter(|_| is_last) {
                    encoder.timestamp(stopwatch.stop());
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
    ) -> Result<SubmissionIndex, Error> {
        self.guard("submitting the commands", || {
            let _turn = lock(&self.turn);
            uploads.iter().try_for_each(|upload| self.upload(upload))?;
            if let Some(tally) = tally.as_mut().filter(|_| !uploads.is_empty()) {
                tally.mark_uploads(&self.queue)?;
            }
            #[cfg(test)]
            super::aborts::submitting(!uploads.is_empty(), tally.as_deref(), &self.queue);
            let index = self.queue.submit([commands]).ok_or("the queue refused them")?;
            if let Some(tally) = tally {
                tally.note_submitted(marks);
            }
            Ok(index)
        })
    }

    /// The queue does this before the next submission, which is in order since uploads come first.
    fn upload(&self, Upload { to, data, .. }: &Upload<'_>) -> Result<(), String> {
        let Some(size) = wgpu::BufferSize::new(to.len() as u64) else { return Ok(()) };
        let view = self.queue.write_buffer_with(to.memory(), to.offset() as u64, size);
        let mut view = view.ok_or("an upload could not be staged")?;
        view.slice(..data.len()).copy_from_slice(data);
        view.slice(data.len()..).fill(0);
        Ok(())
    }
}

impl Submission {
    pub fn is_done(&self, device: &WgpuDevice) -> bool {
        let status = device.guard("polling the device", || Ok(self.poll(device, Some(Duration::ZERO))));
        !matches!(status, Ok(Err(PollError::Timeout)))
    }

    /// Gives its time, if it was timed and the device's clock worked.
    pub fn wait(&mut self, device: &WgpuDevice) -> Result<Option<Duration>, Error> {
        device
            .guard("waiting for the device", || self.poll(device, None).map_err(|error| describe(&error)))?;
        if let Some(mut receipt) = self.receipt.take() {
            receipt.read(&device.device, &device.faults, &mut |_| {})?;
            keep(&device.receipts, receipt);
        }
        let Some(mut stopwatch) = self.stopwatch.take() else { return Ok(None) };
        let time = device.guard("reading the time", || stopwatch.read(&device.device, &device.queue))?;
        keep(&device.stopwatches, stopwatch);
        Ok(time)
    }

    fn poll(&self, device: &WgpuDevice, timeout: Option<Duration>) -> Result<PollStatus, PollError> {
        device.device.poll(PollType::Wait { submission_index: Some(self.index.clone()), timeout })
    }
}

fn keep<T>(idle: &Mutex<Vec<T>>, item: T) {
    let mut idle = lock(idle);
    if idle.len() < MOST_IDLE {
        idle.push(item);
    }
}
