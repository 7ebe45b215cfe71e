//! The `.approx` and `.full` instructions, each about as wrong as the manual allows.

use std::f64::consts::PI;

use super::float::{encode, is_subnormal, value};
use super::rounding::{Rounding, format};
use super::{Args, Mode, Type};
use crate::bits::junk;

/// The part of a bound that is used, before rounding back towards the true value.
const SHARE: f64 = 0.9;

#[derive(Clone, Copy)]
enum Bound {
    Ulps(f64),
    /// A relative error of 2 to this power.
    Relative(f64),
    /// An absolute error of 2 to this power.
    Absolute(f64),
}

/// `exact`, moved up or down as the operands happen to decide, but kept within `bound`.
fn blur(m: &Mode, x: &Args, exact: f64, bound: Bound) -> u64 {
    let nearest = encode(m.ty, exact, Rounding::Nearest);
    let (fraction_bits, least) = format(m.ty);
    let error = match bound {
        Bound::Absolute(power) => power.exp2(),
        _ if value(m.ty, nearest) == 0.0 => 0.0,
        Bound::Relative(power) => exact.abs() * power.exp2(),
        Bound::Ulps(count) => {
            // Just above a power of two, the smaller unit from below it applies.
            let binade = (exact.abs() * (1.0 - 1e-6)).log2().floor();
            count * (binade - f64::from(fraction_bits)).max(least.into()).exp2()
        }
    };
    let (target, back) = match junk(junk(x.a) ^ x.b) >> 63 {
        0 => (exact + SHARE * error, Rounding::Down),
        _ => (exact - SHARE * error, Rounding::Up),
    };
    let blurred = encode(m.ty, target, back);
    let result = value(m.ty, blurred);
    let crosses_zero = !matches!(bound, Bound::Absolute(_)) && result * exact.signum() <= 0.0;
    let usable = value(m.ty, nearest).is_finite() && (result - exact).abs() <= error && !crosses_zero;
    m.finish(if usable { blurred } else { nearest })
}

/// A function of one operand. The manual's tables make it exact at zeros and infinities.
fn unary(m: &Mode, x: &Args, function: fn(f64) -> f64, bound: Bound) -> u64 {
    let a = m.float(x.a);
    match a == 0.0 || !a.is_finite() {
        true => encode(m.ty, function(a), Rounding::Nearest),
        false => blur(m, x, function(a), bound),
    }
}

pub(super) fn rcp(m: &Mode, x: &Args) -> u64 {
    unary(m, x, f64::recip, Bound::Ulps(1.0))
}

pub(super) fn sqrt(m: &Mode, x: &Args) -> u64 {
    unary(m, x, f64::sqrt, Bound::Relative(-23.0))
}

/// The manual bounds only the `f32` form; the `f64` one is given two units in the last place.
pub(super) fn rsqrt(m: &Mode, x: &Args) -> u64 {
    let bound = if m.ty == Type::F64 { Bound::Ulps(2.0) } else { Bound::Relative(-22.9) };
    unary(m, x, |a| a.sqrt().recip(), bound)
}

pub(super) fn ex2(m: &Mode, x: &Args) -> u64 {
    unary(m, x, f64::exp2, if m.ty == Type::F32 { Bound::Ulps(2.0) } else { Bound::Relative(-9.9) })
}

pub(super) fn lg2(m: &Mode, x: &Args) -> u64 {
    let near_one = m.float(x.a) > 0.5 && m.float(x.a) < 2.0;
    unary(m, x, f64::log2, if near_one { Bound::Absolute(-22.0) } else { Bound::Relative(-22.0) })
}

/// `sin` or `cos`. Past 100π nothing is promised, and the error grows with the angle.
pub(super) fn wave(m: &Mode, x: &Args, function: fn(f64) -> f64) -> u64 {
    let turns = m.float(x.a).abs() / (2.0 * PI);
    let power = if turns <= 1.0 { -20.5 } else { (-14.7 + (turns / 50.0).max(1.0).log2()).min(0.0) };
    unary(m, x, function, Bound::Absolute(power))
}

pub(super) fn tanh(m: &Mode, x: &Args) -> u64 {
    match m.ty {
        Type::F32 if is_subnormal(m.ty, x.a) => x.a,
        Type::F32 => unary(m, x, f64::tanh, Bound::Relative(-11.0)),
        _ => unary(m, x, f64::tanh, Bound::Absolute(-10.987)),
    }
}

pub(super) fn div_full(m: &Mode, x: &Args) -> u64 {
    blur(m, x, m.float(x.a) / m.float(x.b), Bound::Ulps(2.0))
}

/// The reciprocal of a divisor above 2^126 is taken as zero.
pub(super) fn div(m: &Mode, x: &Args) -> u64 {
    let (a, b) = (m.float(x.a), m.float(x.b));
    // Below 2^-126 nothing is promised: the reciprocal may overflow.
    let reciprocal = if b.abs() > 2f64.powi(126) { 0f64.copysign(b) } else { f64::from(b.recip() as f32) };
    match reciprocal == 0.0 || reciprocal.is_infinite() {
        true => encode(m.ty, a * reciprocal, Rounding::Nearest),
        false => div_full(m, x),
    }
}

/// The `.approx.ftz.f64` forms, which read and write only the upper word.
pub(super) fn gross(m: &Mode, x: &Args, function: fn(f64) -> f64) -> u64 {
    const UPPER: u64 = 0xffff_ffff_0000_0000;
    let result = function(m.float(x.a & UPPER));
    if result.is_nan() { 0x7fff_ffff_0000_0000 } else { m.finish(result.to_bits() & UPPER) }
}
