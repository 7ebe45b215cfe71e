//! Indices as sums, which tell how far apart two of them are.

use twinlane_ir::internal::{Few, Op};

use crate::module::{Function, Value};

/// How many operations one value is taken apart into. What lies below counts as terms.
const MOST_OPERATIONS: u32 = 32;

/// Values, in ascending order, each with its factor.
pub(super) type Terms = Few<(Value, u32), 6>;

/// An integer of 32 bits as a constant and multiples of other values, all of which wrap.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Sum {
    pub terms: Terms,
    pub constant: u32,
}

impl Sum {
    pub fn of(function: &Function, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add(function, value, 1, &mut { MOST_OPERATIONS });
        sum
    }

    /// By how much it is greater than `other`, if that is constant.
    pub fn past(&self, other: &Self) -> Option<u32> {
        (self.terms == other.terms).then(|| self.constant.wrapping_sub(other.constant))
    }

    fn add(&mut self, function: &Function, value: Value, factor: u32, left: &mut u32) {
        if let Some(bits) = function.constant(value) {
            self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as u32));
            return;
        }
        let applied =
            function[value].as_apply().filter(|it| it.1.is_integer() && it.1.width() == 32 && *left > 0);
        if let Some((op, _, [a, b, _])) = applied {
            *left -= 1;
            let scale = match (op, function.constant(b)) {
                (Op::Add | Op::Sub, _) => {
                    self.add(function, b, if op == Op::Add { factor } else { factor.wrapping_neg() }, left);
                    Some(1)
                }
                (Op::Mul, Some(by)) => Some(by as u32),
                (Op::Shl, Some(by)) => Some(1u32.wrapping_shl(by as u32)),
                (Op::Convert(_) | Op::Bitcast(_), _) => Some(1),
                _ => None,
            };
            if let Some(scale) = scale {
                return self.add(function, a, factor.wrapping_mul(scale), left);
            }
        }
        let at = self.terms.iter().take_while(|term| term.0 < value).count();
        match self.terms.get_mut(at).filter(|term| term.0 == value) {
            Some(term) => term.1 = term.1.wrapping_add(factor),
            None => self.terms.insert(at, (value, factor)),
        }
    }

    /// How many of its lowest bits are zero, whatever the terms are.
    pub fn low_zeros(&self) -> u32 {
        self.terms.iter().fold(self.constant, |all, term| all | term.1).trailing_zeros()
    }
}
