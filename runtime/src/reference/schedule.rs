//! Runs the invocations of a workgroup: each in turn, or as a seed chooses.

use std::ops::Range;

use super::code::{Exchange, Meeting, Target};
use super::event::Clock;
use super::invocation::Stop;
use super::lockstep::Lanes;
use super::memory::NAME;
use super::order::Chooser;
use super::tile::Tiles;
use super::trail::Actor;
use super::watch::{Halt, Machine};
use super::workgroup::{Invocation, Workgroup};
use crate::Error;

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

/// Invocations that stop together: a subgroup, or the whole workgroup if the code has no subgroup operation.
#[derive(Clone)]
struct Team {
    members: Range<usize>,
    /// Where they go on from; `None` while they wait for the other teams, or have ended.
    next: Option<Target>,
    /// Where those that have stopped did so.
    stop: Option<Stop>,
    /// Under a schedule, how many have.
    arrivals: usize,
}

/// Runs the invocations of one workgroup at a time.
pub struct Scheduler<'a> {
    workgroup: Workgroup<'a>,
    invocations: &'a [Invocation],
    registers: Vec<u64>,
    tiles: Tiles,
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
    teams: Vec<Team>,
}

impl<'a> Scheduler<'a> {
    pub fn new(
        workgroup: Workgroup<'a>,
        invocations: &'a [Invocation],
        registers: Vec<u64>,
        stride: usize,
        slot: usize,
    ) -> Self {
        let (clock, ready, held) = (Clock { slot, ..Clock::default() }, Vec::new(), Vec::new());
        let count = invocations.len();
        let size = if workgroup.code.meets_in_subgroups { workgroup.subgroup_size as usize } else { count };
        let team = |first: usize| Team {
            members: first..count.min(first + size),
            next: None,
            stop: None,
            arrivals: 0,
        };
        Self {
            workgroup,
            invocations,
            registers,
            tiles: Tiles::default(),
            stride,
            clock,
            ready,
            held,
            hold_after: None,
            held_since: 0,
            teams: (0..count).step_by(size).map(team).collect(),
        }
    }

    pub fn run_workgroup<const WATCHED: bool>(
        &mut self,
        id: [u32; 3],
        machine: &mut Machine<'_>,
    ) -> Result<(), Halt> {
        let mut resume = Some(self.start(id, machine));
        if !self.workgroup.code.meets {
            self.teams[0].next = resume;
            return self.run_team::<WATCHED>(0, machine);
        }
        while let Some(next) = resume {
            self.teams.iter_mut().for_each(|team| team.next = Some(next));
            // Teams take turns, so that one may wait in a loop for another.
            while self.teams.iter().any(|team| team.next.is_some()) {
                (0..self.teams.len()).try_for_each(|team| self.run_team::<WATCHED>(team, machine))?;
            }
            resume = self.meet_as_workgroup(machine)?;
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

    /// Runs each invocation of a team to its next stop, unless the team is waiting.
    fn run_team<const WATCHED: bool>(&mut self, team: usize, machine: &mut Machine<'_>) -> Result<(), Halt> {
        let Team { ref members, next: Some(next), .. } = self.teams[team] else { return Ok(()) };
        let mut common = None;
        machine.watch.clock = self.clock;
        for invocation in &self.invocations[members.clone()] {
            let registers = &mut self.registers[invocation.position * self.stride..];
            let stop = self.workgroup.run::<WATCHED>(invocation, next, registers, machine);
            if WATCHED && let Some(halt) = machine.watch.halt.take() {
                return Err(halt);
            }
            if !matches!((stop, common), (Stop::Returned, Some(Stop::Returned))) {
                common = Some(arrive(stop, common)?);
            }
        }
        self.teams[team].stop = common;
        self.teams[team].next = self.meet_as_subgroup(team)?;
        Ok(())
    }

    /// Starts a workgroup that is to run turn by turn.
    pub fn start_turns(&mut self, id: [u32; 3], hold_after: Option<Target>, machine: &mut Machine<'_>) {
        self.hold_after = hold_after.filter(|_| self.stride > 0);
        let next = self.start(id, machine);
        self.make_ready(0..self.invocations.len(), next);
    }

    fn make_ready(&mut self, positions: Range<usize>, next: Target) {
        self.ready.extend(positions.rev().map(|position| (position, next)));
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
            stop => self.join_team(position, stop)?,
        }
        if !self.ready.is_empty() {
            return Ok(Progress::Arrived);
        }
        if !self.held.is_empty() {
            return Ok(Progress::Held);
        }
        let Some(resume) = self.meet_as_workgroup(machine)? else { return Ok(Progress::Done) };
        self.make_ready(0..self.invocations.len(), resume);
        Ok(Progress::Arrived)
    }

    /// The last of a subgroup to reach a subgroup operation sets them all going again.
    fn join_team(&mut self, position: usize, stop: Stop) -> Result<(), Halt> {
        let number = position / self.teams[0].members.len();
        let team = &mut self.teams[number];
        team.stop = Some(arrive(stop, team.stop)?);
        team.arrivals = (team.arrivals + 1) % team.members.len();
        if team.arrivals == 0
            && let Some(resume) = self.meet_as_subgroup(number)?
        {
            self.make_ready(self.teams[number].members.clone(), resume);
        }
        Ok(())
    }

    /// If a whole team has stopped at a subgroup operation, works that out, and gives where the team goes on.
    fn meet_as_subgroup(&mut self, team: usize) -> Result<Option<Target>, Halt> {
        let team = &mut self.teams[team];
        let Some(Stop::Waiting { meeting: Meeting::Subgroup(exchange), resume }) = team.stop else {
            return Ok(None);
        };
        team.stop = None;
        let members = team.members.clone();
        self.check_calls(members.clone(), resume)?;
        self.exchange(members, exchange, self.workgroup.subgroup_size);
        Ok(Some(resume))
    }

    /// Once no team can go on alone, gives where they all do, unless they have ended.
    fn meet_as_workgroup(&mut self, machine: &mut Machine<'_>) -> Result<Option<Target>, Halt> {
        let mut stops = self.teams.iter_mut().filter_map(|team| team.stop.take());
        let common = stops.try_fold(None, |others, stop| arrive(stop, others).map(Some))?;
        let Some(Stop::Waiting { meeting, resume }) = common else { return Ok(None) };
        let count = self.invocations.len();
        self.check_calls(0..count, resume)?;
        match meeting {
            Meeting::Barrier => self.clock.interval = machine.watch.next_interval(),
            Meeting::Tile(position) => {
                let Self { workgroup, invocations, registers, .. } = self;
                let actor = Actor { workgroup, invocation: &invocations[0], registers, at: resume - 1 };
                self.tiles.run(&workgroup.code.tile_steps[position as usize], actor, invocations, machine)?;
            }
            Meeting::Workgroup(exchange) | Meeting::Subgroup(exchange) => {
                self.exchange(0..count, exchange, count as u32);
            }
        }
        Ok(Some(resume))
    }

    /// Invocations that have come to one place through different calls are not together.
    fn check_calls(&self, mut members: Range<usize>, at: Target) -> Result<(), Halt> {
        let (code, first) = (self.workgroup.code, members.start);
        let calls = |position: usize| code.calls(at, &self.registers[position * self.stride..]);
        let are_together = code.frames.is_empty() || members.all(|other| calls(other).eq(calls(first)));
        if are_together { Ok(()) } else { Err(apart()) }
    }

    fn exchange(&mut self, members: Range<usize>, Exchange { to, op, ty, operands }: Exchange, size: u32) {
        let registers = &mut self.registers[members.start * self.stride..members.end * self.stride];
        let lanes = registers.chunks(self.stride).map(|lane| operands.map(|from| lane[from as usize]));
        let results = op.evaluate_lanes(ty, size, &lanes.collect::<Vec<_>>());
        for (lane, result) in registers.chunks_mut(self.stride).zip(results) {
            lane[to as usize] = result;
        }
    }
}

/// Checks that an invocation has not failed, and has stopped where the others did.
#[inline]
fn arrive(stop: Stop, others: Option<Stop>) -> Result<Stop, Halt> {
    match stop {
        Stop::Failed => Err(Halt::Asserted),
        _ if others.is_some_and(|others| others != stop) => Err(apart()),
        _ => Ok(stop),
    }
}

#[cold]
fn apart() -> Halt {
    let message = "only some of a group reached a barrier or a group operation, \
        which the verifier should have refused; please report this kernel";
    Error::device(NAME, message).into()
}
