//! An index as a sum of products.

use twinlane_ir::internal::{Few, Op, Type};

use crate::module::{Function, Globals, Opcode, Value};
use crate::passes::greatest::{Bound, aligned, bound};

/// This bounds the work for one index.
const MOST_STEPS: u32 = 40;

/// A value, or two to multiply, the later first.
pub(super) type Factors = (Value, Option<Value>);

/// All of it wraps.
#[derive(Clone, Default)]
pub(super) struct Sum {
    /// In order, each with a multiple that is not zero.
    pub terms: Few<(Factors, u32), 5>,
    pub constant: u32,
}

impl Sum {
    pub fn of(function: &Function, index: Value) -> Self {
        let mut sum = Self::default();
        sum.add_value(function, (index, None), 1, &mut { MOST_STEPS });
        sum
    }

    pub fn minus(&self, other: &Self) -> Self {
        let mut rest =
            Self { constant: self.constant.wrapping_sub(other.constant), terms: self.terms.clone() };
        other.terms.iter().for_each(|&(factors, times)| rest.add(factors, times.wrapping_neg()));
        rest
    }

    fn add(&mut self, factors: Factors, times: u32) {
        let at = self.terms.iter().position(|term| term.0 >= factors).unwrap_or(self.terms.len());
        match self.terms.get_mut(at).filter(|term| term.0 == factors) {
            Some((_, own)) if own.wrapping_add(times) == 0 => _ = self.terms.remove(at),
            Some((_, own)) => *own = own.wrapping_add(times),
            None if times == 0 => {}
            None => self.terms.insert(at, (factors, times)),
        }
    }

    fn add_value(&mut self, function: &Function, (value, by): Factors, times: u32, steps: &mut u32) {
        *steps = steps.saturating_sub(1);
        let inst = &function[value];
        let ([a, b, _], is_open) = (inst.applied_to(), *steps > 0);
        let mut add = |factors, by: u32| self.add_value(function, factors, times.wrapping_mul(by), steps);
        let number = || function.constant(b).map(|bits| bits as u32);
        let scale = match inst.opcode() {
            Opcode::Apply(Op::Mul, _) => number(),
            Opcode::Apply(Op::Shl, _) => number().map(|count| 1u32.wrapping_shl(count)),
            Opcode::Apply(Op::Convert(_) | Op::Bitcast(_), Type::U32 | Type::I32) => Some(1),
            _ => None,
        };
        if let Some(scale) = scale.filter(|_| is_open) {
            return add((a, by), scale);
        }
        match (inst.opcode(), by) {
            (Opcode::Constant(bits), Some(by)) => add((by, None), bits.0 as u32),
            (Opcode::Constant(bits), None) => {
                self.constant = self.constant.wrapping_add(times.wrapping_mul(bits.0 as u32));
            }
            (Opcode::Apply(op @ (Op::Add | Op::Sub), _), _) if is_open => {
                add((a, by), 1);
                add((b, by), if op == Op::Add { 1 } else { u32::MAX });
            }
            // The earlier factor is the likelier to be a stride.
            (Opcode::Apply(Op::Mul, _), None) if is_open => {
                let is_stride = |it: Value| matches!(function[it].opcode(), Opcode::Argument(_));
                let stride =
                    if is_stride(a) != is_stride(b) { if is_stride(a) { a } else { b } } else { a.min(b) };
                add((if stride == a { b } else { a }, Some(stride)), 1);
            }
            _ => self.add(by.map_or((value, None), |by| (value.max(by), Some(value.min(by)))), times),
        }
    }
}

/// A number that a sum is never over. The terms with the most low zeros go first, since those leave room.
pub(super) fn greatest_sum(function: &Function, globals: &Globals<'_>, sum: &Sum) -> u64 {
    let times = |a: Bound, b: Bound| aligned(a.0 * b.0, a.1 + b.1);
    let number = |number: u32| (number.into(), number.trailing_zeros());
    let of = |value| bound(function, globals, value);
    let terms =
        sum.terms.iter().map(|&((a, b), by)| b.into_iter().map(of).fold(times(of(a), number(by)), times));
    let mut terms: Few<_> = terms.chain([number(sum.constant)]).collect();
    terms.sort_unstable_by_key(|term| std::cmp::Reverse(term.1));
    terms.into_iter().fold(0, |all, (most, zeros)| aligned(all + most, zeros).0)
}
