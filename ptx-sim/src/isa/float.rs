//! IEEE 754 operations and comparisons. Every operand is held as the `f64` of the same value.

use std::cmp::Ordering;

use super::mode::{EQUAL, GREATER, LESS, UNORDERED};
use super::rounding::{Exact, Rounding, format, infinity, sign_bit};
use super::{Args, Class, Mode, Type};
use crate::bits::low_bits;
use crate::layout::Space;

/// The value of the low bits of `bits` as a float of type `ty`.
#[inline]
pub(super) fn value(ty: Type, bits: u64) -> f64 {
    match (ty.bits, ty.class) {
        (64, _) => f64::from_bits(bits),
        (32, _) => f32::from_bits(bits as u32) as f64,
        (_, Class::BrainFloat) => f32::from_bits((bits as u32) << 16) as f64,
        _ => {
            let magnitude = match ((bits >> 10) & 31, bits & 1023) {
                (31, 0) => f64::INFINITY,
                (31, _) => f64::NAN,
                (0, fraction) => fraction as f64 / 16_777_216.0,
                (field, fraction) => ((1024 + fraction) << (field - 1)) as f64 / 16_777_216.0,
            };
            if bits & 0x8000 == 0 { magnitude } else { -magnitude }
        }
    }
}

/// The bits of `value` rounded to `ty`. Only an `f64` NaN keeps a payload.
#[inline]
pub(super) fn encode(ty: Type, value: f64, rounding: Rounding) -> u64 {
    match ty.bits {
        64 => value.to_bits(),
        _ if value.is_nan() => sign_bit(ty) - 1,
        32 if matches!(rounding, Rounding::Nearest) => (value as f32).to_bits() as u64,
        _ if value.is_infinite() => infinity(ty) | if value < 0.0 { sign_bit(ty) } else { 0 },
        _ => Exact::finite(value).round(ty, rounding),
    }
}

/// A subnormal becomes a zero of its sign.
pub(super) fn flushed(ty: Type, bits: u64) -> u64 {
    if bits & infinity(ty) == 0 { bits & sign_bit(ty) } else { bits }
}

pub(super) fn is_subnormal(ty: Type, bits: u64) -> bool {
    bits & infinity(ty) == 0 && bits & low_bits(format(ty).0) != 0
}

impl Mode {
    /// An operand of the last type named, after any `.ftz`.
    #[inline]
    pub(super) fn float(&self, bits: u64) -> f64 {
        value(self.source, if self.flush { flushed(self.source, bits) } else { bits })
    }

    /// Applies any `.ftz` and `.sat` to a rounded result.
    #[inline]
    pub(super) fn finish(&self, bits: u64) -> u64 {
        let bits = if self.flush { flushed(self.ty, bits) } else { bits };
        if !self.saturate {
            return bits;
        }
        let result = value(self.ty, bits);
        encode(self.ty, if result > 0.0 { result.min(1.0) } else { 0.0 }, Rounding::Nearest)
    }

    /// Rounds a result once. `host` is its nearest `f64`, and `exact` works it out from `inputs`, which is
    /// needed only when they are all finite.
    #[inline]
    fn rounded<const N: usize>(&self, host: f64, inputs: [f64; N], exact: impl FnOnce() -> Exact) -> u64 {
        let rounding = self.rounding.unwrap_or_default();
        // An f64 has over twice the bits of the other formats, so rounding twice to nearest is harmless
        // for the basic operations.
        let harmless = matches!(rounding, Rounding::Nearest) && (N < 3 || self.ty.bits == 64);
        self.finish(if harmless || host.is_nan() || inputs.iter().any(|input| !input.is_finite()) {
            encode(self.ty, host, rounding)
        } else {
            exact().round(self.ty, rounding)
        })
    }

    /// A result that needs no rounding.
    fn exactly(&self, result: f64) -> u64 {
        encode(self.ty, result, Rounding::Nearest)
    }
}

#[inline]
fn sum(m: &Mode, a: f64, b: f64) -> u64 {
    m.rounded(a + b, [a, b], || Exact::finite(a).plus(Exact::finite(b), m.rounding.unwrap_or_default()))
}

pub(super) fn add(m: &Mode, x: &Args) -> u64 {
    sum(m, m.float(x.a), m.float(x.b))
}

pub(super) fn sub(m: &Mode, x: &Args) -> u64 {
    sum(m, m.float(x.a), -m.float(x.b))
}

/// An `f32` atomic flushes subnormals in global memory, but not in shared memory.
pub(super) fn atomic_add(m: &Mode, x: &Args) -> u64 {
    add(&Mode { flush: m.ty == Type::F32 && m.space == Space::Global, ..*m }, x)
}

pub(super) fn mul(m: &Mode, x: &Args) -> u64 {
    let (a, b) = (m.float(x.a), m.float(x.b));
    m.rounded(a * b, [a, b], || Exact::finite(a).times(Exact::finite(b)))
}

pub(super) fn fma(m: &Mode, x: &Args) -> u64 {
    let (a, b, c) = (m.float(x.a), m.float(x.b), m.float(x.c));
    let rounding = m.rounding.unwrap_or_default();
    if m.ty.bits == 32 && matches!(rounding, Rounding::Nearest) {
        return m.finish(m.exactly((a as f32).mul_add(b as f32, c as f32) as f64));
    }
    m.rounded(a.mul_add(b, c), [a, b, c], || {
        Exact::finite(a).times(Exact::finite(b)).plus(Exact::finite(c), rounding)
    })
}

pub(super) fn quotient(m: &Mode, a: f64, b: f64) -> u64 {
    if a == 0.0 || b == 0.0 {
        return m.exactly(a / b);
    }
    m.rounded(a / b, [a, b], || Exact::finite(a).over(Exact::finite(b)))
}

pub(super) fn sqrt(m: &Mode, x: &Args) -> u64 {
    let a = m.float(x.a);
    if a == 0.0 { m.exactly(a) } else { m.rounded(a.sqrt(), [a], || Exact::finite(a).root()) }
}

/// `abs` and `neg`, which need not change the sign of a NaN, nor keep its payload.
pub(super) fn with_sign(m: &Mode, x: &Args, change: fn(f64) -> f64) -> u64 {
    let a = m.float(x.a);
    m.exactly(if a.is_nan() { a } else { change(a) })
}

/// `min` or `max`: the operand that compares as `wanted` with the other, passing over one NaN.
pub(super) fn extreme(m: &Mode, x: &Args, wanted: Ordering) -> u64 {
    let (a, b) = (m.float(x.a), m.float(x.b));
    m.exactly(if b.is_nan() || (!a.is_nan() && a.total_cmp(&b) == wanted) { a } else { b })
}

pub(super) fn extreme_or_nan(m: &Mode, x: &Args, wanted: Ordering) -> u64 {
    if m.float(x.a).is_nan() || m.float(x.b).is_nan() { m.exactly(f64::NAN) } else { extreme(m, x, wanted) }
}

/// Whether the comparison of `a` and `b`, of any type, comes out as `wanted`, combined with predicate `c`.
#[inline]
pub(super) fn compare(m: &Mode, x: &Args, wanted: bool) -> u64 {
    let order = match m.source.is_float() {
        true => m.float(x.a).partial_cmp(&m.float(x.b)),
        false => Some(m.integer(x.a).cmp(&m.integer(x.b))),
    };
    let outcome = match order {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    let holds = (m.holds & outcome != 0) == wanted;
    (m.combine >> (holds as u64 + x.c)) as u64 & 1
}

/// `set`: all ones or 1.0 where `setp` would give true.
pub(super) fn set(m: &Mode, x: &Args) -> u64 {
    compare(m, x, true) * if m.ty.is_float() { m.exactly(1.0) } else { u64::MAX }
}
