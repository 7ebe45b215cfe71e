//! Runs several workgroups at once, in the order that a seed names.
//!
//! Chance alone seldom pauses one invocation for as long as the others need to finish. So most seeds also
//! name one access to an array with atomics, after which invocations are held back until no other can run.

use twinlane_ir::internal::Verified;

use super::code::{Code, Instruction, Target};
use super::event::SLOTS;
use super::order::Chooser;
use super::schedule::{Progress, Scheduler};
use super::watch::{Halt, Machine};

/// After so many turns in which none got anywhere, the others are taken to wait for one that is held.
const PATIENCE: u32 = 4096;
/// So that one seed in so many at most runs the workgroups one by one.
const FEWEST_STYLES: u64 = 16;

/// What a seed does in one phase, besides its random choices.
pub struct Style {
    /// Whether each workgroup ends before the next starts, which shows one that waits for another.
    pub is_serial: bool,
    hold_after: Option<Target>,
}

impl Style {
    /// Seed 0 is serial, the next ones hold after each access in turn, and the one after those holds nothing.
    pub fn new(program: &Verified, code: &Code, seed: u64) -> Self {
        let sites = (0..).zip(&code.instructions).filter(|(_, instruction)| match instruction {
            Instruction::Load { array, .. }
            | Instruction::Store { array, .. }
            | Instruction::Atomic { array, .. } => program.arrays[*array].is_atomic,
            _ => false,
        });
        let sites: Vec<Target> = sites.map(|(at, _)| at).collect();
        let style = seed % FEWEST_STYLES.max(sites.len() as u64 + 2);
        Self { is_serial: style == 0, hold_after: sites.get((style as usize).wrapping_sub(1)).copied() }
    }
}

pub fn run(
    mut free: Vec<Scheduler<'_>>,
    mut ids: impl Iterator<Item = [u32; 3]>,
    style: &Style,
    chooser: &mut Chooser,
    machine: &mut Machine<'_>,
) -> Result<(), Halt> {
    let (mut running, mut held) = (Vec::<Scheduler<'_>>::new(), Vec::<Scheduler<'_>>::new());
    let (mut hold_after, mut idle_turns) = (style.hold_after, 0);
    loop {
        // Invocations that spin spend steps on each other's turns, and that must not use up the budget.
        let is_thrifty = machine.watch.has_spent_much();
        if (is_thrifty || idle_turns > PATIENCE) && hold_after.take().is_some() {
            running.append(&mut held);
            running.iter_mut().for_each(Scheduler::release);
        }
        while (!is_thrifty || running.is_empty())
            && !free.is_empty()
            && let Some((id, mut scheduler)) = ids.next().and_then(|id| Some((id, free.pop()?)))
        {
            scheduler.start_turns(id, hold_after, machine);
            running.push(scheduler);
        }
        if running.is_empty() || held.len() > SLOTS / 2 {
            // The latest goes first, and so finds the others half done.
            held.sort_by_key(|scheduler| scheduler.held_since);
            let Some(mut latest) = held.pop() else { return Ok(()) };
            latest.release();
            running.push(latest);
        }
        let chosen = chooser.below(running.len());
        let progress = running[chosen].take_turn(chooser, machine)?;
        idle_turns = if progress == Progress::Paused { idle_turns.saturating_add(1) } else { 0 };
        match progress {
            Progress::Paused | Progress::Arrived => {}
            Progress::Held => held.push(running.swap_remove(chosen)),
            Progress::Done => free.push(running.swap_remove(chosen)),
        }
    }
}
