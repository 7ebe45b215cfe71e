//! Gives each value and variable of a phase a register, which is used again once it is dead. So an
//! invocation's state grows with what is live at once, and not with the length of the program.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Step, StepId, VariableId};

/// A position in an invocation's registers.
pub type Register = u32;

/// Something that needs a register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Held {
    Value(StepId),
    Variable(VariableId),
}

/// The first and last positions at which something must keep its register.
struct Life {
    first: usize,
    last: usize,
}

pub struct Registers {
    places: FxHashMap<Held, usize>,
    /// By place.
    registers: Vec<Register>,
    pub count: usize,
}

impl Registers {
    /// `ends` gives, at the position of each step that opens a block, that of its `End`.
    pub fn assign(steps: &[(StepId, Step)], ends: &[usize]) -> Self {
        let (places, lives) = lives(steps, ends);
        let mut by_death: Vec<usize> = (0..lives.len()).collect();
        by_death.sort_by_key(|&place| lives[place].last);
        let mut deaths = by_death.into_iter().peekable();

        let (mut registers, mut free, mut count) = (Vec::with_capacity(lives.len()), Vec::new(), 0);
        for life in &lives {
            while let Some(dead) = deaths.next_if(|&other| lives[other].last < life.first) {
                free.push(registers[dead]);
            }
            registers.push(free.pop().unwrap_or_else(|| {
                count += 1;
                count - 1
            }));
        }
        Self { places, registers, count: count as usize }
    }

    pub fn of(&self, held: Held) -> Register {
        self.registers[self.places[&held]]
    }
}

/// The lives in order of birth, and the place of each thing among them.
fn lives(steps: &[(StepId, Step)], ends: &[usize]) -> (FxHashMap<Held, usize>, Vec<Life>) {
    let (mut places, mut lives) = (FxHashMap::default(), Vec::new());
    // Where the open loops start, outermost first.
    let mut loops: Vec<usize> = Vec::new();
    for (position, &(id, step)) in steps.iter().enumerate() {
        loops.pop_if(|start| ends[*start] == position);
        // A `for` reads its bounds and its counter in every round.
        let is_for = matches!(step, Step::For { .. });
        if is_for || step == Step::Loop {
            loops.push(position);
        }
        let variable = match step {
            Step::Read(variable) | Step::Write { variable, .. } => Some(Held::Variable(variable)),
            _ => None,
        };
        for held in step.operands().chain([id]).map(Held::Value).chain(variable) {
            let place = *places.entry(held).or_insert(lives.len());
            if place == lives.len() {
                lives.push(Life { first: position, last: position });
            }
            // What comes from outside a loop is needed again in its next round.
            let life = &mut lives[place];
            let outermost = loops.iter().find(|&&start| start >= life.first);
            life.last = life.last.max(outermost.map_or(position, |&start| ends[start]));
        }
    }
    (places, lives)
}
