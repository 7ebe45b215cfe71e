//! A sequence as a device has recorded it.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::control::Gate;
use super::copies::is_writable_whole;
use super::writer::{Scratch, Writer};
use super::{Command, Device, OnDevice, Span};
use crate::engine::Dispatch;
use crate::sequence::{Call, Rounds, Swaps, Task, Work};
use crate::{Buffer, Error};

/// A prepared sequence also records this many rounds as one, since a replay has a cost of its own.
const RUN_OF_ROUNDS: u32 = 16;
/// The rounds in a batch of a repeat that may settle: a quarter of those so far, within these bounds. So
/// few are wasted, and few waits are needed.
const GATED_BATCH: [u32; 2] = [32, 1024];
/// Reads of up to so many bytes cost less than a wait, so they come with each batch that may be the last.
const CHEAP_READS: usize = 256 << 10;
/// The rounds in a batch of any other, which bounds the driver's memory for commands.
const PLAIN_BATCH: u32 = 4096;

/// Commands that the device has recorded.
pub struct Track<D: Device> {
    pub recording: D::Recording,
    pub launches: u64,
    /// The bytes of arguments that go with those launches.
    pub argument_bytes: u64,
    _commands: Vec<Command<D>>,
}

/// The commands of a sequence, in whichever form.
struct Parts<T> {
    once: T,
    /// The first round and the second.
    rounds: [T; 2],
    /// What tests the flag after each of those, when a batch ends there.
    endings: [T; 2],
}

/// The tracks are dropped first, and then what they use.
pub struct Script<D: Device> {
    tracks: Parts<Option<Track<D>>>,
    run_of_rounds: Option<Track<D>>,
    pub scratch: Scratch<D>,
    /// Whether an earlier run has uploaded `scratch.arguments`.
    pub has_arguments: AtomicBool,
    /// Where each upload goes; `None` for an empty one.
    pub uploads: Vec<Option<Buffer>>,
    /// `None` for an empty one.
    pub reads: Vec<Option<Buffer>>,
    pub limit: u32,
    first_batch: u32,
    pub is_gated: bool,
    pub swaps: Swaps,
    pub is_timed: bool,
}

impl<D: Device> Script<D> {
    pub fn new(engine: &OnDevice<D>, work: Work<OnDevice<D>>, is_kept: bool) -> Result<Self, Error> {
        // The blocks' sizes are known only once the commands that point into them are written.
        let mut capacities =
            [Buffer::ALIGNMENT * (work.tasks.len() + 4 * work.rounds.tasks[0].len()).max(1), 256];
        let (commands, uploads, scratch) = loop {
            let mut writer = Writer::new(engine, capacities);
            let (commands, uploads) = write(&mut writer, &work)?;
            let blocks = [&writer.scratch.arguments, &writer.scratch.control];
            if blocks.iter().all(|block| block.contents.len() <= block.capacity) {
                break (commands, uploads, writer.scratch);
            }
            capacities = blocks.map(|block| block.contents.len().next_multiple_of(Buffer::ALIGNMENT));
        };

        let Parts { once, rounds, endings } = commands;
        let record = |commands| Track::record(engine, commands, is_kept);
        let run = (0..RUN_OF_ROUNDS as usize).flat_map(|round| &rounds[round % 2]).cloned();
        let has_run = is_kept && work.rounds.limit >= RUN_OF_ROUNDS;
        let run_of_rounds = if has_run { record(run.collect())? } else { None };
        let record_both = |[first, second]: [_; 2]| Ok::<_, Error>([record(first)?, record(second)?]);
        Ok(Self {
            tracks: Parts {
                once: record(once)?,
                rounds: record_both(rounds)?,
                endings: record_both(endings)?,
            },
            run_of_rounds,
            scratch,
            has_arguments: AtomicBool::new(false),
            uploads,
            reads: work.reads.into_iter().map(unless_empty).collect(),
            limit: work.rounds.limit,
            first_batch: work.rounds.expected.unwrap_or(GATED_BATCH[0]).clamp(1, GATED_BATCH[1]),
            is_gated: work.rounds.flag.is_some(),
            swaps: work.rounds.swaps,
            is_timed: work.is_timed,
        })
    }

    /// One step over transient buffers, with the inputs as uploads and the results as reads.
    pub fn of_dispatch(engine: &OnDevice<D>, dispatch: &Dispatch<OnDevice<D>>) -> Result<Self, Error> {
        let Dispatch { kernel, source, binding, is_timed } = dispatch.clone();
        let leases = binding.sizes.iter().map(|&size| engine.transient(size.max(1)));
        let leases = leases.collect::<Result<Vec<_>, _>>()?;
        let buffers: Vec<Buffer> =
            leases.iter().zip(&binding.sizes).map(|(lease, &size)| lease.padded_part(size)).collect();
        let those = |is_wanted: fn(twinlane_ir::BufferAccess) -> bool| {
            let bound = kernel.program.signature.buffers.iter().zip(&buffers);
            bound
                .filter(|(declared, _)| is_wanted(declared.access))
                .map(|(_, buffer)| buffer.clone())
                .collect()
        };
        let (uploads, reads) = (those(|access| access.is_input()), those(|access| access.is_writable()));
        let call = Call { kernel: Arc::clone(&kernel), source, binding, buffers, grid_source: None };
        let tasks = vec![Task::Launch(call)];
        let mut script =
            Self::new(engine, Work { uploads, tasks, rounds: Rounds::none(), reads, is_timed }, false)?;
        script.scratch.requested_bytes +=
            dispatch.binding.sizes.iter().map(|&size| size.max(1)).sum::<usize>();
        script.scratch.leases.extend(leases);
        Ok(script)
    }

    pub fn read_sizes(&self) -> Vec<usize> {
        self.reads.iter().map(|read| read.as_ref().map_or(0, Buffer::len)).collect()
    }

    /// The rounds of the batch that follows so many.
    pub fn batch_after(&self, rounds: u32) -> Range<u32> {
        let [fewest, most] = GATED_BATCH;
        let size = match self.is_gated {
            // Every batch starts at an even round, as a run of rounds must.
            true if rounds == 0 => self.first_batch.next_multiple_of(2),
            true if rounds < fewest => rounds,
            true => (rounds / 4).clamp(fewest, most).next_multiple_of(RUN_OF_ROUNDS),
            false => PLAIN_BATCH,
        };
        rounds..rounds.saturating_add(size).min(self.limit)
    }

    /// Whether a batch of these rounds brings the reads back. One of no rounds is there to do so.
    pub fn reads_after(&self, rounds: &Range<u32>) -> bool {
        let bytes = || self.reads.iter().flatten().map(Buffer::len).sum::<usize>();
        rounds.is_empty() || rounds.end == self.limit || self.is_gated && bytes() <= CHEAP_READS
    }

    /// What a batch of these rounds runs. The first batch has the steps that run once too.
    pub fn tracks(&self, rounds: Range<u32>) -> Vec<&Track<D>> {
        let mut tracks = Vec::from_iter(self.tracks.once.as_ref().filter(|_| rounds.start == 0));
        let mut round = rounds.start;
        while round < rounds.end {
            let run = self.run_of_rounds.as_ref().filter(|_| rounds.end - round >= RUN_OF_ROUNDS);
            tracks.extend(run.or(self.tracks.rounds[round as usize % 2].as_ref()));
            round += if run.is_some() { RUN_OF_ROUNDS } else { 1 };
        }
        tracks.extend(rounds.last().and_then(|last| self.tracks.endings[last as usize % 2].as_ref()));
        tracks
    }
}

impl<D: Device> Track<D> {
    fn record(engine: &OnDevice<D>, commands: Vec<Command<D>>, is_kept: bool) -> Result<Option<Self>, Error> {
        if commands.is_empty() {
            return Ok(None);
        }
        let (mut launches, mut argument_bytes) = (0, 0);
        for command in &commands {
            if let Command::Launch(launch) = command {
                launches += 1;
                argument_bytes += if D::ARGUMENTS_IN_BUFFER { 0 } else { launch.arguments.len() as u64 };
            }
        }
        let recording = engine.device.record(&commands, is_kept)?;
        Ok(Some(Self { recording, launches, argument_bytes, _commands: commands }))
    }
}

fn unless_empty(buffer: Buffer) -> Option<Buffer> {
    (!buffer.is_empty()).then_some(buffer)
}

/// The commands, and where each upload goes.
type Written<D> = (Parts<Vec<Command<D>>>, Vec<Option<Buffer>>);

fn write<D: Device>(writer: &mut Writer<'_, D>, work: &Work<OnDevice<D>>) -> Result<Written<D>, Error> {
    let mut uploads = Vec::new();
    for target in &work.uploads {
        // Odd bytes go by way of a transient buffer. So do all after them, which would otherwise overtake.
        let is_direct = writer.commands.is_empty() && is_writable_whole::<D>(target);
        let mut first_stop = target.clone();
        if !is_direct && !target.is_empty() {
            first_stop = writer.transient(target.len())?;
            writer.copy(Some(&first_stop), target)?;
        }
        uploads.push(unless_empty(first_stop));
    }
    writer.tasks(&work.tasks, None)?;
    let once = std::mem::take(&mut writer.commands);

    let mut parts = Parts { once, rounds: Default::default(), endings: Default::default() };
    let Rounds { tasks, limit, flag, swaps, .. } = &work.rounds;
    let flag_in = |round: usize| flag.as_ref().map(|flag| swaps.in_round(round as u32, flag));
    for (round, tasks) in tasks.iter().enumerate().take(*limit as usize) {
        if round == 1 && swaps.0.is_empty() {
            parts.rounds[1] = parts.rounds[0].clone();
            parts.endings[1] = parts.endings[0].clone();
            break;
        }
        writer
            .tasks(tasks, flag_in(round + 1).map(|old_flag| Gate { old_flag, new_flag: flag_in(round) }))?;
        parts.rounds[round] = std::mem::take(&mut writer.commands);
        writer.tasks(&[], flag_in(round).map(|old_flag| Gate { old_flag, new_flag: None }))?;
        parts.endings[round] = std::mem::take(&mut writer.commands);
    }

    let reports = writer.scratch.reports.iter();
    parts.once.splice(..0, reports.map(|report| Command::Zero(Span::new(report.buffer.clone()))));
    Ok((parts, uploads))
}
