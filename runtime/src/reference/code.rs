//! A phase's steps, with blocks turned into jumps and values into registers.

use twinlane_ir::internal::{ArrayId, AtomicOp, Builtin, Op, Phase, Step, StepId, Type, Verified, each};

use super::registers::{Held, Register, Registers};

/// A position in [`Code::instructions`].
pub type Target = u32;

/// What a [`Step`] becomes. `to` is where its value goes.
#[derive(Clone, Copy, Debug)]
pub enum Instruction {
    /// Gives these bits.
    Constant { to: Register, bits: u64 },
    /// Gives one of the invocation's built-in values.
    Builtin { to: Register, builtin: Builtin },
    /// Gives the parameter at this position.
    Param { to: Register, position: u32 },
    /// Gives the elements of an array.
    Len { to: Register, array: ArrayId },
    /// Reads or writes a variable.
    Copy { to: Register, from: Register },
    /// Works out an operation, which reads as many operands as it has.
    Apply { to: Register, op: Op, ty: Type, operands: [Register; 3] },
    /// Gives an element, or zero out of bounds.
    Load { to: Register, array: ArrayId, index: Register },
    /// Sets an element, unless it is out of bounds.
    Store { array: ArrayId, index: Register, value: Register },
    /// Updates an element, and gives what it held.
    Atomic { to: Register, op: AtomicOp, array: ArrayId, index: Register, operands: [Register; 2] },
    /// Zeroes the invocation's copy of a private array.
    Clear(ArrayId),
    /// Fails the dispatch unless the condition holds.
    Assert { condition: Register, assertion: u32 },
    /// Adds a value to the line that is to be printed.
    Show(Register),
    /// Logs that line, with the format at this position.
    Print(u32),
    /// Goes on elsewhere.
    Jump(Target),
    /// Jumps if the truth of the condition is `when`.
    JumpIf { condition: Register, when: bool, target: Target },
    /// Sets the counter, and jumps out if there is no first round.
    EnterFor { counter: Counter, start: Register, exit: Target },
    /// Moves the counter on, and jumps back if there is another round.
    RepeatFor { counter: Counter, body: Target },
    /// Goes back to a `while`'s condition.
    Repeat { body: Target },
    /// Waits for the workgroup, which then does this together.
    Meet(Meeting),
    /// Ends the invocation.
    Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub ty: Type,
    pub value: Register,
    pub end: Register,
    pub step: Register,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meeting {
    Barrier,
    Subgroup { to: Register, op: Op, ty: Type, operands: [Register; 2] },
}

/// One phase, ready to run.
pub struct Code {
    /// The last is a `Return`.
    pub instructions: Vec<Instruction>,
    /// The step that each instruction but the last comes from. The foot of a loop has its opener.
    pub steps: Vec<StepId>,
    pub registers: usize,
    /// Whether invocations wait for each other, and so need registers of their own.
    pub meets: bool,
    /// Whether the program does, in any phase.
    pub prints: bool,
}

impl Code {
    pub fn new(program: &Verified, phase: &Phase) -> Self {
        let ids = phase.replay.iter().copied().chain(each(phase.steps.clone()));
        let steps: Vec<(StepId, Step)> = ids.map(|id| (id, program.steps[id])).collect();
        let (partners, ends) = match_blocks(&steps);
        let registers = Registers::assign(&steps, &ends);
        let mut translator = Translator { steps: &steps, partners, registers, loops: Vec::new() };

        // Targets are positions of steps, until it is known where each step's instructions start.
        let (mut instructions, mut starts, mut origins) = (Vec::new(), Vec::new(), Vec::new());
        for (position, (id, step)) in steps.iter().enumerate() {
            starts.push(instructions.len() as Target);
            let instruction = translator.translate(position);
            let fence =
                matches!(step, Step::UniformLoad { .. }).then_some(Instruction::Meet(Meeting::Barrier));
            instructions.extend([fence, instruction, fence].into_iter().flatten());
            let origin = if *step == Step::End { steps[translator.partners[position]].0 } else { *id };
            origins.resize(instructions.len(), origin);
        }
        starts.push(instructions.len() as Target);
        instructions.push(Instruction::Return);
        for instruction in &mut instructions {
            if let Instruction::Jump(target)
            | Instruction::JumpIf { target, .. }
            | Instruction::EnterFor { exit: target, .. }
            | Instruction::Repeat { body: target }
            | Instruction::RepeatFor { body: target, .. } = instruction
            {
                *target = starts[*target as usize];
            }
        }
        let meets = instructions.iter().any(|instruction| matches!(instruction, Instruction::Meet(_)));
        Self {
            instructions,
            steps: origins,
            registers: translator.registers.count,
            meets,
            prints: !program.prints.is_empty(),
        }
    }
}

/// Gives two tables by position. In the first, an opener or `Else` has its block's next marker, and
/// an `End` its opener. In the second, an opener has its `End`.
fn match_blocks(steps: &[(StepId, Step)]) -> (Vec<usize>, Vec<usize>) {
    let (mut partners, mut ends) = (vec![0; steps.len()], vec![0; steps.len()]);
    // Each open block's opener, and its latest marker.
    let mut open = Vec::new();
    for (position, (_, step)) in steps.iter().enumerate() {
        if step.opens_block() {
            open.push((position, position));
        } else if let Some((opener, latest)) = open.pop_if(|_| matches!(step, Step::Else | Step::End)) {
            partners[latest] = position;
            if *step == Step::Else {
                open.push((opener, position));
            } else {
                (partners[position], ends[opener]) = (opener, position);
            }
        }
    }
    (partners, ends)
}

struct Translator<'a> {
    steps: &'a [(StepId, Step)],
    partners: Vec<usize>,
    registers: Registers,
    /// The position of each open loop's `End`.
    loops: Vec<Target>,
}

impl Translator<'_> {
    fn translate(&mut self, position: usize) -> Option<Instruction> {
        let (id, step) = self.steps[position];
        let register = |id| self.registers.of(Held::Value(id));
        let variable = |variable| self.registers.of(Held::Variable(variable));
        let to = register(id);
        let mut operands = [to; 3];
        for (operand, id) in operands.iter_mut().zip(step.operands()) {
            *operand = register(id);
        }
        let [a, b, c] = operands;
        let partner = self.partners[position] as Target;
        let loop_end = self.loops.last().copied().unwrap_or(0);
        let unless =
            |when: bool, end: Target| Instruction::JumpIf { condition: a, when: !when, target: end + 1 };

        Some(match step {
            Step::Constant(constant) => Instruction::Constant { to, bits: constant.bits },
            Step::Builtin(builtin) => Instruction::Builtin { to, builtin },
            Step::Param(position) => Instruction::Param { to, position },
            Step::Len(array) => Instruction::Len { to, array },
            Step::Read(source) => Instruction::Copy { to, from: variable(source) },
            Step::Write { variable: target, .. } => Instruction::Copy { to: variable(target), from: a },
            Step::Apply { op, ty, .. } if op.is_subgroup() => {
                Instruction::Meet(Meeting::Subgroup { to, op, ty, operands: [a, b] })
            }
            // The register of a right side that was skipped holds anything, so it must not be mixed in.
            Step::Apply { op: Op::Or | Op::LazyOr, ty: ty @ Type::BOOL, .. } => {
                Instruction::Apply { to, op: Op::Select, ty, operands: [a, a, b] }
            }
            Step::Apply { op, ty, .. } => Instruction::Apply { to, op, ty, operands },
            Step::Load { array, .. } | Step::UniformLoad { array, .. } => {
                Instruction::Load { to, array, index: a }
            }
            Step::Store { array, .. } => Instruction::Store { array, index: a, value: b },
            Step::Atomic { op, array, .. } => {
                Instruction::Atomic { to, op, array, index: a, operands: [b, c] }
            }
            Step::Clear(array) => Instruction::Clear(array),
            Step::Barrier => Instruction::Meet(Meeting::Barrier),
            Step::Assert { assertion, .. } => Instruction::Assert { condition: a, assertion },
            Step::Show(_) => Instruction::Show(a),
            Step::Print(print) => Instruction::Print(print),
            Step::Lazy { when, .. } => unless(when, partner),
            Step::If { .. } => unless(true, partner),
            Step::Else => Instruction::Jump(partner),
            Step::For { .. } | Step::Loop => {
                self.loops.push(partner);
                Instruction::EnterFor { counter: self.counter(position)?, start: a, exit: partner + 1 }
            }
            Step::While { .. } => unless(true, loop_end),
            Step::End => {
                self.loops.pop_if(|end| *end as usize == position)?;
                match self.counter(partner as usize) {
                    Some(counter) => Instruction::RepeatFor { counter, body: partner + 1 },
                    None => Instruction::Repeat { body: partner },
                }
            }
            Step::Break => Instruction::Jump(loop_end + 1),
            Step::Continue => Instruction::Jump(loop_end),
            Step::Return => Instruction::Return,
            Step::EnterRegion(_) | Step::LeaveRegion => return None,
            _ => todo!(),
        })
    }

    /// The counter of the loop that opens here, unless it is a `while`.
    fn counter(&self, position: usize) -> Option<Counter> {
        let (id, Step::For { ty, end, step, .. }) = self.steps[position] else { return None };
        let [value, end, step] = [id, end, step].map(|id| self.registers.of(Held::Value(id)));
        Some(Counter { ty, value, end, step })
    }
}
