//! One run of a script, batch by batch.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use twinlane_lower::{CompileError, Status};

use super::control::{STATE_BYTES, State, words};
use super::memory::Staging;
use super::pool::Lease;
use super::script::Script;
use super::writer::Block;
use super::{Batch, Device, Download, OnDevice, Span, Upload};
use crate::host::lock;
use crate::pending::Flight;
use crate::sequence::{Summary, with_new_vectors};
use crate::{Buffer, Destination, Error, Outcome, Pending};

/// A batch that has been submitted. The fields drop in this order, so it never outlives what it uses.
pub struct InFlight<D: Device> {
    submission: D::Submission,
    staging: Option<Lease<Staging<D>>>,
    layout: Layout,
    rounds: Range<u32>,
    _script: Arc<Script<D>>,
}

impl<D: Device> InFlight<D> {
    /// Shows what a batch that has been waited for brought back. Its staging can then be used again.
    fn bring_back(&mut self, device: &D, visit: &mut dyn FnMut(&Layout, &[u8])) -> Result<(), Error> {
        let layout = &self.layout;
        match self.staging.as_mut().filter(|_| !layout.parts.is_empty()) {
            Some(staging) => {
                device.read_staging(&mut staging.memory, layout.bytes, &mut |staged| visit(layout, staged))?
            }
            None => visit(layout, &[]),
        }
        self.staging.iter_mut().for_each(|staging| staging.is_reusable = true);
        Ok(())
    }
}

/// What a batch brings back, and where that is in its staging.
#[derive(Default)]
struct Layout {
    parts: Vec<(Buffer, usize)>,
    bytes: usize,
}

impl Layout {
    fn reserve(&mut self, bytes: usize) -> usize {
        let start = self.bytes.next_multiple_of(16);
        self.bytes = start + bytes;
        start
    }

    fn download<D: Device>(&mut self, part: Buffer) -> Download<D> {
        let from = part.widened(D::COPY_ALIGNMENT, D::COPY_ALIGNMENT);
        let staged_at = self.reserve(from.len());
        let start = staged_at + part.offset() - from.offset();
        self.parts.push((part, start));
        Download { from: Span::new(from), staged_at }
    }
}

pub struct Job<D: Device> {
    /// `None` once it has been waited for.
    flight: Option<InFlight<D>>,
    script: Arc<Script<D>>,
    engine: OnDevice<D>,
}

impl<D: Device> Job<D> {
    /// Submits the first batch.
    pub fn start(engine: &OnDevice<D>, script: &Arc<Script<D>>, data: &[&[u8]]) -> Result<Self, Error> {
        engine.release_abandoned();
        let scratch = &script.scratch;
        let has_arguments = script.has_arguments.load(Ordering::Acquire);
        let blocks = [&scratch.control].into_iter().chain((!has_arguments).then_some(&scratch.arguments));
        let given = script.uploads.iter().zip(data).filter_map(|(to, &data)| Some((to.clone()?, data)));
        let uploads: Vec<_> = given.chain(blocks.clone().filter_map(block_upload)).collect();
        let bytes = uploads.iter().map(|(_, data)| data.len()).sum::<usize>()
            - blocks.map(|block| block.padding).sum::<usize>();

        let mut job = Self { flight: None, script: Arc::clone(script), engine: engine.clone() };
        job.submit(&uploads, script.batch_after(0))?;
        script.has_arguments.store(true, Ordering::Release);
        engine.counters.record(|count| {
            count.host_upload_operations += uploads.len() as u64;
            count.host_upload_bytes += bytes as u64;
            count.param_upload_bytes += if has_arguments { 0 } else { scratch.argument_bytes };
        });
        Ok(job)
    }

    /// What a batch that ends with these rounds downloads. If it has the reads, it has them for each
    /// round that may be the last live one, so that settling needs no further wait.
    fn wanted(&self, rounds: &Range<u32>) -> Vec<Buffer> {
        let Script { scratch, swaps, is_gated, .. } = &*self.script;
        let mut wanted: Vec<Buffer> = scratch.reports.iter().map(|report| report.buffer.clone()).collect();
        wanted.extend(scratch.control.buffer.as_ref().map(|block| block.at(0, STATE_BYTES)));
        if self.script.reads_after(rounds) {
            for read in self.script.reads.iter().flatten() {
                let [last, other] = [1, 2].map(|back| swaps.in_round(rounds.end.saturating_sub(back), read));
                wanted.extend((*is_gated && !rounds.is_empty() && other != last).then_some(other));
                wanted.push(last);
            }
        }
        wanted
    }

    fn submit(&mut self, data: &[(Buffer, &[u8])], rounds: Range<u32>) -> Result<(), Error> {
        let mut layout = Layout::default();
        let downloads: Vec<Download<D>> =
            self.wanted(&rounds).into_iter().map(|part| layout.download(part)).collect();
        let mut uploads = Vec::with_capacity(data.len());
        for &(ref to, data) in data {
            let to = Span::new(to.widened(1, D::COPY_ALIGNMENT));
            let staged_at = if D::STAGES_UPLOADS { layout.reserve(to.bytes()) } else { 0 };
            uploads.push(Upload { to, data, staged_at });
        }
        let mut staging = (layout.bytes > 0).then(|| self.engine.staging(layout.bytes)).transpose()?;
        // Only a batch that is seen through leaves it in a known state.
        staging.iter_mut().for_each(|staging| staging.is_reusable = false);

        let tracks = self.script.tracks(rounds.clone());
        let recordings: Vec<_> = tracks.iter().map(|track| &track.recording).collect();
        let submission = self.engine.device.submit(Batch {
            uploads: &uploads,
            recordings: &recordings,
            downloads: &downloads,
            staging: staging.as_mut().map(|staging| &mut staging.memory),
            is_timed: self.script.is_timed,
        })?;
        self.engine.counters.record(|count| {
            count.submissions += 1;
            count.launches += tracks.iter().map(|track| track.launches).sum::<u64>();
            count.param_upload_bytes += tracks.iter().map(|track| track.argument_bytes).sum::<u64>();
            count.downloads += downloads.len() as u64;
            count.download_bytes += layout.parts.iter().map(|(part, _)| part.len() as u64).sum::<u64>();
        });
        self.flight =
            Some(InFlight { submission, staging, layout, rounds, _script: Arc::clone(&self.script) });
        Ok(())
    }

    /// Waits for each batch and submits the next, until the script ends. Only then does it fill `reads`.
    pub fn finish(mut self, reads: &mut [&mut dyn Destination]) -> Result<Summary, Error> {
        let swaps = self.script.swaps.clone();
        let mut summary = Summary { rounds: 0, settled: false, swaps, device_time: Some(Duration::ZERO) };
        while let Some(mut flight) = self.flight.take() {
            let device = &self.engine.device;
            let time = device.wait(&mut flight.submission)?;
            self.engine.counters.record(|count| {
                count.waits += 1;
                count.device_time += time.unwrap_or_default();
            });
            // A sum that lacks a batch is no time.
            summary.device_time = summary.device_time.zip(time).map(|(sum, time)| sum.saturating_add(time));

            let mut has_ended = Ok(false);
            let rounds = flight.rounds.clone();
            let mut visit = |layout: &Layout, staged: &[u8]| {
                has_ended = self.review(layout, staged, &rounds, &mut summary, reads);
            };
            flight.bring_back(device, &mut visit)?;
            let next = match summary.settled {
                true => summary.rounds..summary.rounds,
                false => self.script.batch_after(rounds.end),
            };
            drop(flight);
            if !has_ended? {
                self.submit(&[], next)?;
            }
        }
        Ok(summary)
    }

    /// Looks at what a batch brought back. If the script has ended well, fills `reads` and says so.
    fn review(
        &self,
        layout: &Layout,
        staged: &[u8],
        rounds: &Range<u32>,
        summary: &mut Summary,
        reads: &mut [&mut dyn Destination],
    ) -> Result<bool, Error> {
        let (script, submitted) = (&*self.script, rounds.end);
        let mut parts = layout.parts.iter().map(|(part, start)| (part, &staged[*start..][..part.len()]));
        for (report, (_, bytes)) in script.scratch.reports.iter().zip(&mut parts) {
            let status = report.code.compiled.plan().status.as_ref();
            status.map_or(Ok(()), |status| check_status(self.engine.device.name(), status, bytes))?;
        }
        let state = script.scratch.control.buffer.as_ref().and_then(|_| parts.next());
        (summary.rounds, summary.settled) = match state.map(|(_, bytes)| State::read(bytes)).transpose()? {
            Some(state) if script.is_gated => (state.rounds, state.settled),
            _ => (submitted, !script.is_gated && submitted == script.limit),
        };
        if !summary.settled && submitted < script.limit || !script.reads_after(rounds) {
            return Ok(false);
        }
        for (read, into) in script.reads.iter().zip(reads) {
            let read =
                read.as_ref().map(|read| script.swaps.in_round(summary.rounds.saturating_sub(1), read));
            let found = read.and_then(|read| parts.find(|(part, _)| **part == read));
            into.fill(found.map_or(&[], |(_, bytes)| bytes));
        }
        Ok(true)
    }

    /// For a script of one batch.
    pub fn into_pending<T: Send + 'static>(self, convert: fn(Outcome) -> T) -> Pending<T> {
        Pending::flying(Started { job: self, convert })
    }
}

impl<D: Device> Drop for Job<D> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            lock(&self.engine.abandoned).push_back(flight);
            self.engine.release_abandoned();
        }
    }
}

impl<D: Device> OnDevice<D> {
    /// Lets go of the abandoned batches that have ended.
    pub(super) fn release_abandoned(&self) {
        let next_ended = || {
            let mut abandoned = lock(&self.abandoned);
            let has_ended = self.device.is_done(&mut abandoned.front_mut()?.submission);
            has_ended.then(|| abandoned.pop_front())?
        };
        while let Some(mut flight) = next_ended() {
            // No one is left to tell of a fault; the staging is then freed, and not pooled.
            _ = self
                .device
                .wait(&mut flight.submission)
                .and_then(|_| flight.bring_back(&self.device, &mut |_, _| {}));
        }
    }
}

struct Started<D: Device, T> {
    job: Job<D>,
    convert: fn(Outcome) -> T,
}

impl<D: Device, T> Flight<T> for Started<D, T> {
    fn is_done(&mut self) -> Option<bool> {
        let Job { flight, engine, .. } = &mut self.job;
        flight.as_mut().map(|flight| engine.device.is_done(&mut flight.submission))
    }

    fn wait(self: Box<Self>) -> Result<T, Error> {
        let Self { job, convert } = *self;
        with_new_vectors(&job.script.read_sizes(), |reads| job.finish(reads)).map(convert)
    }
}

fn block_upload(block: &Block) -> Option<(Buffer, &[u8])> {
    Some((block.buffer.as_ref()?.at(0, block.contents.len()), &block.contents))
}

/// Gives the failure that a status buffer reports, if any.
fn check_status(backend: &str, status: &Status, bytes: &[u8]) -> Result<(), Error> {
    let [code, gid @ ..] = words(bytes);
    if code == Status::TOO_WIDE {
        let target = format!("this device, with subgroups of {} lanes,", gid[0]);
        return Err(CompileError::unsupported("subgroups", target).into());
    }
    let Some(position) = code.checked_sub(1) else { return Ok(()) };
    Err(match status.assertions.get(position as usize) {
        Some(text) => Error::assertion(text.as_str(), gid),
        None => Error::device(backend, format!("the kernel reported an unknown assertion, number {code}")),
    })
}
