//! Positions in a tile that are only partly known when compiling, and the arithmetic that gives their indices.

use std::ops::{Add, Mul};

use super::layout::{Bits, COLUMNS, Position, ROWS};
use crate::build::{Builder, Term};

/// A position, whose bits come from a constant and from some numbers. No two give the same bit.
#[derive(Clone)]
pub(super) struct Spot<'a> {
    builder: &'a Builder,
    pub fixed: Position,
    parts: Vec<(Term<'a>, Bits)>,
}

/// A `u32`. Its constant is added last, where an address can take it.
#[derive(Clone, Copy)]
pub(super) struct Sum<'a> {
    builder: &'a Builder,
    varying: Option<Term<'a>>,
    constant: u32,
}

impl<'a> Spot<'a> {
    pub fn at(builder: &'a Builder, fixed: Position) -> Self {
        Self { builder, fixed, parts: Vec::new() }
    }

    /// The position that a number stands for.
    pub fn of(number: Term<'a>, bits: Bits) -> Self {
        Self { builder: number.builder, fixed: 0, parts: vec![(number, bits)] }
    }

    /// With the bits of a constant too.
    pub fn with(&self, fixed: Position) -> Self {
        Self { fixed: self.fixed | fixed, ..self.clone() }
    }

    /// With the bits of another too.
    pub fn and(&self, other: &Self) -> Self {
        Self { parts: [&self.parts[..], &other.parts].concat(), ..self.with(other.fixed) }
    }

    /// With no bits but these.
    pub fn within(&self, mask: Position) -> Self {
        let parts = self.parts.iter().map(|&(number, bits)| (number, bits.within(mask))).collect();
        Self { builder: self.builder, fixed: self.fixed & mask, parts }
    }

    pub fn transposed(&self) -> Self {
        let parts = self.parts.iter().map(|&(number, bits)| (number, bits.transposed())).collect();
        Self { builder: self.builder, fixed: self.fixed.swap_bytes(), parts }
    }

    pub fn row(&self) -> Term<'a> {
        self.number(Bits::in_order(ROWS)).term()
    }

    pub fn column(&self) -> Term<'a> {
        self.number(Bits::in_order(COLUMNS)).term()
    }

    /// As [`Bits::number`]. Bits that move by the same distance move together.
    pub fn number(&self, order: Bits) -> Sum<'a> {
        let mut sum = Sum { builder: self.builder, varying: None, constant: order.number(self.fixed) };
        for &(number, bits) in &self.parts {
            let mut moves: Vec<(i32, i128)> = Vec::new();
            for (from, &bit) in bits.0.iter().enumerate().filter(|(_, bit)| order.mask() & **bit != 0) {
                let distance = order.number(bit).ilog2() as i32 - from as i32;
                match moves.iter_mut().find(|it| it.0 == distance) {
                    Some((_, mask)) => *mask |= 1 << from,
                    None => moves.push((distance, 1 << from)),
                }
            }
            for (distance, mask) in moves {
                let moved = match distance {
                    0 => number & mask,
                    1.. => (number & mask) * (1 << distance),
                    ..0 => (number & mask) >> i128::from(-distance),
                };
                sum = sum + Sum::from(moved);
            }
        }
        sum
    }
}

impl<'a> Sum<'a> {
    pub fn term(self) -> Term<'a> {
        match self.varying {
            None => self.builder.u32(self.constant),
            Some(varying) if self.constant == 0 => varying,
            Some(varying) => varying + i128::from(self.constant),
        }
    }

    /// The product with a number that is not known.
    pub fn times(self, factor: Term<'a>) -> Self {
        if self.varying.is_none() && self.constant == 0 { self } else { (self.term() * factor).into() }
    }
}

impl<'a> From<Term<'a>> for Sum<'a> {
    fn from(term: Term<'a>) -> Self {
        Self { builder: term.builder, varying: Some(term), constant: 0 }
    }
}

impl Add for Sum<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let varying = self.varying.into_iter().chain(other.varying).reduce(|a, b| a + b);
        Self { varying, ..self + other.constant }
    }
}

impl Add<u32> for Sum<'_> {
    type Output = Self;

    fn add(self, constant: u32) -> Self {
        Self { constant: self.constant + constant, ..self }
    }
}

impl Mul<u32> for Sum<'_> {
    type Output = Self;

    fn mul(self, factor: u32) -> Self {
        let varying = self.varying.map(|it| if factor == 1 { it } else { it * i128::from(factor) });
        Self { builder: self.builder, varying, constant: self.constant * factor }
    }
}
