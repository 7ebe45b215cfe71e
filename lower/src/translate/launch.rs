//! Turns the verified steps of one launch into a function.

use twinlane_ir::DataType;
use twinlane_ir::internal::{
    ArrayId, AtomicOp, Builtin, IndexVec, Message, Op, Space, Step, StepId, Type, Verified, each, table,
};

use super::checks;
use super::promote::{self, Fate};
use crate::build::{Builder, Term};
use crate::module::{Function, Globals, Inst, Join, Name, Opcode, Value, Verb};
use crate::plan::{ArgumentSource, Status};

/// What the launches of a program share while they are translated, which must be in order.
pub(crate) struct Translation<'a> {
    globals: &'a Globals<'a>,
    /// Each step's value. A launch sets those that it reads.
    values: IndexVec<StepId, (Value, Type)>,
    /// The steps that enter the regions which are open before the step `passed`.
    regions: Vec<StepId>,
    passed: StepId,
}

impl<'a> Translation<'a> {
    pub fn new(globals: &'a Globals<'a>) -> Self {
        let values = table((Value::default(), Type::BOOL), globals.program.steps.len());
        Self { globals, values, regions: Vec::new(), passed: StepId::new(0) }
    }

    pub fn phase(&mut self, number: usize) -> Function {
        let phase = &self.globals.program.phases[number];
        let region = self.region_at(phase.steps.start);
        self.function(number, region, &phase.replay, each(phase.steps.clone()))
    }

    /// Several phases as one launch, which works out only once what they share.
    pub fn phases(&mut self, numbers: &[usize]) -> Function {
        let phases = &self.globals.program.phases;
        let (start, mut ids) = (phases[numbers[0]].steps.start, Vec::new());
        let region = self.region_at(start);
        for phase in numbers.iter().map(|&number| &phases[number]) {
            // It may have been entered in a phase that is left out.
            ids.extend(self.region_at(phase.steps.start).filter(|&entry| entry >= start));
            ids.extend(phase.replay.iter().copied().chain(each(phase.steps.clone())));
        }
        ids.sort_unstable();
        ids.dedup();
        let (replay, own) = ids.split_at(ids.partition_point(|&id| id < start));
        self.function(numbers[0], region, replay, own.iter().copied())
    }

    fn function(
        &mut self,
        phase: usize,
        region: Option<StepId>,
        replay: &[StepId],
        own: impl ExactSizeIterator<Item = StepId> + Clone,
    ) -> Function {
        let (globals, program) = (self.globals, self.globals.program);
        let steps = replay.len() + own.len();
        // Later passes use this room again, and some make a short kernel several times as long.
        let room = steps + steps / 2 + if program.phases.len() == 1 { 96 } else { 4 };
        let builder = &Builder::new(Function::with_capacity(room));
        let promotion = promote::run(program, replay.iter().copied().chain(own.clone()));
        for &(variable, is_declared) in &promotion.joins {
            let ty = program.variables[variable].1;
            let join = builder.new_join(Join { variable, ty });
            // A replay leaves out a declaration whose value is never used, so such a join starts here.
            if !is_declared {
                builder.define(Opcode::Feed(join), ty, &[builder.constant(ty, 0).value]);
            }
        }
        let (values, predicates, shown) = (&mut self.values, Vec::new(), Vec::new());
        let mut translator =
            Translator { globals, program, builder, values, predicates, shown, next_name: 0 };
        let (replayed, rest) = promotion.fates.split_at_checked(replay.len()).unwrap_or_default();
        translator.steps(replay.iter().copied(), replayed);
        if let Some(Step::EnterRegion(region)) = region.map(|entry| program.steps[entry]) {
            builder.emit(Opcode::Label(region), &[]);
        }
        translator.steps(own, rest);

        let mut function = builder.take();
        function.phase = phase;
        if !globals.options.unchecked && globals.has_space(Space::Shared) {
            function.zeroed = function.arrays(|array| globals.space(array) == Space::Shared);
        }
        function
    }

    /// The innermost one.
    fn region_at(&mut self, position: StepId) -> Option<StepId> {
        for id in each(std::mem::replace(&mut self.passed, position)..position) {
            let step = self.globals.program.steps[id];
            self.regions.extend(matches!(step, Step::EnterRegion(_)).then_some(id));
            self.regions.pop_if(|_| step == Step::LeaveRegion);
        }
        self.regions.last().copied()
    }
}

struct Translator<'a> {
    globals: &'a Globals<'a>,
    program: &'a Verified,
    builder: &'a Builder,
    values: &'a mut IndexVec<StepId, (Value, Type)>,
    /// For each open right side of `&&` or `||`, whether it runs. That is not a branch: the predicate
    /// joins the guards of its accesses. No statement stands there, so these are the innermost blocks.
    predicates: Vec<Term<'a>>,
    /// The words of the values of the message at hand.
    shown: Vec<Term<'a>>,
    /// The first of the program's names whose step has not been passed.
    next_name: usize,
}

impl<'a> Translator<'a> {
    fn steps(&mut self, ids: impl Iterator<Item = StepId>, fates: &[Fate]) {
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
    fn term(&self, id: StepId) -> Term<'a> {
        let (value, ty) = self.values[id];
        Term { builder: self.builder, value, ty }
    }

    #[inline(always)]
    fn step(&mut self, step: &Step, fate: impl Fn() -> Fate) -> Option<Term<'a>> {
        let builder = self.builder;
        match *step {
            Step::Constant(constant) => return Some(builder.constant(constant.ty, constant.bits)),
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
            Step::UniformLoad { array, index } => return Some(self.uniform_load(array, self.term(index))),
            Step::Atomic { op, array, index, operands } => {
                let operands = operands.map(|id| self.term(id).value);
                return Some(self.read(Verb::Atomic(op), array, index, &operands[..op.arity()]));
            }
            Step::For { start, end, step, .. } => {
                return Some(checks::open_for([start, end, step].map(|id| self.term(id))));
            }
            Step::Store { array, index, value } => {
                let stored = match self.program.arrays[array].element {
                    DataType::Bool => self.term(value).convert(Type::U32),
                    DataType::BF16 => checks::round_to_bf16(self.term(value)),
                    _ => self.term(value),
                };
                builder.store(array, self.term(index), stored, self.guard(array, self.term(index)));
            }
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
            _ => todo!(),
        }
        None
    }

    #[inline]
    fn builtin(&self, builtin: Builtin) -> Term<'a> {
        match (builtin, self.globals.machine.subgroup_size) {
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

    fn length(&self, array: ArrayId) -> Term<'a> {
        let is_buffer = self.program.arrays[array].space.is_buffer();
        let owner = if is_buffer { self.program.signature.length_owner(array.index()).into() } else { array };
        match self.program.arrays[owner].count {
            Some(count) => self.builder.u32(count),
            None => self.builder.argument(ArgumentSource::Length(owner.raw())),
        }
    }

    #[inline(always)]
    fn operation(&self, op: Op, [a, b, c]: [StepId; 3]) -> Term<'a> {
        let x = self.term(a);
        let y = match (op, op.arity()) {
            (Op::Convert(to) | Op::Bitcast(to), _) if to == x.ty => return x,
            (_, 1) => return x.unary(op),
            (_, 3) => return self.builder.apply(op, &[x, self.term(b), self.term(c)]),
            // Code that `&&` skips is still evaluated, and the caller has promised nothing about it.
            (Op::Div | Op::Rem, _)
                if x.ty.is_integer() && !(self.globals.options.unchecked && self.predicates.is_empty()) =>
            {
                checks::sound_divisor(x, self.term(b))
            }
            (Op::Shl | Op::Shr | Op::Rotl | Op::Rotr, _) => checks::masked_count(self.term(b), x.ty),
            (Op::SubgroupShuffle, _) => {
                return checks::shuffle(x, self.term(b), self.builtin(Builtin::SubgroupSize));
            }
            _ => self.term(b),
        };
        self.builder.apply(op, &[x, y])
    }

    fn guard(&self, array: ArrayId, index: Term<'a>) -> Option<Term<'a>> {
        let in_bounds = (!self.globals.options.unchecked).then(|| index.lt(self.length(array)));
        match (self.predicates.last().copied(), in_bounds) {
            (Some(runs), Some(in_bounds)) => Some(runs & in_bounds),
            (runs, in_bounds) => runs.or(in_bounds),
        }
    }

    #[inline(always)]
    fn read(&self, verb: Verb, array: ArrayId, index: StepId, operands: &[Value]) -> Term<'a> {
        let guard = self.guard(array, self.term(index));
        self.element(verb, array, self.term(index), operands, guard)
    }

    /// The value of an element, from what is kept in memory.
    #[inline(always)]
    fn element(
        &self,
        verb: Verb,
        array: ArrayId,
        index: Term<'a>,
        operands: &[Value],
        guard: Option<Term<'a>>,
    ) -> Term<'a> {
        let inst = Inst::access_to(
            verb,
            array,
            self.globals.arrays[array].element.value_type(),
            index.value,
            operands,
        );
        let stored = self.builder.add(inst.guarded_by(guard.map(|guard| guard.value)));
        match self.program.arrays[array].element {
            DataType::Bool => stored.ne(0),
            DataType::BF16 => (stored << 16).bitcast(Type::F32),
            _ => stored,
        }
    }

    /// Its barriers can't be guarded, so it always reads, and always in bounds.
    fn uniform_load(&self, array: ArrayId, index: Term<'a>) -> Term<'a> {
        let length = self.length(array);
        let (nearest, in_bounds) = (index.min(length - 1), index.lt(length));
        in_bounds.select(self.element(Verb::UniformLoad, array, nearest, &[], None), 0)
    }

    /// The first invocation to fail claims the status buffer, and leaves its `gid` there.
    fn assert(&self, condition: Term<'a>, assertion: u32) {
        let (builder, status, fails) = (self.builder, self.program.arrays.next_idx(), !condition);
        let [zero, code] = [0, assertion + 1].map(|number| builder.u32(number).value);
        let claim = Inst::access_to(Verb::Atomic(AtomicOp::Cas), status, Type::U32, zero, &[zero, code]);
        let is_first = fails & builder.add(claim.guarded_by(Some(fails.value))).eq(0);
        for axis in 0..3 {
            let id = builder.builtin(Builtin::GlobalId(axis));
            builder.store(status, builder.u32(1 + u32::from(axis)), id, Some(is_first));
        }
    }

    fn show(&mut self, value: Term<'a>) {
        let bits = match value.ty {
            Type::BOOL => value,
            Type::F16 => value.convert(Type::F32).bits(),
            _ => value.bits(),
        };
        self.shown.push(bits.convert(Type::U32));
        self.shown.extend((bits.ty == Type::U64).then(|| (bits >> 32).convert(Type::U32)));
    }

    /// A line is counted, and takes the next record of the log if there is one. See [`Status`].
    fn print(&mut self, position: u32) {
        let (builder, status) = (self.builder, self.program.arrays.next_idx());
        let counter = |verb, word, operands: &[Value], guard: Option<Term<'_>>| {
            let access = Inst::access_to(verb, status, Type::U32, builder.u32(word).value, operands);
            builder.add(access.guarded_by(guard.map(|guard| guard.value)))
        };
        let (add, one) = (Verb::Atomic(AtomicOp::Add), [builder.u32(1).value]);
        let line = counter(add, Status::LINES, &one, None);
        counter(add, Status::CARRIES, &one, Some((line & 0x7fff_ffff).eq(0x7fff_ffff)));
        let is_kept =
            line.lt(i128::from(Message::MAX_LINES)) & counter(Verb::Load, Status::CARRIES, &[], None).eq(0);
        let start = line * i128::from(self.globals.plan.status.as_ref().map_or(0, |it| it.record_words));
        let gid = [0, 1, 2].map(|axis| builder.builtin(Builtin::GlobalId(axis)));
        let record = [builder.u32(position)].into_iter().chain(gid).chain(self.shown.drain(..));
        for (offset, word) in (Status::RECORDS..).zip(record) {
            builder.store(status, start + i128::from(offset), word, Some(is_kept));
        }
    }
}
