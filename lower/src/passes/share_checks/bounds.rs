//! What an atom's own instruction says of its bounds. A loose bound would send sound data down the cold path, so
//! only those are given that the value is likely to reach.

use twinlane_ir::internal::{Few, Op, Type};

use super::polynomial::{Polynomial, Product};
use super::prover::{Bound, Prover};
use crate::module::{Opcode, Value};

/// A range up to this is taken to be filled; of data, only a mask's range up to the second.
const WIDEST_RANGE: i128 = 1 << 16;
const WIDEST_MASK: i128 = 255;
/// Of a counter's low bits, how many are followed.
const MOST_ZEROS: u32 = 20;

impl Prover<'_, '_> {
    /// `None` where there is no bound, or the test had better take the atom as it is.
    pub(super) fn by_definition(
        &mut self,
        polynomial: &Polynomial,
        atom: Value,
        is_upper: bool,
    ) -> Option<Bound> {
        let (inst, traits) = (*self.values.inst(atom), self.values.traits[atom]);
        if inst.opcode() == Opcode::End {
            return is_upper.then(|| self.last_round(self.expansions.survey.partners[atom]))?;
        }
        if self.expansions.of(self.values, atom).as_atom() != Some(atom) {
            return Some(self.side_before(atom, atom, is_upper));
        }
        let (can_have, [a, b, _]) = (self.can_have(atom), inst.applied_to());
        if can_have && (traits.is_data || self.values.axis_of(atom).is_some()) {
            return None;
        }
        let is_natural = |value: Value| self.values.traits[value].range.low >= 0;
        let are_natural = inst.operands().iter().all(|&operand| is_natural(operand));
        let (constant, high) = (self.values.constant(b), self.range_of(atom)[1]);
        let by_range = || Some(Polynomial::number(high as i64).into());
        let op = inst.as_apply().filter(|it| matches!(it.1, Type::U32 | Type::I32)).map(|it| it.0);
        let sides: Few<Value> = match (op, is_upper) {
            _ if matches!(inst.opcode(), Opcode::For { .. }) => {
                return (!can_have && is_natural(atom)).then(|| self.counter(polynomial, atom, is_upper))?;
            }
            (Some(Op::Div), _) if are_natural => return self.quotient(atom, b, is_upper),
            (Some(Op::Shr), _) if are_natural && constant.is_some() => {
                let divisor = self.values.number(1 << (constant? % 32));
                return self.quotient(atom, divisor, is_upper);
            }
            (Some(Op::Max), false) if are_natural => Few::from_slice(&[a, b]),
            (_, false) => return (!can_have || high < WIDEST_RANGE).then(|| Polynomial::default().into()),
            (Some(Op::Rem), true) if are_natural && constant.is_some() => return by_range(),
            (Some(Op::Rem), true) if are_natural && self.can_have(b) => {
                return Some(self.side(b, true).plus(-1));
            }
            (Some(Op::And), true) if constant.is_some() && high <= WIDEST_MASK => return by_range(),
            (Some(Op::And), true) if constant.is_some_and(|mask| mask >> 31 == 1) => Few::from_slice(&[a]),
            (Some(Op::And), true) if constant.is_none() => {
                [a, b].into_iter().filter(|&it| self.values.is_host(it)).collect()
            }
            // A signed minimum that is negative is the second operand itself.
            (Some(Op::Min), true) => {
                [(a, b), (b, a)].into_iter().filter(|it| is_natural(it.0)).map(|it| it.1).collect()
            }
            (Some(Op::Max), true) if are_natural && constant.is_some() => {
                return Some(self.side(a, true).plus(constant? as i64));
            }
            (None | Some(Op::And | Op::Or | Op::Xor), true) if !traits.is_data && high < WIDEST_RANGE => {
                return by_range();
            }
            (_, true) => return None,
        };
        let bounds = sides.into_iter().map(|side| self.side(side, is_upper)).collect();
        self.best(bounds, polynomial, atom, is_upper)
    }

    fn quotient(&mut self, atom: Value, divisor: Value, is_upper: bool) -> Option<Bound> {
        let proved = self.margins.len();
        let bound = self.bound_of_quotient(atom, divisor, is_upper);
        if bound.is_none() {
            self.margins.truncate(proved);
        }
        bound
    }

    fn bound_of_quotient(&mut self, atom: Value, divisor: Value, is_upper: bool) -> Option<Bound> {
        let dividend = self.side(self.values.inst(atom).operand(0), is_upper);
        let limit = self.accept(dividend)?;
        let limit =
            if is_upper { self.least(limit.negated(), false)?.negated() } else { self.least(limit, false)? };
        let constant = self.values.constant(divisor).filter(|&it| it > 0);
        if let Some(quotient) = constant.and_then(|it| limit.clone().over(it as i64)) {
            return Some(quotient.into());
        }
        // The test would divide in either case, unless the host can.
        let is_free = self.values.is_host(divisor) && limit.atoms().all(|it| self.values.is_host(it));
        if !is_upper || !self.can_have(divisor) || (self.can_have(atom) && !is_free) {
            return None;
        }
        let sides = [limit.clone(), Polynomial::atom(divisor)].map(|it| self.values.evaluate(&it));
        let quotient = self.values.apply(Op::Div, sides[0], sides[1]);
        Some(Bound { limit: self.number_or_atom(quotient), proviso: limit.negated().plus(u32::MAX.into()) })
    }

    /// Lowers an upper bound that the host knows to a multiple of what the atom is one of.
    pub(super) fn rounded_down(&mut self, bound: Bound, atom: Value) -> Option<Bound> {
        let zeros = u32::from(self.values.traits[atom].zeros).min(MOST_ZEROS);
        if zeros == 0 || bound.limit.terms().iter().any(|term| self.varies(term)) {
            return Some(bound);
        }
        let (limit, modulus) = (self.values.evaluate(&bound.limit), self.values.number(1 << zeros));
        let slack = self.values.apply(Op::Rem, limit, modulus);
        Some(Bound { limit: bound.limit.plus_times(-1, &self.number_or_atom(slack))?, ..bound })
    }

    fn number_or_atom(&self, value: Value) -> Polynomial {
        self.values
            .constant(value)
            .map_or_else(|| Polynomial::atom(value), |it| Polynomial::number(it as i64))
    }

    /// The greatest that an atom can be, if it is a counter and that takes no proof.
    pub(super) fn last_counter(&mut self, polynomial: &Polynomial, atom: Value) -> Option<Polynomial> {
        let is_counter = matches!(self.values.inst(atom).opcode(), Opcode::For { .. });
        let bound = (is_counter && self.values.traits[atom].range.low >= 0)
            .then(|| self.counter(polynomial, atom, true))??;
        bound.proviso.is_natural().then_some(bound.limit)
    }

    /// For a counter that is not negative. It is under each operand of a `min` at which it ends.
    fn counter(&mut self, polynomial: &Polynomial, counter: Value, is_upper: bool) -> Option<Bound> {
        let [start, end, _] = self.values.bounds_of(counter);
        if !is_upper {
            return Some(self.side(start, false));
        }
        let ends = match self.values.inst(end).as_apply() {
            Some((Op::Min, _, [a, b, _])) if !self.values.is_host(end) => Few::<_>::from_slice(&[a, b]),
            _ => Few::from_slice(&[end]),
        };
        let mut bounds = Few::new();
        for end in ends {
            let (Bound { limit, proviso }, slack) = (self.side(end, true), self.slack(counter, end)?);
            bounds.push(Bound { limit: limit.plus(-1).plus_times(-1, &slack)?, proviso });
        }
        self.best(bounds, polynomial, counter, true)
    }

    /// `end - 1 - start`
    fn reach(&mut self, counter: Value, end: Value) -> Option<Polynomial> {
        let start = self.expansions.of(self.values, self.values.bounds_of(counter)[0]);
        self.expansions.of(self.values, end).plus(-1).plus_times(-1, &start)
    }

    /// How far short of `end - 1` a counter surely stays, since it takes whole steps.
    fn slack(&mut self, counter: Value, end: Value) -> Option<Polynomial> {
        let step = self.values.inst(counter).operand(2);
        if self.values.constant(step) == Some(1) {
            return Some(Polynomial::default());
        }
        let (unknown, known) = self.reach(counter, end)?.split(|term| self.varies(term));
        let known = self.values.evaluate(&known);
        if unknown.terms().is_empty() && (self.values.is_host(step) || self.values.constant(step).is_some()) {
            let step = self.expansions.of(self.values, step);
            let step = self.values.evaluate(&step);
            let slack = self.values.apply(Op::Rem, known, step);
            return Some(self.number_or_atom(slack));
        }
        // Otherwise go by the low bits, which no wrapping changes, and no multiple of their power of two.
        let zeros = |term: &Product| {
            let of_atoms = term.atoms().iter().map(|&atom| u32::from(self.values.traits[atom].zeros));
            term.number.trailing_zeros() + of_atoms.sum::<u32>()
        };
        let of_step = u32::from(self.values.traits[step].zeros).min(MOST_ZEROS);
        let of_all = unknown.terms().iter().map(zeros).fold(of_step, u32::min);
        // Invocations that start less than a step apart leave the rest of each step out.
        let greatest = |term: &Product| {
            let product = term.atoms().iter().map(|&atom| self.range_of(atom)[1]);
            if term.number > 0 { 1 << 32 } else { product.fold((-term.number).into(), i128::saturating_mul) }
        };
        let spread = unknown
            .terms()
            .iter()
            .filter(|it| zeros(it) < of_step)
            .map(greatest)
            .fold(0, i128::saturating_add);
        let mut low_bits = |count: u32| {
            let modulus = self.values.number(1 << count);
            if count == 0 { self.values.number(0) } else { self.values.apply(Op::Rem, known, modulus) }
        };
        let mut slack = low_bits(of_all);
        if spread < (1 << of_step) - (1 << of_all) {
            let (rest, spread) = (low_bits(of_step), self.values.number(spread as u32));
            let at_least = self.values.apply(Op::Max, rest, spread);
            let beyond = self.values.apply(Op::Sub, at_least, spread);
            slack = self.values.apply(Op::Max, slack, beyond);
        }
        Some(self.number_or_atom(slack))
    }

    /// The most rounds that a `for` has had before the one at hand.
    fn last_round(&mut self, counter: Value) -> Option<Bound> {
        let [_, end, step] = self.values.bounds_of(counter);
        let (reach, step) = (self.reach(counter, end)?, self.expansions.of(self.values, step));
        let step = step.atoms().all(|it| self.values.is_host(it)).then(|| self.values.evaluate(&step))?;
        if self.values.constant(step) == Some(1) {
            return Some(Bound { proviso: reach.clone().plus(1), limit: reach });
        }
        let reach = reach.atoms().all(|it| self.values.is_host(it)).then(|| self.values.evaluate(&reach))?;
        let rounds = self.values.apply(Op::Div, reach, step);
        Some(self.number_or_atom(rounds).into())
    }
}
