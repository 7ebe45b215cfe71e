//! All that the reference does only on request: it looks for races, accesses out of bounds and broken
//! promises, counts steps, and cuts turns short.

use std::collections::BTreeMap;

use twinlane_ir::Program;
use twinlane_ir::internal::{Op, Space, StepId, Type, Verified};

use super::code::{Code, Instruction, Target};
use super::event::{Clock, Event, Sighting};
use super::memory::{Memory, Place};
use super::promise::{Breach, Promises};
use super::race::Detector;
use super::trail::{Actor, Trail};
use crate::{AccessKind, Error, OutOfBoundsEntry, OutOfBoundsList, Result};

/// What stands in for [`Op::evaluate`].
pub type Evaluator = fn(Op, Type, [u64; 3]) -> u64;

#[derive(Clone, Copy, Default)]
pub struct Checks {
    pub subgroup_size: Option<u32>,
    pub detects_races: bool,
    pub lists_out_of_bounds: bool,
    pub holds_to_promises: bool,
    pub schedule: Option<u64>,
    pub step_budget: Option<u64>,
    pub evaluator: Option<Evaluator>,
}

/// Why a dispatch is stopped.
pub enum Halt {
    Failed(Error),
    /// An assertion does not hold, and the log has it.
    Asserted,
    /// This access races with another.
    Race(Box<Sighting>),
    /// The budget ran out in this loop, or else in this call.
    OutOfSteps {
        trail: Box<Trail>,
        is_loop: bool,
    },
    /// This invocation does what unchecked code must not.
    Breach(Box<(Breach, [u32; 3], Trail)>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

enum Search {
    None,
    AnyRace(Detector),
    PartnerOf(Event),
}

/// What the invocations of one dispatch act on.
pub struct Machine<'a> {
    pub memory: Memory<'a>,
    pub watch: Watch<'a>,
}

/// The watch over one dispatch.
pub struct Watch<'a> {
    program: &'a Verified,
    checks: Checks,
    search: Search,
    promises: Option<Promises>,
    /// For each step, its first access out of bounds, the array's length, and their number.
    strays: BTreeMap<StepId, (Sighting, u32, u64)>,
    steps: u64,
    /// For each instruction of the phase that repeats a loop or calls, the steps so far when it last did.
    repeated_at: Vec<u64>,
    intervals: u64,
    /// That of the running workgroup.
    pub clock: Clock,
    /// The access after which the running invocation steps aside in any case.
    pub hold_after: Option<Target>,
    /// The accesses that others could see, until the running invocation steps aside.
    pub turn: u64,
    /// Whether it steps aside each time it goes round a loop.
    pub pauses_in_loops: bool,
    pub halt: Option<Halt>,
}

impl<'a> Watch<'a> {
    /// With `racing`, it looks only for the access that this one races with.
    pub fn new(
        program: &'a Verified,
        checks: Checks,
        memory: &Memory<'_>,
        racing: Option<Event>,
    ) -> Result<Self> {
        let search = match racing {
            Some(event) => Search::PartnerOf(event),
            None if checks.detects_races => Search::AnyRace(Detector::new(program, memory)?),
            None => Search::None,
        };
        Ok(Self {
            program,
            checks,
            search,
            promises: checks.holds_to_promises.then(|| Promises::new(program, memory.slots())).transpose()?,
            strays: BTreeMap::new(),
            steps: 0,
            repeated_at: Vec::new(),
            clock: Clock::default(),
            intervals: 0,
            hold_after: None,
            turn: u64::MAX,
            pauses_in_loops: false,
            halt: None,
        })
    }

    pub fn is_on(&self) -> bool {
        let Checks { detects_races, schedule, step_budget, .. } = self.checks;
        detects_races || schedule.or(step_budget).is_some() || self.sees_everything()
    }

    pub fn seed(&self) -> Option<u64> {
        self.checks.schedule
    }

    /// Whether an eighth of the step budget is gone.
    pub fn has_spent_much(&self) -> bool {
        self.checks.step_budget.is_some_and(|budget| self.steps > budget / 8)
    }

    /// Whether it must see operations, and loads from `read` buffers.
    pub fn sees_everything(&self) -> bool {
        self.checks.lists_out_of_bounds || self.checks.holds_to_promises || self.checks.evaluator.is_some()
    }

    /// Works out an operation. Also gives whether the invocation must stop.
    #[inline]
    pub fn apply(&mut self, actor: Actor<'_>, (op, ty, operands): (Op, Type, [u64; 3])) -> (u64, bool) {
        if self.promises.is_some()
            && let Err(breach) = Promises::operation(op, ty, operands)
        {
            self.halt = Some(Halt::Breach(Box::new((breach, actor.gid(), actor.trail()))));
            return (0, true);
        }
        (self.checks.evaluator.map_or_else(|| op.evaluate(ty, operands), |it| it(op, ty, operands)), false)
    }

    pub fn start_phase(&mut self, code: &Code) {
        self.clock.phase = self.intervals + 1;
        if self.checks.step_budget.is_some() {
            self.repeated_at = vec![0; code.instructions.len()];
        }
    }

    pub fn next_interval(&mut self) -> u64 {
        self.intervals += 1;
        self.intervals
    }

    /// Sees an access. A store has just been made, to an element that held `old`. Gives whether the invocation
    /// must stop.
    #[inline]
    pub fn access(
        &mut self,
        actor: Actor<'_>,
        (kind, place, old): (AccessKind, Place, u128),
        memory: &Memory<'_>,
    ) -> bool {
        let (space, length) = (self.program.arrays[place.array].space, memory.length(place.array));
        let is_within = place.index < length.into();
        let matters = match is_within {
            true => matches!(space, Space::WriteBuffer | Space::Shared),
            false => self.checks.lists_out_of_bounds || self.checks.holds_to_promises,
        };
        if !matters {
            return false;
        }
        let stored = (kind != AccessKind::Load).then(|| memory.load_whole(place));
        let event = Event { kind, place, stored, clock: self.clock };
        if !is_within {
            self.strays.entry(actor.step()).or_insert_with(|| (Sighting::new(event, actor), length, 0)).2 +=
                1;
        }
        if let Some(Err(breach)) =
            self.promises.as_mut().map(|it| it.access(self.program, &event, actor, length))
        {
            self.halt = Some(Halt::Breach(Box::new((breach, actor.gid(), actor.trail()))));
            return true;
        }
        if !is_within {
            return false;
        }
        let races = match &mut self.search {
            Search::None => false,
            Search::AnyRace(detector) => {
                detector.record(&event, event.stored.is_some_and(|new| new != old)).is_none()
            }
            Search::PartnerOf(racing) => racing.races_with(&event, space),
        };
        if races {
            self.halt = Some(Halt::Race(Box::new(Sighting::new(event, actor))));
        }
        self.turn -= 1;
        races || self.turn == 0 || self.hold_after == Some(actor.at)
    }

    /// Counts the step of going round a loop again, or of calling a routine. Gives whether to stop.
    #[inline]
    pub fn repeat(&mut self, actor: Actor<'_>) -> bool {
        let Some(budget) = self.checks.step_budget else { return false };
        self.steps += 1;
        self.repeated_at[actor.at as usize] = self.steps;
        if self.steps > budget {
            self.halt = Some(self.out_of_steps(actor));
        }
        self.steps > budget || self.pauses_in_loops
    }

    /// The loops around an endless one stand still, and those within it keep ending. So it is the outermost
    /// around the invocation, through its calls too, that went round in the second half of the budget.
    #[cold]
    fn out_of_steps(&self, actor: Actor<'_>) -> Halt {
        let code = actor.workgroup.code;
        let loop_around = |at: Target| {
            (at..code.instructions.len() as Target).rfind(|&foot| match code.instructions[foot as usize] {
                Instruction::Repeat { body } | Instruction::RepeatFor { body, .. } => {
                    body <= at && self.repeated_at[foot as usize] > self.steps / 2
                }
                _ => false,
            })
        };
        let places = [actor.at].into_iter().chain(code.calls(actor.at, actor.registers).map(|(at, _)| at));
        let foot = places.filter_map(loop_around).last();
        let trail = Box::new(Actor { at: foot.unwrap_or(actor.at), ..actor }.trail());
        Halt::OutOfSteps { trail, is_loop: foot.is_some() }
    }

    /// Adds the accesses that fell out of bounds to `list`.
    pub fn list_strays(&self, source: &Program, list: &mut OutOfBoundsList) -> Result<()> {
        if self.strays.is_empty() {
            return Ok(());
        }
        let trails = self.strays.values().map(|(first, ..)| &first.trail).take(OutOfBoundsList::MAX_ENTRIES);
        let mut sites = Trail::sites(&Vec::from_iter(trails), source, self.program)?.into_iter();
        for &(ref first, length, count) in self.strays.values() {
            let (length, dimension) = first.trail.bound(self.program, first.event.place.array, length);
            match sites.next().map(|site| first.access(self.program, site)) {
                Some(first) => list.add(OutOfBoundsEntry { first, length, dimension, count }),
                None => list.unlisted += count,
            }
        }
        Ok(())
    }
}
