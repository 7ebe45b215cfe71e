//! Lists `&&`, `||` and `if`, whose later operands run only on a condition.
//!
//! Such an operand stands in a `Lazy` block, which is no branch. One that holds a call which is listed as
//! statements takes a real `If`, and leaves its value in a variable.

use super::state::Verifier;
use crate::error::Error;
use crate::expr::{Head, Term};
use crate::index::{StepId, VariableId};
use crate::limits::{MAX_NESTING, NESTED_BLOCKS};
use crate::op::Op;
use crate::origin::UNKNOWN;
use crate::step::Step;
use crate::types::Type;

/// Whether a term's operands after the first run only on a condition.
#[inline]
pub(super) fn is_choice(term: &Term) -> bool {
    matches!(term.head, Head::If | Head::Apply(Op::LazyAnd | Op::LazyOr))
}

/// The value that the first operand must have for the one at `position` to run.
fn runs_when(term: &Term, position: usize) -> bool {
    position == 1 && term.head != Head::Apply(Op::LazyOr)
}

/// An `If` that is open. Its variable's type is known only at the end, when these steps are filled in.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    variable: VariableId,
    /// [`ROOM`] steps from here make the variable's first value.
    zero: StepId,
    /// At the end of the first arm, one step fewer make a vector or a tile of its value, and the next writes it.
    first_arm: StepId,
}

/// A literal, that repeated, and that packed.
const ROOM: usize = 3;

impl<'a> Verifier<'a> {
    /// Opens the block of the operand at `position`.
    pub(super) fn open_lazy(
        &mut self,
        term: &'a Term,
        position: usize,
        condition: StepId,
    ) -> Result<(), Error> {
        if term.head == Head::If {
            self.require(condition, Type::BOOL, "a condition")?;
        }
        self.push_value(Step::Lazy { condition, when: runs_when(term, position) }, Type::BOOL, &term.origin);
        Ok(())
    }

    pub(super) fn open_branch(&mut self, term: &'a Term, first: StepId) -> Result<Branch, Error> {
        self.require(first, Type::BOOL, "a condition")?;
        self.context.nesting += 1;
        if self.context.nesting > MAX_NESTING && !self.is_for_analysis() {
            let help = "in an expression, each `else if` around a call counts; write the arms as statements";
            return Err(self.past_limit(NESTED_BLOCKS, MAX_NESTING).with_help(help));
        }
        let [zero, .., last] = [(); ROOM].map(|()| self.zero(Type::BOOL));
        let variable = self.new_variable(&"chosen".into(), if term.head == Head::If { last } else { first });
        let condition = if runs_when(term, 1) { first } else { self.apply(Op::Not, [first; 3], &UNKNOWN)? };
        self.push_value(Step::If { condition }, Type::BOOL, term.operands()[0].origin().or(&term.origin));
        Ok(Branch { variable, zero, first_arm: zero })
    }

    pub(super) fn switch_arms(&mut self, branch: &mut Branch, value: StepId) {
        [branch.first_arm, ..] = [(); ROOM - 1].map(|()| self.zero(Type::BOOL));
        self.push(Step::Write { variable: branch.variable, value });
        self.push(Step::Else);
    }

    pub(super) fn close_branch(
        &mut self,
        term: &'a Term,
        branch: Branch,
        values: &[StepId],
    ) -> Result<StepId, Error> {
        let Branch { variable, zero, first_arm } = branch;
        let value = if let [_, first, second] = *values {
            let ty = self.common_type(&[first, second]).0;
            let (is_repeated, lane) =
                (!ty.is_scalar() && self.facts[first].flexible.is_some(), ty.widened().lane());
            self.require(first, if is_repeated { lane } else { ty }, "an arm of this `if`")?;
            self.listing.variables[variable].1 = ty;
            self.refill(zero, Step::constant(lane, 0), lane);
            self.write_repeated(zero + 1, zero, variable);
            if is_repeated {
                self.write_repeated(first_arm, first, variable);
            }
            self.coerce(second, ty, "an arm of this `if`")?
        } else {
            self.coerce(values[1], Type::BOOL, "a condition")?
        };
        self.push(Step::Write { variable, value });
        self.push(Step::End);
        self.context.nesting -= 1;
        Ok(self.push_value(Step::Read(variable), self.facts[value].ty, &term.origin))
    }

    /// Fills in the steps from `at` on, so that they write the scalar `value` to all of a variable.
    fn write_repeated(&mut self, at: StepId, mut value: StepId, variable: VariableId) {
        let ty = self.listing.variables[variable].1;
        let wide = ty.widened();
        if !ty.is_scalar() {
            let step = if ty.is_tile() {
                Step::Repeat { ty: wide, value }
            } else {
                Step::Vector { ty, parts: [value; 4] }
            };
            self.refill(at, step, wide);
            value = at;
        }
        if ty.is_packed() {
            self.refill(at + 1, Step::Apply { op: Op::Convert(ty.lane()), ty: wide, operands: [at; 3] }, ty);
            value = at + 1;
        }
        self.listing.steps[at + (ROOM - 1)] = Step::Write { variable, value };
    }

    fn refill(&mut self, at: StepId, step: Step, ty: Type) {
        (self.listing.steps[at], self.facts[at].ty) = (step, ty);
    }

    /// An `if` whose arms have been listed with no branch.
    pub(super) fn choose(&mut self, term: &'a Term, operands: [StepId; 3]) -> Result<StepId, Error> {
        self.require(operands[0], Type::BOOL, "a condition")?;
        if let (ty, false) = self.common_type(&operands[1..]) {
            let known = operands[1..].iter().copied().filter(|&arm| self.facts[arm].flexible.is_none());
            for arm in known.collect::<Vec<_>>() {
                self.require(arm, ty, "an arm of this `if`")?;
            }
            if ty.is_packed() {
                let widened = |arm: StepId| {
                    if self.facts[arm].ty == ty {
                        self.convert_tile(arm, ty.widened(), &UNKNOWN)
                    } else {
                        arm
                    }
                };
                let operands = operands.map(widened);
                let chosen = self.apply(Op::Select, operands, &term.origin)?;
                return Ok(self.convert_tile(chosen, ty, &term.origin));
            }
        }
        self.apply(Op::Select, operands, &term.origin)
    }
}
