//! Turns the verified steps of one launch into instructions, writing out every check and guard.

use std::ops::Range;

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, AtomicOp, Builtin, Op, RegionId, Step, StepId, Type, Verified, each};

use crate::builder::{Builder, Term};
use crate::evidence::KeptCheck;
use crate::expand::{guarded_shuffle, round_to_bf16};
use crate::grid::Grid;
use crate::lower::stored_type;
use crate::options::Options;
use crate::plan::ArgumentSource;
use crate::promote::{self, Fate};
use crate::ssa::{Element, Inst, Value};

/// Shared arrays that take more rounds than this to zero are zeroed by a loop.
const UNROLLED_ZEROING: u32 = 4;

pub(crate) struct Translator<'a> {
    program: &'a Verified,
    builder: &'a Builder<'a>,
    grid: Grid<'a>,
    is_checked: bool,
    /// Each step's value; it is shared between launches, which set what they read.
    values: &'a mut [(Value, Type)],
    /// For each open block: if it is the right side of `&&` or `||`, whether that side runs.
    /// Such a block is not a branch: that predicate joins the guards of its accesses.
    open: Vec<Option<Term<'a>>>,
    /// The first of the program's names whose step has not been passed.
    next_name: usize,
    kept_checks: Vec<KeptCheck>,
}

impl<'a> Translator<'a> {
    pub fn new(
        program: &'a Verified,
        builder: &'a Builder<'a>,
        options: &Options,
        values: &'a mut [(Value, Type)],
    ) -> Self {
        let grid = Grid::new(builder, program.signature.workgroup_size, options.any_grid);
        Self {
            program,
            builder,
            grid,
            is_checked: !options.unchecked,
            values,
            open: Vec::with_capacity(8),
            next_name: 0,
            kept_checks: Vec::new(),
        }
    }

    /// `region` is the one in which the first of `phases` starts. `zeroed` are shared arrays.
    pub fn launch(
        mut self,
        phases: Range<usize>,
        region: Option<RegionId>,
        zeroed: &[ArrayId],
    ) -> Vec<KeptCheck> {
        let phases = &self.program.phases[phases];
        let own = phases[0].steps.start..phases[phases.len() - 1].steps.end;
        let mut replay: Vec<StepId> = phases.iter().flat_map(|phase| &phase.replay).copied().collect();
        replay.retain(|&id| id < own.start);
        replay.sort_unstable();
        replay.dedup();

        if !zeroed.is_empty() && !self.builder.target.zeroes_shared_memory {
            self.zero_shared_arrays(zeroed);
        }
        let promotion = promote::run(self.program, replay.iter().copied().chain(each(own.clone())));
        for &(variable, is_declared) in &promotion.joins {
            let join = self.builder.new_join(variable);
            // A replay leaves out a declaration whose value is never used, so such a join starts here.
            if !is_declared {
                let zero = self.builder.constant(self.program.variables[variable].1, 0);
                self.builder.emit(Inst::Feed { join, value: zero.value });
            }
        }
        let (replayed, rest) = promotion.fates.split_at_checked(replay.len()).unwrap_or_default();
        self.steps(replay.into_iter(), replayed);
        region.into_iter().for_each(|region| self.builder.emit(Inst::Label(region)));
        self.steps(each(own), rest);
        self.kept_checks
    }

    fn steps(&mut self, ids: impl Iterator<Item = StepId>, fates: &[Fate]) {
        // After a jump: how many blocks have opened in the code that it skips.
        let mut skipped_depth = None;
        for (position, id) in ids.enumerate() {
            let step = self.program.steps[id];
            skipped_depth = match (skipped_depth, step) {
                (None, _) | (Some(0), Step::Else | Step::End) => {
                    self.builder.step.set(id);
                    if let Some(term) = self.step(step, || fates[position]) {
                        self.values[id.index()] = (term.value, term.ty);
                        self.name(id, term.value);
                    }
                    matches!(step, Step::Break | Step::Continue | Step::Return).then_some(0)
                }
                (Some(depth), _) => {
                    Some(depth + u32::from(step.opens_block()) - u32::from(step == Step::End))
                }
            };
        }
    }

    /// Steps come in ascending order, as the names do.
    fn name(&mut self, id: StepId, value: Value) {
        let names = &self.program.names;
        if names.get(self.next_name).is_some_and(|(step, _)| *step < id) {
            self.next_name += names[self.next_name..].partition_point(|(step, _)| *step < id);
        }
        if names.get(self.next_name).is_some_and(|(step, _)| *step == id) {
            self.builder.name(value, self.next_name as u32);
            self.next_name += 1;
        }
    }

    fn term(&self, id: StepId) -> Term<'a> {
        let (value, ty) = self.values[id.index()];
        Term { builder: self.builder, value, ty }
    }

    #[inline(always)]
    fn step(&mut self, step: Step, fate: impl Fn() -> Fate) -> Option<Term<'a>> {
        let builder = self.builder;
        let inst = match step {
            Step::Constant(constant) => return Some(builder.constant(constant.ty, constant.bits)),
            Step::Builtin(builtin) => return Some(self.grid.builtin(builtin)),
            Step::Param(param) => return Some(self.param(param)),
            Step::Len(array) => return Some(self.length(array)),
            Step::Read(variable) => {
                return Some(match fate() {
                    Fate::Join(join) => builder.define(Inst::Phi(join), self.program.variables[variable].1),
                    Fate::Forwarded(value) => self.term(value),
                    Fate::Dropped => unreachable!("only a write is dropped"),
                });
            }
            Step::Apply { op, operands: [a, b, c], .. } => {
                return Some(self.guarded(op, &[self.term(a), self.term(b), self.term(c)][..op.arity()]));
            }
            Step::Load { array, index } => {
                let element = self.element(array, index);
                return Some(self.load(array, Inst::Load(element)));
            }
            Step::UniformLoad { array, index } => return Some(self.uniform_load(array, self.term(index))),
            Step::Atomic { op, array, index, operands: [first, second] } => {
                let second = if op == AtomicOp::Cas { self.term(second).value } else { Value(0) };
                let inst = Inst::Atomic(op, self.element(array, index), [self.term(first).value, second]);
                return Some(self.load(array, inst));
            }
            Step::For { start, end, step, .. } => {
                return Some(self.open_for([start, end, step].map(|id| self.term(id))));
            }
            Step::Store { array, index, value } => {
                let stored = match self.program.arrays[array].element {
                    DataType::Bool => self.term(value).convert(Type::U32),
                    DataType::BF16 => round_to_bf16(self.term(value)),
                    _ => self.term(value),
                };
                Inst::Store(self.element(array, index), stored.value)
            }
            Step::Assert { condition, assertion } => {
                self.assert(self.term(condition), assertion);
                return None;
            }
            Step::Lazy { condition, when } => {
                let runs = if when { self.term(condition) } else { !self.term(condition) };
                self.open.push(Some(self.predicate().map_or(runs, |outer| outer & runs)));
                return None;
            }
            Step::End if self.open.pop().flatten().is_some() => return None,
            Step::End => Inst::End,
            Step::Write { value, .. } => {
                let Fate::Join(join) = fate() else { return None };
                Inst::Feed { join, value: self.term(value).value }
            }
            Step::Clear(array) => Inst::Clear(array),
            Step::Barrier => Inst::Barrier,
            Step::If { condition } => Inst::If(self.term(condition).value),
            Step::Else => Inst::Else,
            Step::Loop => Inst::Loop,
            Step::While { condition } => Inst::While(self.term(condition).value),
            Step::Break => Inst::Break,
            Step::Continue => Inst::Continue,
            Step::Return => Inst::Return,
            Step::EnterRegion(region) => Inst::Label(region),
            Step::LeaveRegion => return None,
        };
        self.open.extend(inst.opens_block().then_some(None));
        builder.emit(inst);
        None
    }

    fn predicate(&self) -> Option<Term<'a>> {
        self.open.last().copied().flatten()
    }

    fn param(&self, param: u32) -> Term<'a> {
        let argument = Inst::Argument(ArgumentSource::Param(param));
        match self.program.signature.params[param as usize].1 {
            Type::BOOL => self.builder.define(argument, Type::U32).ne(0),
            ty => self.builder.define(argument, ty),
        }
    }

    fn length(&self, array: ArrayId) -> Term<'a> {
        let signature = &self.program.signature;
        let is_buffer = array.index() < signature.buffers.len();
        let owner = if is_buffer { signature.length_owner(array.index()) } else { array.index() };
        match self.program.arrays[owner].count {
            Some(count) => self.builder.u32(count),
            None => self.builder.define(Inst::Argument(ArgumentSource::Length(owner as u32)), Type::U32),
        }
    }

    /// An operation, with what makes its edge cases those of the language.
    fn guarded(&self, op: Op, operands: &[Term<'a>]) -> Term<'a> {
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        // Code that `&&` skips is still evaluated, and the caller has promised nothing about it.
        let is_checked = self.is_checked || self.predicate().is_some();
        match op {
            // Dividing by one gives just what the language asks of both faults.
            Op::Div | Op::Rem if is_checked && x.ty.is_signed() => {
                let is_fault = y.eq(0) | (x.eq(x.ty.limits().0) & y.eq(-1));
                x.binary(op, is_fault.select(y.like(1), y))
            }
            Op::Div | Op::Rem if is_checked && x.ty.is_integer() => x.binary(op, y.max(1)),
            Op::Shl | Op::Shr | Op::Rotl | Op::Rotr
                if y.as_constant().is_none_or(|count| count >= x.ty.width().into()) =>
            {
                x.binary(op, y & i128::from(x.ty.width() - 1))
            }
            Op::SubgroupShuffle => guarded_shuffle(x, y),
            _ => self.builder.apply(op, operands),
        }
    }

    fn element(&mut self, array: ArrayId, index: StepId) -> Element {
        let index = self.term(index);
        let in_bounds = self.is_checked.then(|| index.lt(self.length(array)));
        in_bounds.into_iter().for_each(|in_bounds| self.note_check(index, in_bounds));
        let guard = self.predicate().into_iter().chain(in_bounds).reduce(|runs, in_bounds| runs & in_bounds);
        Element::new(array, index.value, guard.map(|guard| guard.value))
    }

    fn note_check(&mut self, index: Term<'a>, in_bounds: Term<'a>) {
        // In `i < len(a) && a[i] > 0`, the check is the user's own.
        if self.program.positions.is_some()
            && self.predicate().is_none_or(|runs| runs.value != in_bounds.value)
        {
            self.kept_checks.extend(self.builder.kept_check(index.value, in_bounds.value));
        }
    }

    /// The value of `inst`, which reads an element of `array` as it is kept in memory.
    fn load(&self, array: ArrayId, inst: Inst) -> Term<'a> {
        match self.program.arrays[array].element {
            DataType::Bool => self.builder.define(inst, Type::U32).ne(0),
            DataType::BF16 => (self.builder.define(inst, Type::U32) << 16).bitcast(Type::F32),
            element => self.builder.define(inst, element.value_type()),
        }
    }

    /// Its barriers can't be guarded, so it always reads, and always in bounds.
    fn uniform_load(&mut self, array: ArrayId, index: Term<'a>) -> Term<'a> {
        let length = self.length(array);
        let element = Element::new(array, index.min(length - 1).value, None);
        let in_bounds = index.lt(length);
        self.note_check(index, in_bounds);
        in_bounds.select(self.load(array, Inst::UniformLoad(element)), 0)
    }

    fn open_for(&mut self, [start, end, step]: [Term<'a>; 3]) -> Term<'a> {
        let (start, ceiling) = match step.as_constant() {
            Some(1) => (start, None),
            _ => (step.gt(0).select(start, end), Some((step.like(step.ty.limits().1) - step).value)),
        };
        self.open.push(None);
        self.builder.define(
            Inst::For { start: start.value, end: end.value, step: step.value, ceiling, is_minor: false },
            start.ty,
        )
    }

    /// The first invocation to fail claims the status buffer, and leaves its `gid` there.
    fn assert(&self, condition: Term<'a>, assertion: u32) {
        let builder = self.builder;
        let word = |index, guard: Term<'a>| {
            Element::new(self.program.arrays.next_idx(), builder.u32(index).value, Some(guard.value))
        };
        let fails = !condition;
        let claim = [builder.u32(0).value, builder.u32(assertion + 1).value];
        let is_first =
            fails & builder.define(Inst::Atomic(AtomicOp::Cas, word(0, fails), claim), Type::U32).eq(0);
        for axis in 0..3 {
            let id = self.grid.builtin(Builtin::GlobalId(axis));
            builder.emit(Inst::Store(word(1 + u32::from(axis), is_first), id.value));
        }
    }

    fn zero_shared_arrays(&self, shared: &[ArrayId]) {
        let (builder, arrays) = (self.builder, &self.program.arrays);
        let invocations: u32 = self.program.signature.workgroup_size.iter().product();
        let first = self.grid.local_index();
        for &array in shared {
            let (length, declared) = (self.length(array), &arrays[array]);
            let zero = builder.constant(stored_type(declared.element).value_type(), 0).value;
            let rounds = declared.count.unwrap_or(0).div_ceil(invocations);
            if rounds <= UNROLLED_ZEROING {
                for index in (0..rounds).map(|round| first + i128::from(round * invocations)) {
                    builder.emit(Inst::Store(
                        Element::new(array, index.value, Some(index.lt(length).value)),
                        zero,
                    ));
                }
            } else {
                let step = builder.u32(invocations).value;
                let index = builder.define(
                    Inst::For { start: first.value, end: length.value, step, ceiling: None, is_minor: false },
                    Type::U32,
                );
                builder.emit(Inst::Store(Element::new(array, index.value, None), zero));
                builder.emit(Inst::End);
            }
        }
        builder.emit(Inst::Barrier);
    }
}
