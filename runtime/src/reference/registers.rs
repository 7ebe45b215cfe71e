//! Gives each value and variable of a phase or a routine a register, which is used again once it is dead. So an
//! invocation's state grows with what is live at once, and not with the length of the program.

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Step, StepId, Type, VariableId, Verified};

use super::vector::vector_type;

/// A position in an invocation's registers.
pub type Register = u32;

/// Something that needs a register for each of its lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Held {
    Value(StepId),
    Variable(VariableId),
}

/// The first and last positions at which something must keep its register.
#[derive(Clone)]
struct Life {
    first: usize,
    last: usize,
}

pub struct Registers {
    places: FxHashMap<Held, usize>,
    /// By place.
    registers: Vec<Register>,
}

impl Registers {
    /// `ends` gives, at the position of each step that opens a block, that of its `End`. `count` is the
    /// number of registers that are taken, before and after.
    pub fn assign(program: &Verified, steps: &[(StepId, Step)], ends: &[usize], count: &mut usize) -> Self {
        let (places, lives) = lives(program, steps, ends);
        let mut by_death: Vec<usize> = (0..lives.len()).collect();
        by_death.sort_by_key(|&place| lives[place].last);
        let mut deaths = by_death.into_iter().peekable();

        let (mut registers, mut free) = (Vec::with_capacity(lives.len()), Vec::new());
        for life in &lives {
            while let Some(dead) = deaths.next_if(|&other| lives[other].last < life.first) {
                free.push(registers[dead]);
            }
            registers.push(free.pop().unwrap_or_else(|| {
                *count += 1;
                *count as Register - 1
            }));
        }
        Self { places, registers }
    }

    pub fn of(&self, held: Held, lane: usize) -> Register {
        self.registers[self.places[&held] + lane]
    }
}

/// The indices that a `Nest` is made of, outermost first. Any other index has none.
pub fn subscripts(program: &Verified, mut index: StepId) -> Vec<StepId> {
    let mut indices = Vec::new();
    while let Step::Nest { outer, inner, .. } = program.steps[index] {
        indices.push(inner);
        index = outer;
    }
    indices.extend((!indices.is_empty()).then_some(index));
    indices.reverse();
    indices
}

/// The lives in order of birth, and the place among them of each thing's first lane.
fn lives(
    program: &Verified,
    steps: &[(StepId, Step)],
    ends: &[usize],
) -> (FxHashMap<Held, usize>, Vec<Life>) {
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
        // A report on an access shows each of its indices.
        let indices = step.access().map(|(_, index, _)| subscripts(program, index)).unwrap_or_default();
        let window = step
            .access()
            .map(|(_, index, _)| program.steps[index])
            .filter(|it| matches!(it, Step::Window(_)));
        for held in step
            .operands()
            .chain(indices)
            .chain(window.iter().flat_map(Step::operands))
            .chain([id])
            .map(Held::Value)
            .chain(variable)
        {
            let lanes = match held {
                Held::Value(id) => vector_type(program, id).map_or(1, Type::lanes),
                Held::Variable(variable) => program.variables[variable].1.lanes(),
            };
            let place = *places.entry(held).or_insert(lives.len());
            if place == lives.len() {
                lives.resize(place + lanes, Life { first: position, last: position });
            }
            // What comes from outside a loop is needed again in its next round.
            let Life { first, last } = lives[place];
            let outermost = loops.iter().find(|&&start| start >= first);
            let last = last.max(outermost.map_or(position, |&start| ends[start]));
            lives[place..][..lanes].fill(Life { first, last });
        }
    }
    (places, lives)
}
