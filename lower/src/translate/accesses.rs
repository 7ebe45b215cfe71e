//! Accesses: their guards, and the way from a value to the element that keeps it, and back.

use twinlane_ir::DataType;
use twinlane_ir::internal::{ArrayId, Step, StepId, Type};

use super::round_to_bf16;
use super::steps::Translator;
use crate::build::Term;
use crate::module::{Inst, Value, Verb};

impl<'a> Translator<'a> {
    #[inline(always)]
    fn in_bounds(&self, array: ArrayId, index: StepId) -> Term<'a> {
        match self.program.steps[index] {
            Step::Nest { .. } => self.within_dimensions(index),
            _ => self.term(index).lt(self.length(array)),
        }
    }

    /// Each dimension has its own test, which range analysis can then prove by itself.
    fn within_dimensions(&self, nest: StepId) -> Term<'a> {
        let Step::Nest { outer, inner, rows, columns } = self.program.steps[nest] else {
            unreachable!("it is asked only of these")
        };
        let has_row = match self.program.steps[outer] {
            Step::Nest { .. } => self.within_dimensions(outer),
            _ => self.term(outer).lt(i128::from(rows)),
        };
        has_row & self.term(inner).lt(i128::from(columns))
    }

    #[inline(always)]
    fn guard(&self, array: ArrayId, index: StepId) -> Option<Term<'a>> {
        let in_bounds = (!self.globals.options.unchecked).then(|| self.in_bounds(array, index));
        match (self.predicates.last().copied(), in_bounds) {
            (Some(runs), Some(in_bounds)) => Some(runs & in_bounds),
            (runs, in_bounds) => runs.or(in_bounds),
        }
    }

    #[inline(always)]
    pub fn store(&self, array: ArrayId, index: StepId, value: Term<'a>) {
        let stored = match self.program.arrays[array].element {
            DataType::Bool => value.convert(Type::U32),
            DataType::BF16 => round_to_bf16(value),
            _ => value,
        };
        self.builder.store(array, self.term(index), stored, self.guard(array, index));
    }

    #[inline(always)]
    pub fn read(&self, verb: Verb, array: ArrayId, index: StepId, operands: &[Value]) -> Term<'a> {
        let guard = self.guard(array, index);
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
    pub fn uniform_load(&self, array: ArrayId, index: StepId) -> Term<'a> {
        let length = self.length(array);
        let nearest = self.term(index).min(length - 1);
        let in_bounds = match self.program.steps[index] {
            Step::Nest { .. } => self.within_dimensions(index),
            _ => self.term(index).lt(length),
        };
        let element = self.element(Verb::UniformLoad, array, nearest, &[], None);
        self.builder.compose(element.ty.lanes(), |lane| in_bounds.select(element.lane(lane), 0))
    }
}
