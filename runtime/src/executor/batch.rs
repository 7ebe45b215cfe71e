//! Submits one batch, and looks at what it brings back.

use std::sync::Arc;

use super::command::{Batch, Download, Loaded, Upload};
use super::context::{Context, InFlight};
use super::control::State;
use super::queue::Queue;
use super::script::Track;
use crate::host::lock;
use crate::sequence::{Destinations, Work};
use crate::{Buffer, Outcome, Result, status};

/// What one download is.
pub enum Wanted {
    /// The status buffer of this code.
    Report(Arc<Loaded>),
    /// The start of a control block.
    State,
    Data,
}

/// A batch under way. If it is dropped, the context keeps what it uses.
pub struct Submitted<Q: Queue> {
    /// `None` once it has been waited for.
    flight: Option<InFlight<Q>>,
    /// Each download, and where it is in the staging.
    parts: Vec<(Wanted, Buffer, usize)>,
    context: Arc<Context<Q>>,
}

/// The data that a batch brought back.
pub struct Received<'a> {
    /// That of the last control block.
    pub state: Option<State>,
    parts: std::slice::Iter<'a, (Wanted, Buffer, usize)>,
    staged: &'a [u8],
}

impl<'a> Received<'a> {
    /// Parts are asked for in the order in which they were wanted.
    pub fn find(&mut self, wanted: &Buffer) -> &'a [u8] {
        let found = if wanted.is_empty() { None } else { self.parts.find(|(_, part, _)| part == wanted) };
        found.map_or(&[], |(_, part, start)| &self.staged[*start..][..part.len()])
    }

    pub fn fill(&mut self, reads: &[Buffer], outcome: &Outcome, into: &mut Destinations<'_>) {
        reads.iter().zip(into).for_each(|(read, into)| into.fill(self.find(&outcome.latest(read))));
    }
}

impl<Q: Queue> Submitted<Q> {
    pub fn new<'a>(
        context: &Arc<Context<Q>>,
        work: &Arc<Work>,
        mut uploads: Vec<Upload<'_>>,
        tracks: impl Iterator<Item = &'a Track<Q::Recording>> + Clone,
        wanted: impl Iterator<Item = (Wanted, Buffer)>,
    ) -> Result<Self> {
        let (mut bytes, mut parts, mut downloads) = (0usize, Vec::new(), Vec::new());
        let mut reserve = |more: usize| {
            bytes = bytes.next_multiple_of(16) + more;
            bytes - more
        };
        for (what, part) in wanted.filter(|(_, part)| !part.is_empty()) {
            let from = part.widened(Q::COPY_ALIGNMENT, Q::COPY_ALIGNMENT);
            let (staged_at, skipped) = (reserve(from.len()), part.offset() - from.offset());
            parts.push((what, part, staged_at + skipped));
            downloads.push(Download { from, staged_at });
        }
        uploads.iter_mut().filter(|_| Q::STAGES_UPLOADS).for_each(|it| it.staged_at = reserve(it.to.len()));
        let staging = (bytes > 0).then(|| context.staging(bytes)).transpose()?;

        let submission = context.queue.submit(Batch {
            uploads: &uploads,
            recordings: &Vec::from_iter(tracks.clone().map(|track| &track.recording)),
            downloads: &downloads,
            staging: staging.as_ref().map(|staging| lock(staging.buffer.memory())).as_deref_mut(),
            is_timed: work.is_timed,
        })?;
        context.counters.record(|count| {
            count.submissions += 1;
            count.launches += tracks.clone().map(|track| track.launches).sum::<u64>();
            count.param_upload_bytes += tracks.map(|track| track.argument_bytes).sum::<u64>();
            count.host_upload_operations += uploads.len() as u64;
            count.downloads += downloads.len() as u64;
            count.download_bytes += parts.iter().map(|(_, part, _)| part.len() as u64).sum::<u64>();
        });
        let flight =
            InFlight { submission, staging, has_downloads: !parts.is_empty(), _work: Arc::clone(work) };
        Ok(Self { flight: Some(flight), parts, context: Arc::clone(context) })
    }

    pub fn is_done(&mut self) -> bool {
        self.flight.as_mut().is_none_or(|flight| self.context.queue.is_done(&mut flight.submission))
    }

    /// Waits for it, and adds its time. Unless it reports a fault, `look` then sees its data.
    pub fn land(
        mut self,
        outcome: &mut Outcome,
        mut look: impl FnMut(&mut Outcome, Received<'_>),
    ) -> Result<()> {
        let Some(mut flight) = self.flight.take() else { return Ok(()) };
        let time = self.context.queue.wait(&mut flight.submission)?;
        self.context.counters.record(|count| {
            count.waits += 1;
            count.device_time += time.unwrap_or_default();
        });
        // A sum that lacks a batch is no time.
        outcome.device_time = outcome.device_time.zip(time).map(|(sum, time)| sum.saturating_add(time));
        let mut result = Ok(());
        let mut visit = |staged: &[u8]| result = self.review(staged).map(|data| look(outcome, data));
        self.context.bring_back(flight, &mut visit)?;
        result
    }

    fn review<'a>(&'a self, staged: &'a [u8]) -> Result<Received<'a>> {
        let mut state = None;
        for (what, _, start) in &self.parts {
            match what {
                Wanted::Report(code) => {
                    let Context { queue, printed, .. } = &*self.context;
                    status::review(queue.name(), code.compiled.plan(), &staged[*start..], printed)?;
                }
                Wanted::State => state = Some(State::read(&staged[*start..])?),
                Wanted::Data => {}
            }
        }
        Ok(Received { state, parts: self.parts.iter(), staged })
    }
}

impl<Q: Queue> Drop for Submitted<Q> {
    fn drop(&mut self) {
        if let Some(flight) = self.flight.take() {
            lock(&self.context.abandoned).push_back(flight);
            self.context.release_abandoned();
        }
    }
}
