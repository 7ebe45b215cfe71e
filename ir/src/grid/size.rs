//! Sizes that the host can work out before a launch.

use crate::op::Op;
use crate::signature::{LaunchExpr, LaunchTerm};
use crate::types::Type;

/// A launch expression that can't fail: it stops at 0 and near `u32::MAX`, and takes a divisor of 0 as 1.
///
/// Only a right operand is ever spelt twice, so a chain of operations stays short.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Size(Vec<LaunchTerm>);

impl From<u32> for Size {
    fn from(number: u32) -> Self {
        Self(vec![LaunchTerm::Constant(number)])
    }
}

impl Size {
    pub fn param(position: u32) -> Self {
        Self(vec![LaunchTerm::Param(position as usize)])
    }

    pub fn length(buffer: usize) -> Self {
        Self(vec![LaunchTerm::Len(buffer)])
    }

    pub fn greatest(sizes: impl IntoIterator<Item = Self>) -> Option<Self> {
        sizes.into_iter().reduce(|a, b| a.max(&b))
    }

    pub fn number(&self) -> Option<u32> {
        if let [LaunchTerm::Constant(number)] = self.0[..] { Some(number) } else { None }
    }

    pub fn terms(&self) -> usize {
        self.0.len()
    }

    pub fn into_launch(self) -> LaunchExpr {
        LaunchExpr(self.0.into())
    }

    pub fn raise_to(&mut self, other: &Self) {
        *self = Self(std::mem::take(&mut self.0)).max(other);
    }

    pub fn min(self, other: &Self) -> Self {
        if self == *other { self } else { self.then(Op::Min, other) }
    }

    pub fn max(self, other: &Self) -> Self {
        if self == *other { self } else { self.then(Op::Max, other) }
    }

    pub fn plus(self, other: &Self) -> Self {
        self.min(&Self::from(u32::MAX).then(Op::Sub, other)).then(Op::Add, other)
    }

    pub fn minus(self, other: &Self) -> Self {
        self.max(other).then(Op::Sub, other)
    }

    pub fn times(self, other: &Self) -> Self {
        if self.number() == Some(1) {
            return other.clone();
        }
        self.min(&Self::from(u32::MAX).over(other)).then(Op::Mul, other)
    }

    pub fn over(self, other: &Self) -> Self {
        self.then(Op::Div, &other.at_least_one())
    }

    pub fn over_rounding_up(self, other: &Self) -> Self {
        self.plus(&other.clone().minus(&1.into())).over(other)
    }

    pub fn modulo(self, other: &Self) -> Self {
        self.then(Op::Rem, &other.at_least_one())
    }

    /// What a shift by this count multiplies by. Launch expressions have no shift, so each bit is a factor.
    pub fn power_of_two(&self) -> Option<Self> {
        if let Some(count) = self.number() {
            return 1u32.checked_shl(count).map(Self::from);
        }
        let factor = |bit: u32| {
            let is_set = self.clone().over(&(1 << bit).into()).modulo(&2.into());
            is_set.then(Op::Mul, &((1 << (1 << bit)) - 1).into()).then(Op::Add, &1.into())
        };
        (0..5).map(factor).reduce(|product, factor| product.then(Op::Mul, &factor))
    }

    /// 1 if it is less than `other`, and else 0.
    pub fn is_below(&self, other: &Self) -> Self {
        other.clone().minus(self).min(&1.into())
    }

    fn at_least_one(&self) -> Self {
        self.clone().max(&1.into())
    }

    /// The caller sees to it that this does not fail.
    fn then(mut self, op: Op, other: &Self) -> Self {
        match (op, other.number()) {
            (Op::Add | Op::Sub | Op::Max, Some(0)) | (Op::Mul | Op::Div, Some(1)) => return self,
            (Op::Min, Some(u32::MAX)) => return self,
            _ => {}
        }
        if let Some((left, right)) = self.number().zip(other.number()) {
            return (op.evaluate(Type::U32, [left.into(), right.into(), 0]) as u32).into();
        }
        self.0.extend(other.0.iter().chain([&LaunchTerm::Apply(op)]));
        self
    }
}

/// A size as its factors, so that two can be compared before their values are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Product {
    pub number: u32,
    unknown: Vec<Size>,
}

impl From<Size> for Product {
    fn from(size: Size) -> Self {
        match size.number() {
            Some(number) => Self { number, unknown: Vec::new() },
            None => Self { number: 1, unknown: vec![size] },
        }
    }
}

impl From<u32> for Product {
    fn from(number: u32) -> Self {
        Self { number, unknown: Vec::new() }
    }
}

impl Product {
    pub fn times(mut self, other: &Self) -> Self {
        self.number = self.number.saturating_mul(other.number);
        self.unknown.extend_from_slice(&other.unknown);
        self
    }

    pub fn size(&self) -> Size {
        self.unknown.iter().fold(Size::from(1), Size::times).times(&self.number.into())
    }

    /// Whether it is evidently the greater: it has all of the other's unknown factors, and something more.
    pub fn exceeds(&self, other: &Self) -> bool {
        let mut rest: Vec<&Size> = self.unknown.iter().collect();
        let has_all = other.unknown.iter().all(|factor| {
            rest.iter().position(|own| *own == factor).map(|at| rest.swap_remove(at)).is_some()
        });
        has_all && (!rest.is_empty() || self.number > other.number)
    }
}
