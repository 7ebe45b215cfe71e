//! Exact arithmetic on finite floats, rounded once to any format in any direction.

use super::{Class, Type};
use crate::bits::low_bits;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Rounding {
    #[default]
    Nearest,
    Zero,
    Down,
    Up,
}

/// The number of stored fraction bits, and the exponent of the least subnormal.
pub(super) fn format(ty: Type) -> (u32, i32) {
    match (ty.class, ty.bits) {
        (Class::BrainFloat, _) => (7, -133),
        (_, 16) => (10, -24),
        (_, 32) => (23, -149),
        _ => (52, -1074),
    }
}

pub(super) fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits - 1)
}

pub(super) fn infinity(ty: Type) -> u64 {
    (sign_bit(ty) - 1) & !low_bits(format(ty).0)
}

/// `magnitude * 2^exponent`, with a sign. Where bits were lost, the lowest bit is set in their stead.
#[derive(Clone, Copy)]
pub(super) struct Exact {
    negative: bool,
    magnitude: u128,
    exponent: i32,
}

impl Exact {
    pub fn integer(value: i128) -> Exact {
        Exact { negative: value < 0, magnitude: value.unsigned_abs(), exponent: 0 }
    }

    pub fn finite(value: f64) -> Exact {
        let (field, fraction) = ((value.to_bits() >> 52) as i32 & 0x7ff, value.to_bits() & low_bits(52));
        let magnitude = u128::from(fraction | u64::from(field != 0) << 52);
        Exact { negative: value.is_sign_negative(), magnitude, exponent: field.max(1) - 1075 }
    }

    /// The same nonzero number, its highest bit moved up to position `top`.
    fn raised(self, top: u32) -> Exact {
        let shift = top - self.magnitude.ilog2();
        Exact { magnitude: self.magnitude << shift, exponent: self.exponent - shift as i32, ..self }
    }

    /// The magnitude in units of `2^exponent`.
    fn in_units(self, exponent: i32) -> u128 {
        let Ok(shift) = u32::try_from(exponent - self.exponent) else {
            return self.magnitude << (self.exponent - exponent);
        };
        let kept = self.magnitude.checked_shr(shift).unwrap_or(0);
        kept | u128::from(kept << shift.min(127) != self.magnitude)
    }

    pub fn times(self, other: Exact) -> Exact {
        let (magnitude, exponent) = (self.magnitude * other.magnitude, self.exponent + other.exponent);
        Exact { negative: self.negative != other.negative, magnitude, exponent }
    }

    /// The `rounding` decides only the sign of a zero.
    pub fn plus(self, other: Exact, rounding: Rounding) -> Exact {
        let (x, y) = match (self.magnitude, other.magnitude) {
            (0, 0) => (self, other),
            (0, _) => return other,
            (_, 0) => return self,
            _ => (self.raised(125), other.raised(125)),
        };
        let exponent = x.exponent.max(y.exponent);
        let signed = |term: Exact| term.in_units(exponent) as i128 * if term.negative { -1 } else { 1 };
        let negative_zero = if x.negative == y.negative { x.negative } else { rounding == Rounding::Down };
        let sum = signed(x) + signed(y);
        Exact { negative: sum < 0 || (sum == 0 && negative_zero), magnitude: sum.unsigned_abs(), exponent }
    }

    /// Neither may be zero.
    pub fn over(self, other: Exact) -> Exact {
        let (x, y) = (self.raised(126), other.raised(52));
        let magnitude = (x.magnitude / y.magnitude) | u128::from(x.magnitude % y.magnitude != 0);
        Exact { negative: x.negative != y.negative, magnitude, exponent: x.exponent - y.exponent }
    }

    /// It must be above zero.
    pub fn root(self) -> Exact {
        let x = self.raised(125);
        let odd = x.exponent & 1;
        let (square, exponent) = (x.magnitude << odd, (x.exponent - odd) / 2);
        let root = square.isqrt();
        Exact { negative: false, magnitude: root | u128::from(root * root != square), exponent }
    }

    /// The bits of the float of type `ty` that this rounds to.
    pub fn round(self, ty: Type, rounding: Rounding) -> u64 {
        let sign = if self.negative { sign_bit(ty) } else { 0 };
        let Some(top) = self.magnitude.checked_ilog2() else { return sign };
        let (fraction_bits, least) = format(ty);
        let unit = (self.exponent + top as i32 - fraction_bits as i32).max(least);
        let quarters = self.in_units(unit - 2);
        let (kept, rest) = (quarters >> 2, quarters & 3);
        let outwards = rounding == if self.negative { Rounding::Down } else { Rounding::Up };
        let nearest = rounding == Rounding::Nearest;
        let step = if nearest { rest + (kept & 1) > 2 } else { outwards && rest != 0 };
        // The leading bit of a normal number, and any carry out of the step, count towards the exponent field.
        let bits = (((unit - least) as u128) << fraction_bits) + kept + u128::from(step);
        let largest = infinity(ty) - u64::from(!nearest && !outwards);
        sign | bits.min(largest.into()) as u64
    }
}
