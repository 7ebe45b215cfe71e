//! Cuts a sequence into leaves, and has the device record them.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use twinlane_lower::host::HostAction;

use super::command::Command;
use super::context::Context;
use super::copies::is_writable_whole;
use super::queue::Queue;
use super::script::{Leaf, Part, Piece, Scratch, Script, Track};
use super::writer::Writer;
use crate::binding::Binding;
use crate::host::lock;
use crate::sequence::{Call, Names, Rounds, Task, Work};
use crate::{Buffer, Error};

/// A prepared sequence also records this many rounds as one, since a replay has a cost of its own.
pub const RUN_OF_ROUNDS: u32 = 16;

impl<Q: Queue> Script<Q> {
    pub fn new(context: &Context<Q>, work: &Work, is_kept: bool) -> Result<Self, Error> {
        let mut script = Self {
            pieces: Mutex::default(),
            tree: Vec::new(),
            leaves: Vec::new(),
            uploads: work.uploads.clone(),
            leases: Vec::new(),
            kept: is_kept.then(|| work.calls.iter().map(|call| Arc::clone(&call.dispatch.kernel)).collect()),
        };
        // Odd bytes go by way of a transient buffer. So do all after them, which would otherwise overtake.
        let mut copies = Vec::new();
        for to in script.uploads.iter_mut().filter(|to| !to.is_empty()) {
            if !copies.is_empty() || !is_writable_whole::<Q>(to) {
                let lease = context.transient(to.len())?;
                let from = lease.padded_part(to.len());
                copies.push(HostAction::Copy { from: from.clone(), to: std::mem::replace(to, from) });
                script.leases.push(lease);
            }
        }
        script.tree = script.cut(copies, &work.tasks, work);
        script.record_ahead(context, work, &script.tree, &mut work.start.names.clone())?;
        Ok(script)
    }

    /// `steps` come before `tasks`.
    fn cut(&mut self, mut steps: Vec<Task>, tasks: &[Task], work: &Work) -> Vec<Part> {
        let mut parts = Vec::new();
        for task in tasks {
            let HostAction::Repeat(rounds, body) = task else {
                steps.push(task.clone());
                continue;
            };
            parts.extend((!steps.is_empty()).then(|| self.leaf(std::mem::take(&mut steps), None, work)));
            parts.push(if body.iter().any(|task| matches!(task, HostAction::Repeat(..))) {
                let zeroing = rounds.flag.iter().cloned().map(HostAction::Zero).collect();
                Part::Nest(rounds.clone(), self.cut(zeroing, body, work))
            } else {
                self.leaf(body.clone(), Some(rounds.clone()), work)
            });
        }
        parts.extend((!steps.is_empty()).then(|| self.leaf(steps, None, work)));
        parts
    }

    fn leaf(&mut self, tasks: Vec<Task>, rounds: Option<Rounds>, work: &Work) -> Part {
        let is_used = |name: &&Buffer| {
            let is_in = |buffer: &Buffer| name.contains(buffer);
            let uses = |task: &Task| match task {
                HostAction::Zero(buffer) => is_in(buffer),
                HostAction::Copy { from, to } => is_in(from) || is_in(to),
                HostAction::Launch(call) => {
                    let Call { buffers, grid_source, .. } = &work.calls[*call];
                    buffers.iter().chain(grid_source.iter().map(|source| &source.words)).any(is_in)
                }
                HostAction::Repeat(..) | HostAction::Check(_) | HostAction::Collective(_) => true,
            };
            let steers = |it: &Rounds| it.swaps.as_flattened().iter().chain(&it.flag).any(is_in);
            tasks.iter().any(uses) || rounds.iter().any(steers)
        };
        let names = work.start.names.all().filter(is_used).cloned().collect();
        lock(&self.pieces).push(Vec::with_capacity(1));
        self.leaves.push(Leaf { tasks, rounds, names });
        Part::Leaf(self.leaves.len() - 1)
    }

    /// Records each leaf once, so that whatever can be refused is. It guesses what the names will mean.
    fn record_ahead(
        &self,
        context: &Context<Q>,
        work: &Work,
        parts: &[Part],
        names: &mut Names,
    ) -> Result<(), Error> {
        for part in parts {
            let rounds = match part {
                Part::Nest(_, body) => self.record_ahead(context, work, body, names).map(|()| &None)?,
                &Part::Leaf(leaf) => {
                    self.piece(context, work, &self.leaves[leaf], &mut lock(&self.pieces)[leaf], names)?;
                    &self.leaves[leaf].rounds
                }
            };
            rounds.iter().for_each(|it| *names = names.in_last_of(it.limit, &it.swaps));
        }
        Ok(())
    }

    /// The position of a leaf's piece for these names. It is recorded now if they are new to it.
    pub fn piece(
        &self,
        context: &Context<Q>,
        work: &Work,
        leaf: &Leaf,
        pieces: &mut Vec<Piece<Q>>,
        names: &Names,
    ) -> Result<usize, Error> {
        let agrees =
            |it: &Piece<Q>| leaf.names.iter().all(|name| it.names.meaning(name) == names.meaning(name));
        if let Some(position) = pieces.iter().position(agrees) {
            return Ok(position);
        }
        let mut scratch = Scratch::default();
        let launches = leaf.tasks.len() * if leaf.rounds.is_some() { 4 } else { 1 };
        scratch.arguments.capacity = Buffer::ALIGNMENT * launches.max(1);
        scratch.control.capacity = Buffer::ALIGNMENT;
        let mut piece =
            Piece { tracks: Vec::new(), scratch, names: names.clone(), bindings: None, has_arguments: false };
        self.record(context, work, leaf, &mut piece)?;
        pieces.push(piece);
        Ok(pieces.len() - 1)
    }

    /// Brings the pieces up to date with the parameters and grids of their launches.
    pub fn refresh(
        &self,
        context: &Context<Q>,
        work: &Work,
        pieces: &mut [Vec<Piece<Q>>],
    ) -> Result<(), Error> {
        for (leaf, pieces) in self.leaves.iter().zip(pieces).filter(|_| self.kept.is_some()) {
            let is_current = |kept: &Vec<_>| kept.iter().eq(bindings(leaf, work));
            let mut stale =
                pieces.iter_mut().filter(|piece| !piece.bindings.as_ref().is_some_and(is_current));
            stale.try_for_each(|piece| self.record(context, work, leaf, piece))?;
        }
        Ok(())
    }

    fn record(
        &self,
        context: &Context<Q>,
        work: &Work,
        leaf: &Leaf,
        piece: &mut Piece<Q>,
    ) -> Result<(), Error> {
        let scratch = &mut piece.scratch;
        (piece.bindings, piece.has_arguments) = (None, false);
        // The blocks' sizes are known only once the commands that point into them are written.
        let mut lists = loop {
            scratch.argument_bytes = 0;
            for block in [&mut scratch.arguments, &mut scratch.control] {
                if block.contents.len() > block.capacity {
                    (block.capacity, block.buffer) =
                        (block.contents.len().next_multiple_of(Buffer::ALIGNMENT), None);
                }
                (block.contents, block.padding) = (Vec::new(), 0);
            }
            let mut writer = Writer { context, scratch, commands: Vec::new(), is_gated: false };
            let lists = writer.leaf(leaf, &work.calls, &piece.names)?;
            if [&scratch.arguments, &scratch.control].iter().all(|it| it.contents.len() <= it.capacity) {
                break lists;
            }
        };
        if let Some(repeat) = &leaf.rounds
            && self.kept.is_some()
            && repeat.limit >= RUN_OF_ROUNDS
        {
            let run = (0..RUN_OF_ROUNDS).flat_map(|round| &lists[track_of(repeat, round)]).cloned().collect();
            lists.push(run);
        }
        let unrecorded =
            || Track { recording: Default::default(), commands: Vec::new(), launches: 0, argument_bytes: 0 };
        piece.tracks.resize_with(lists.len(), unrecorded);
        for (track, commands) in piece.tracks.iter_mut().zip(lists) {
            if !commands.is_empty() {
                let made = context.queue.record(&mut track.recording, &commands, self.kept.is_some())?;
                context.counters.record(|count| count.recordings += made);
            }
            let launches =
                commands.iter().filter_map(|it| if let Command::Launch(it) = it { Some(it) } else { None });
            track.launches = launches.clone().count() as u64;
            track.argument_bytes =
                if Q::IS_WEBGPU { 0 } else { launches.map(|it| it.arguments.len() as u64).sum() };
            track.commands = commands;
        }
        piece.bindings = self.kept.is_some().then(|| bindings(leaf, work).cloned().collect());
        Ok(())
    }

    /// The positions of the tracks that run some rounds of a leaf.
    pub fn tracks(&self, leaf: usize, rounds: Range<u32>, mut add: impl FnMut(usize)) {
        let Some(repeat) = &self.leaves[leaf].rounds else { return add(1) };
        let mut round = rounds.start;
        while round < rounds.end {
            let is_run =
                self.kept.is_some() && round.is_multiple_of(2) && rounds.end - round >= RUN_OF_ROUNDS;
            add(if is_run { track_of(repeat, 1) + 2 } else { track_of(repeat, round) });
            round += if is_run { RUN_OF_ROUNDS } else { 1 };
        }
        add(track_of(repeat, rounds.end - 1) + 1);
    }
}

fn bindings<'a>(leaf: &'a Leaf, work: &'a Work) -> impl Iterator<Item = &'a Binding> {
    let calls =
        leaf.tasks.iter().filter_map(|task| if let HostAction::Launch(it) = task { Some(*it) } else { None });
    calls.map(|call| &work.calls[call].dispatch.binding)
}

fn track_of(repeat: &Rounds, round: u32) -> usize {
    if repeat.swaps.is_empty() || round.is_multiple_of(2) { 1 } else { 3 }
}
