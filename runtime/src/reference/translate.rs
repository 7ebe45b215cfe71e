//! Turns a phase's steps, and those of the routines that it reaches, into [`Code`].

use rustc_hash::FxHashMap;
use twinlane_ir::internal::{Op, Phase, RoutineId, Step, StepId, Type, Verified, each};

use super::code::{Code, Counter, Exchange, Frame, Instruction, Meeting, Target};
use super::registers::{Held, Register, Registers, subscripts};
use super::tile::TileStep;
use super::vector::{Parts, vector_type};

pub fn translate(program: &Verified, phase: &Phase) -> Code {
    let mut code = Code { prints: !program.prints.is_empty(), ..Code::default() };
    let mut calls = Calls::default();
    let ids = phase.replay.iter().copied().chain(each(phase.steps.clone()));
    add_body(program, ids, Instruction::Return, &mut code, &mut calls);
    while let Some(&routine) = calls.reached.get(code.frames.len()) {
        let link = code.new_register();
        code.frames.push(Frame { routine, entry: code.instructions.len() as Target, link });
        let ids = each(program.routines[routine].steps.clone());
        add_body(program, ids, Instruction::Leave { link }, &mut code, &mut calls);
    }
    for instruction in &code.instructions {
        code.meets |= matches!(instruction, Instruction::Meet(_));
        code.meets_in_subgroups |= matches!(instruction, Instruction::Meet(Meeting::Subgroup(_)));
    }
    code
}

#[derive(Default)]
struct Calls {
    /// The routines, in the order of their frames.
    reached: Vec<RoutineId>,
    frames: FxHashMap<RoutineId, u32>,
    /// Every argument and result goes through these, since each is received just after it is passed.
    transfers: Vec<Register>,
}

/// Adds the phase's own steps or a routine's. `exit` is what leaves them.
fn add_body(
    program: &Verified,
    ids: impl Iterator<Item = StepId>,
    exit: Instruction,
    code: &mut Code,
    calls: &mut Calls,
) {
    let steps: Vec<(StepId, Step)> = ids.map(|id| (id, program.steps[id])).collect();
    let (partners, ends) = match_blocks(&steps);
    let registers = Registers::assign(program, &steps, &ends, &mut code.registers);
    let (first, loops) = (code.instructions.len(), Vec::new());
    let mut body =
        Body { program, steps: &steps, partners, registers, loops, exit, transferred: 0, code, calls };

    // Targets are positions of steps, until it is known where each step's instructions start.
    let mut starts = Vec::with_capacity(steps.len() + 1);
    for (position, &(id, step)) in steps.iter().enumerate() {
        starts.push(body.code.instructions.len() as Target);
        body.add(position);
        let origin = if step == Step::End { steps[body.partners[position]].0 } else { id };
        body.code.steps.resize(body.code.instructions.len(), origin);
    }
    starts.push(code.instructions.len() as Target);
    code.instructions.push(exit);
    code.steps.push(StepId::default());
    for instruction in &mut code.instructions[first..] {
        if let Instruction::Jump(target)
        | Instruction::JumpIf { target, .. }
        | Instruction::EnterFor { exit: target, .. }
        | Instruction::Repeat { body: target }
        | Instruction::RepeatFor { body: target, .. } = instruction
        {
            *target = starts[*target as usize];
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

struct Body<'a> {
    program: &'a Verified,
    steps: &'a [(StepId, Step)],
    partners: Vec<usize>,
    registers: Registers,
    /// The position of each open loop's `End`.
    loops: Vec<Target>,
    exit: Instruction,
    /// How many registers the `Pass`es or the `Receive`s of this row have taken.
    transferred: usize,
    code: &'a mut Code,
    calls: &'a mut Calls,
}

impl Body<'_> {
    fn add(&mut self, position: usize) {
        let (id, step) = self.steps[position];
        if position > 0
            && std::mem::discriminant(&self.steps[position - 1].1) != std::mem::discriminant(&step)
        {
            self.transferred = 0;
        }
        if let Some((_, index, _)) = step.access()
            && matches!(self.program.steps[index], Step::Nest { .. })
        {
            let indices = subscripts(self.program, index).into_iter().map(|it| self.part(it, 0)).collect();
            self.code.subscripts.insert(id, indices);
        }
        if let Some(ty) = self.program.tile_of(step) {
            return self.add_tile_step(id, step, ty);
        }
        // These take an instruction for each part of a vector.
        let lanes = match step {
            Step::Write { value, .. } | Step::Pass(value) => self.lanes(value),
            Step::Read(_) | Step::Apply { .. } | Step::Vector { .. } | Step::Receive { .. } => self.lanes(id),
            _ => 1,
        };
        let fence = matches!(step, Step::UniformLoad { .. }).then_some(Instruction::Meet(Meeting::Barrier));
        for lane in 0..lanes {
            let instruction = self.instruction(position, lane);
            self.code.instructions.extend([fence, instruction, fence].into_iter().flatten());
        }
    }

    fn add_tile_step(&mut self, id: StepId, step: Step, ty: Type) {
        let (of, variable) = (|id| self.part(id, 0), |it| self.registers.of(Held::Variable(it), 0));
        let tile_step = match step {
            Step::Read(source) => TileStep::copy(step, ty, of(id), variable(source)),
            Step::Write { variable: target, .. } => {
                TileStep::new(self.program, step, ty, variable(target), of)
            }
            _ => TileStep::new(self.program, step, ty, of(id), of),
        };
        let is_fenced =
            step.access().is_some_and(|(array, ..)| self.program.arrays[array].space.is_writable());
        let (fence, meeting) =
            (is_fenced.then_some(Meeting::Barrier), Meeting::Tile(self.code.tile_steps.len() as u32));
        self.code.tile_steps.push(tile_step);
        self.code
            .instructions
            .extend([fence, Some(meeting), fence].into_iter().flatten().map(Instruction::Meet));
    }

    fn instruction(&mut self, position: usize, lane: usize) -> Option<Instruction> {
        let (id, step) = self.steps[position];
        let variable = |variable| self.registers.of(Held::Variable(variable), lane);
        let to = self.part(id, lane);
        let mut operands = [to; 3];
        for (operand, id) in operands.iter_mut().zip(step.operands()) {
            *operand = self.part(id, lane);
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
            Step::Vector { parts, .. } => Instruction::Copy { to, from: self.part(parts[lane], 0) },
            Step::Part { vector, part, .. } => Instruction::Copy { to, from: self.part(vector, part.into()) },
            Step::Apply { op: Op::Bitcast(into), ty, operands: [value, ..] }
                if into.lanes() != ty.lanes() =>
            {
                Instruction::Recut { to, from: self.parts(value, ty), into, lane: lane as u8 }
            }
            Step::Apply { op, ty, .. } => apply(to, op, ty.lane(), operands),
            Step::Nest { rows, columns, .. } => Instruction::Nest { to, outer: a, inner: b, rows, columns },
            Step::Load { array, .. } | Step::UniformLoad { array, .. } => match vector_type(self.program, id)
            {
                Some(ty) => Instruction::LoadVector { to: self.parts(id, ty), array, index: a },
                None => Instruction::Load { to, array, index: a },
            },
            Step::Store { array, value, .. } => match vector_type(self.program, value) {
                Some(ty) => Instruction::StoreVector { array, index: a, value: self.parts(value, ty) },
                None => Instruction::Store { array, index: a, value: b },
            },
            Step::Atomic { op, array, .. } => {
                Instruction::Atomic { to, op, array, index: a, operands: [b, c] }
            }
            Step::Clear(array) => Instruction::Clear(array),
            Step::Barrier => Instruction::Meet(Meeting::Barrier),
            Step::Assert { assertion, .. } => Instruction::Assert { condition: a, assertion },
            Step::Show(_) => Instruction::Show(a),
            Step::Print(print) => Instruction::Print(print),
            Step::Pass(_) => Instruction::Copy { to: self.next_transfer(), from: a },
            Step::Receive { .. } => Instruction::Copy { to, from: self.next_transfer() },
            Step::Call(routine) => {
                let Calls { reached, frames, .. } = self.calls;
                let frame = *frames.entry(routine).or_insert_with(|| {
                    reached.push(routine);
                    reached.len() as u32 - 1
                });
                Instruction::Call { frame }
            }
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
            Step::Return => self.exit,
            Step::EnterRegion(_) | Step::LeaveRegion | Step::Window(_) => return None,
            Step::Repeat { .. }
            | Step::Transpose { .. }
            | Step::ReduceRows { .. }
            | Step::Index(_)
            | Step::Mma { .. }
            | Step::LoadTile { .. }
            | Step::StoreTile { .. } => unreachable!("`add` takes the steps of tiles"),
        })
    }

    fn lanes(&self, id: StepId) -> usize {
        vector_type(self.program, id).map_or(1, Type::lanes)
    }

    /// The register of one part of a value. A scalar is each of its parts.
    fn part(&self, id: StepId, lane: usize) -> Register {
        self.registers.of(Held::Value(id), if lane == 0 { 0 } else { lane % self.lanes(id) })
    }

    fn parts(&self, id: StepId, ty: Type) -> Parts {
        Parts { ty, registers: std::array::from_fn(|lane| self.part(id, lane)) }
    }

    fn next_transfer(&mut self) -> Register {
        if self.transferred == self.calls.transfers.len() {
            self.calls.transfers.push(self.code.new_register());
        }
        self.transferred += 1;
        self.calls.transfers[self.transferred - 1]
    }

    /// The counter of the loop that opens here, unless it is a `while`.
    fn counter(&self, position: usize) -> Option<Counter> {
        let (id, Step::For { ty, end, step, .. }) = self.steps[position] else { return None };
        let [value, end, step] = [id, end, step].map(|id| self.part(id, 0));
        Some(Counter { ty, value, end, step })
    }
}

/// An operation on scalars, or on one part of each vector.
fn apply(to: Register, op: Op, ty: Type, operands @ [a, b, _]: [Register; 3]) -> Instruction {
    let exchange = Exchange { to, op, ty, operands: [a, b] };
    match op {
        _ if op.is_workgroup() => Instruction::Meet(Meeting::Workgroup(exchange)),
        _ if op.is_subgroup() => Instruction::Meet(Meeting::Subgroup(exchange)),
        // The register of a right side that was skipped holds anything, so it must not be mixed in.
        Op::Or | Op::LazyOr if ty == Type::BOOL => {
            Instruction::Apply { to, op: Op::Select, ty, operands: [a, a, b] }
        }
        Op::Convert(into) => Instruction::Apply { to, op: Op::Convert(into.lane()), ty, operands },
        Op::Bitcast(_) => Instruction::Copy { to, from: a },
        _ => Instruction::Apply { to, op, ty, operands },
    }
}
