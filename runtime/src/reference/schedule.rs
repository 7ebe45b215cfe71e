//! Runs the invocations of a workgroup: each in turn, or as a seed chooses.

use twinlane_ir::internal::Verified;

use super::code::{Meeting, Target};
use super::event::Clock;
use super::invocation::Stop;
use super::lockstep::Lanes;
use super::memory::NAME;
use super::order::Chooser;
use super::watch::{Halt, Machine, Watch};
use super::workgroup::{Invocation, Workgroup};
use crate::{Error, Result};

/// What one turn of a workgroup has come to.
#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    /// The invocation has stepped aside.
    Paused,
    /// It has reached its next stop.
    Arrived,
    /// None of the workgroup can run before those that are held are released.
    Held,
    Done,
}

/// Runs the invocations of one workgroup at a time.
pub struct Scheduler<'a> {
    program: &'a Verified,
    workgroup: Workgroup<'a>,
    invocations: &'a [Invocation],
    registers: Vec<u64>,
    /// From one invocation's registers to the next; zero when each ends before the next starts.
    stride: usize,
    clock: Clock,
    /// Under a schedule, each invocation that has not reached its stop, and its next instruction.
    ready: Vec<(usize, Target)>,
    /// The same for those that are held, having made the access at `hold_after`.
    held: Vec<(usize, Target)>,
    hold_after: Option<Target>,
    /// When the first of them was held.
    pub held_since: u64,
    /// Where the others have stopped.
    common: Option<Stop>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        program: &'a Verified,
        workgroup: Workgroup<'a>,
        invocations: &'a [Invocation],
        registers: Vec<u64>,
        stride: usize,
        slot: usize,
    ) -> Self {
        let (clock, ready, held) = (Clock { slot, ..Clock::default() }, Vec::new(), Vec::new());
        Self {
            program,
            workgroup,
            invocations,
            registers,
            stride,
            clock,
            ready,
            held,
            hold_after: None,
            held_since: 0,
            common: None,
        }
    }

    pub fn run_workgroup<const WATCHED: bool>(
        &mut self,
        id: [u32; 3],
        machine: &mut Machine<'_>,
    ) -> Result<(), Halt> {
        let mut next = self.start(id, machine);
        while let Some(Stop::Waiting { meeting, resume }) = self.run_round::<WATCHED>(next, machine)? {
            self.meet(meeting, &mut machine.watch);
            next = resume;
        }
        Ok(())
    }

    /// Gives the instruction from which each invocation goes on alone.
    fn start(&mut self, id: [u32; 3], Machine { memory, watch }: &mut Machine<'_>) -> Target {
        let interval = watch.next_interval();
        self.clock = Clock { interval, workgroup: interval, phase: watch.clock.phase, slot: self.clock.slot };
        self.workgroup.id = id;
        memory.start_workgroup(self.clock.slot);
        let lanes =
            Lanes { invocations: self.invocations, registers: &mut self.registers, stride: self.stride };
        if self.stride > 0 && !watch.sees_everything() { lanes.run(&self.workgroup, memory) } else { 0 }
    }

    /// Runs every invocation from `next` to its next stop, which is the same for all.
    fn run_round<const WATCHED: bool>(
        &mut self,
        next: Target,
        machine: &mut Machine<'_>,
    ) -> Result<Option<Stop>, Halt> {
        let mut common = None;
        machine.watch.clock = self.clock;
        for invocation in self.invocations {
            let registers = &mut self.registers[invocation.position * self.stride..];
            let stop = self.workgroup.run::<WATCHED>(invocation, next, registers, machine);
            if WATCHED && let Some(halt) = machine.watch.halt.take() {
                return Err(halt);
            }
            if !matches!((stop, common), (Stop::Returned, Some(Stop::Returned))) {
                common = Some(self.arrive(invocation, stop, common)?);
            }
        }
        Ok(common)
    }

    /// Starts a workgroup that is to run turn by turn.
    pub fn start_turns(&mut self, id: [u32; 3], hold_after: Option<Target>, machine: &mut Machine<'_>) {
        self.hold_after = hold_after.filter(|_| self.stride > 0);
        let next = self.start(id, machine);
        self.make_ready(next);
    }

    fn make_ready(&mut self, next: Target) {
        self.ready.extend((0..self.invocations.len()).rev().map(|position| (position, next)));
    }

    /// Lets those that are held go on, and holds no more.
    pub fn release(&mut self) {
        self.hold_after = None;
        self.ready.append(&mut self.held);
    }

    /// Runs whichever invocation `chooser` says, and for as long.
    pub fn take_turn(&mut self, chooser: &mut Chooser, machine: &mut Machine<'_>) -> Result<Progress, Halt> {
        let (chosen, turn, may_pause) = (chooser.below(self.ready.len()), chooser.turn(), self.stride > 0);
        let Machine { memory, watch } = machine;
        memory.enter(self.clock.slot);
        (watch.clock, watch.hold_after) = (self.clock, self.hold_after);
        // Waiting costs fewest steps if those that spin step aside at once, and no others do.
        watch.pauses_in_loops = may_pause && watch.has_spent_much();
        watch.turn = if may_pause && !watch.pauses_in_loops { turn } else { u64::MAX };
        let (position, next) = self.ready.swap_remove(chosen);
        let (invocation, registers) =
            (&self.invocations[position], &mut self.registers[position * self.stride..]);
        match self.workgroup.run::<true>(invocation, next, registers, machine) {
            Stop::Paused { resume } => {
                machine.watch.halt.take().map_or(Ok(()), Err)?;
                if self.hold_after != Some(resume.wrapping_sub(1)) {
                    self.ready.push((position, resume));
                    return Ok(Progress::Paused);
                }
                if self.held.is_empty() {
                    self.held_since = machine.watch.next_interval();
                }
                self.held.push((position, resume));
            }
            stop => self.common = Some(self.arrive(invocation, stop, self.common)?),
        }
        if !self.ready.is_empty() {
            return Ok(Progress::Arrived);
        }
        if !self.held.is_empty() {
            return Ok(Progress::Held);
        }
        let Some(Stop::Waiting { meeting, resume }) = self.common.take() else { return Ok(Progress::Done) };
        self.meet(meeting, &mut machine.watch);
        self.make_ready(resume);
        Ok(Progress::Arrived)
    }

    /// Checks that an invocation has not failed, and has stopped where the others did.
    #[inline]
    fn arrive(&self, invocation: &Invocation, stop: Stop, others: Option<Stop>) -> Result<Stop> {
        if let Stop::Failed { assertion } = stop {
            let gid = self.workgroup.gid(invocation);
            return Err(Error::assertion(self.program.assertions[assertion as usize].text().as_str(), gid));
        }
        if others.is_some_and(|others| others != stop) {
            let message = "only some of a workgroup reached a barrier or a subgroup operation, \
                which the verifier should have refused; please report this kernel";
            return Err(Error::device(NAME, message));
        }
        Ok(stop)
    }

    fn meet(&mut self, meeting: Meeting, watch: &mut Watch<'_>) {
        let Meeting::Subgroup { to, op, ty, operands } = meeting else {
            self.clock.interval = watch.next_interval();
            return;
        };
        let size = self.workgroup.subgroup_size;
        for subgroup in self.registers.chunks_mut(self.stride * size as usize) {
            let lanes = subgroup.chunks(self.stride).map(|lane| operands.map(|from| lane[from as usize]));
            let results = op.evaluate_lanes(ty, size, &lanes.collect::<Vec<_>>());
            for (lane, result) in subgroup.chunks_mut(self.stride).zip(results) {
                lane[to as usize] = result;
            }
        }
    }
}
