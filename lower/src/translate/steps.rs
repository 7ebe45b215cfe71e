//! What each step becomes. Accesses are in `accesses.rs`, and what the host is told is in `reports.rs`.

use twinlane_ir::internal::{ArrayId, Builtin, IndexVec, Op, Step, StepId, Type, Verified};

use super::checks;
use super::promote::Fate;
use crate::build::{Builder, Term};
use crate::module::{Globals, Name, Opcode, Value, Verb};
use crate::plan::ArgumentSource;

pub(super) struct Translator<'a> {
    pub globals: &'a Globals<'a>,
    pub program: &'a Verified,
    pub builder: &'a Builder,
    values: &'a mut IndexVec<StepId, (Value, Type)>,
    /// For each open right side of `&&` or `||`, whether it runs. That is not a branch: the predicate
    /// joins the guards of its accesses. No statement stands there, so these are the innermost blocks.
    pub predicates: Vec<Term<'a>>,
    /// The words of the values of the message at hand.
    pub shown: Vec<Term<'a>>,
    /// The results of the latest call, or before any, the parameters.
    received: Vec<Term<'a>>,
    /// The first of the program's names whose step has not been passed.
    next_name: usize,
}

impl<'a> Translator<'a> {
    pub fn new(
        globals: &'a Globals<'a>,
        builder: &'a Builder,
        values: &'a mut IndexVec<StepId, (Value, Type)>,
    ) -> Self {
        let (predicates, shown, received) = (Vec::new(), Vec::new(), Vec::new());
        Self { globals, program: globals.program, builder, values, predicates, shown, received, next_name: 0 }
    }

    pub fn steps(&mut self, ids: impl Iterator<Item = StepId>, fates: &[Fate]) {
        // After a jump: how many blocks have opened in the code that it skips.
        let mut skipped_depth = None;
        for (position, id) in ids.enumerate() {
            let step = &self.program.steps[id];
            match (skipped_depth, step) {
                (None, _) | (Some(0), Step::Else | Step::End) => skipped_depth = None,
                (Some(depth), _) => {
                    skipped_depth =
                        Some(depth + u32::from(step.opens_block()) - u32::from(*step == Step::End));
                    continue;
                }
            }
            self.builder.step.set(id);
            match self.step(step, || fates[position]) {
                Some(term) => {
                    self.values[id] = (term.value, term.ty);
                    self.name(id, term.value);
                }
                None => {
                    skipped_depth = matches!(step, Step::Break | Step::Continue | Step::Return).then_some(0)
                }
            }
        }
    }

    /// Steps come in ascending order, as the names do.
    #[inline(always)]
    fn name(&mut self, id: StepId, value: Value) {
        let names = &self.program.names;
        if names.get(self.next_name).is_none_or(|(step, _)| *step > id) {
            return;
        }
        if names[self.next_name].0 < id {
            self.next_name += names[self.next_name..].partition_point(|(step, _)| *step < id);
        }
        if names.get(self.next_name).is_some_and(|(step, _)| *step == id) {
            self.builder.name(value, Name::at(self.next_name));
            self.next_name += 1;
        }
    }

    #[inline(always)]
    pub fn term(&self, id: StepId) -> Term<'a> {
        let (value, ty) = self.values[id];
        Term { builder: self.builder, value, ty }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, fate: impl Fn() -> Fate) -> Option<Term<'a>> {
        let builder = self.builder;
        match *step {
            Step::Constant(constant) => return Some(builder.constant(constant.ty.lane(), constant.bits)),
            Step::Builtin(builtin) => return Some(self.builtin(builtin)),
            Step::Param(param) => return Some(self.param(param)),
            Step::Len(array) => return Some(self.length(array)),
            Step::Read(variable) => {
                return Some(match fate() {
                    Fate::Join(join) => {
                        builder.define(Opcode::Phi(join), self.program.variables[variable].1, &[])
                    }
                    Fate::Forwarded(value) => self.term(value),
                    Fate::Dropped => unreachable!("only a write is dropped"),
                });
            }
            Step::Apply { op, operands, .. } => return Some(self.operation(op, operands)),
            Step::Load { array, index } => return Some(self.read(Verb::Load, array, index, &[])),
            Step::UniformLoad { array, index } => return Some(self.uniform_load(array, index)),
            Step::Atomic { op, array, index, operands } => {
                let operands = operands.map(|id| self.term(id).value);
                return Some(self.read(Verb::Atomic(op), array, index, &operands[..op.arity()]));
            }
            Step::For { start, end, step, .. } => {
                return Some(checks::open_for([start, end, step].map(|id| self.term(id))));
            }
            Step::Vector { .. } | Step::Part { .. } | Step::Nest { .. } => return self.rarer_step(step),
            Step::Receive { .. } | Step::Pass(_) | Step::Call(_) => return self.rarer_step(step),
            Step::Repeat { .. } | Step::Transpose { .. } | Step::ReduceRows { .. } => {
                return self.tile_step(step);
            }
            Step::Index(_) | Step::Mma { .. } | Step::Window(_) => return self.tile_step(step),
            Step::LoadTile { .. } | Step::StoreTile { .. } => return self.tile_step(step),
            Step::Store { array, index, value } => self.store(array, index, self.term(value)),
            Step::Assert { condition, assertion } => self.assert(self.term(condition), assertion),
            Step::Show(value) => self.show(self.term(value)),
            Step::Print(position) => self.print(position),
            Step::Lazy { condition, when } => {
                let runs = if when { self.term(condition) } else { !self.term(condition) };
                self.predicates.push(self.predicates.last().map_or(runs, |&outer| outer & runs));
            }
            Step::End if self.predicates.pop().is_some() => {}
            Step::End => builder.emit(Opcode::End, &[]),
            Step::Write { value, .. } => {
                let (Fate::Join(join), fed) = (fate(), self.term(value)) else { return None };
                builder.define(Opcode::Feed(join), fed.ty, &[fed.value]);
            }
            Step::Clear(array) => builder.emit(Opcode::Clear(array), &[]),
            Step::Barrier => builder.emit(Opcode::Barrier, &[]),
            Step::If { condition } => builder.emit(Opcode::If, &[self.term(condition).value]),
            Step::Else => builder.emit(Opcode::Else, &[]),
            Step::Loop => builder.emit(Opcode::Loop, &[]),
            Step::While { condition } => builder.emit(Opcode::While, &[self.term(condition).value]),
            Step::Break => builder.emit(Opcode::Break, &[]),
            Step::Continue => builder.emit(Opcode::Continue, &[]),
            Step::Return => builder.emit(Opcode::Return, &[]),
            Step::EnterRegion(region) => builder.emit(Opcode::Label(region), &[]),
            Step::LeaveRegion => {}
        }
        None
    }

    /// These are apart so that the common steps keep their registers.
    #[inline(never)]
    fn rarer_step(&mut self, step: &Step) -> Option<Term<'a>> {
        let builder = self.builder;
        match *step {
            Step::Vector { ty, parts } => {
                return Some(builder.compose(ty.lanes(), |lane| self.term(parts[lane])));
            }
            Step::Part { vector, part, .. } => return Some(self.term(vector).lane(part.into())),
            // Its bounds are checked by each access.
            Step::Nest { outer, inner, columns, .. } => {
                return Some(self.term(outer) * i128::from(columns) + self.term(inner));
            }
            Step::Receive { position, .. } => return Some(self.received[position as usize]),
            Step::Pass(value) => {
                _ = builder.define(Opcode::Pass, self.term(value).ty, &[self.term(value).value])
            }
            Step::Call(id) => {
                builder.emit(Opcode::CallRoutine(self.globals.routines[id].effects, id), &[]);
                self.receive(Opcode::Receive, self.program.routines[id].results.iter().copied());
            }
            _ => unreachable!("`step` takes the rest"),
        }
        None
    }

    /// Makes a whole row, even where a replay lists only those that it uses.
    pub fn receive(&mut self, opcode: Opcode, types: impl Iterator<Item = Type>) {
        self.received = types.map(|ty| self.builder.define(opcode, ty, &[])).collect();
    }

    #[inline]
    fn builtin(&self, builtin: Builtin) -> Term<'a> {
        match (builtin, self.globals.subgroup_size()) {
            (Builtin::WorkgroupSize(axis), _) => {
                self.builder.u32(self.globals.workgroup_size()[usize::from(axis)])
            }
            (Builtin::SubgroupSize, Some(size)) => self.builder.u32(size),
            _ => self.builder.builtin(builtin),
        }
    }

    fn param(&self, param: u32) -> Term<'a> {
        let source = ArgumentSource::Param(param);
        match self.program.signature.params[param as usize].1 {
            Type::BOOL => self.builder.argument(source).ne(0),
            ty => self.builder.define(Opcode::Argument(source), ty, &[]),
        }
    }

    pub fn length(&self, array: ArrayId) -> Term<'a> {
        self.builder.length(self.program, array)
    }

    #[inline(always)]
    fn operation(&self, op: Op, [a, b, c]: [StepId; 3]) -> Term<'a> {
        let x = self.term(a);
        let y = match (op, op.arity()) {
            (Op::Convert(to) | Op::Bitcast(to), _) if to == x.ty || x.ty.is_tile() && to == x.ty.lane() => {
                return x;
            }
            (_, 1) => return x.unary(op),
            (_, 3) => return self.builder.apply(op, &[x, self.term(b), self.term(c)]),
            // Code that `&&` skips is still evaluated, and the caller has promised nothing about it.
            (Op::Div | Op::Rem, _)
                if x.ty.is_integer() && !(self.globals.options.unchecked && self.predicates.is_empty()) =>
            {
                checks::sound_divisor(x, self.term(b))
            }
            (Op::Shl | Op::Shr | Op::Rotl | Op::Rotr, _) => checks::masked_count(self.term(b), x.ty),
            (Op::SubgroupShuffle, _) => return self.shuffle(x, self.term(b)),
            _ => self.term(b),
        };
        self.builder.apply(op, &[x, y])
    }

    #[inline(never)]
    fn shuffle(&self, value: Term<'a>, lane: Term<'a>) -> Term<'a> {
        match self.globals.subgroup_size() {
            Some(size) => checks::shuffle_in_sized(value, lane, size, self.globals.workgroup_size()),
            None => checks::shuffle(value, lane, self.builtin(Builtin::SubgroupSize)),
        }
    }
}
