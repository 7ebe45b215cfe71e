//! Recipes for float functions.
//!
//! Targets supply `exp2`, `sin`, `cos` and `sqrt`. The rest is built here, since PTX lacks it and
//! drivers' own versions often miss WGSL's bounds or give NaN for large arguments.

use std::f64::consts::{FRAC_PI_2, LN_2, LOG2_E, PI};

use twinlane_ir::internal::{Class, Op, Slot, Type};

use super::recipe::{Has, Of, Recipe};
use crate::build::Term;

/// `(atan(t) / t - 1) / t^2` on [-1, 1] in powers of `t^2`, interpolated at Chebyshev nodes.
const ATAN: [f64; 8] = [
    -0.333_333_231,
    0.199_986_812,
    -0.142_570_449,
    0.108_657_591,
    -0.080_096_817_2,
    0.048_914_321_6,
    -0.020_026_747_7,
    0.003_866_738_92,
];
/// The same for `sinh` and `tanh`, from their Taylor series.
const SINH: [f64; 4] = [1.0 / 6.0, 1.0 / 120.0, 1.0 / 5040.0, 1.0 / 362_880.0];
const TANH: [f64; 5] = [-1.0 / 3.0, 2.0 / 15.0, -17.0 / 315.0, 62.0 / 2835.0, -1382.0 / 155_925.0];

pub(super) fn recipe(op: Op, ty: Type, has: Has<'_>) -> Option<Recipe> {
    Some(match op {
        Op::Sign => |Of { x, .. }| x.gt(0).select(x.like(1), x.lt(0).select(x.like(-1), x)),
        _ if ty == Type::F16 && (op.info().class == Class::ShortFloat || !has(op)) => in_f32,
        Op::Tan => |Of { x, .. }| x.unary(Op::Sin) / x.unary(Op::Cos),
        Op::Asin => {
            |Of { x, .. }| odd_series(x / (((x.like(1) - x) * (x + 1)).unary(Op::Sqrt) + 1), &ATAN) * 2
        }
        Op::Acos => |Of { x, .. }| acos(x),
        Op::Atan => |Of { x, .. }| atan(x),
        Op::Sinh => |Of { x, .. }| {
            let is_small = x.unary(Op::Abs).lt(1);
            is_small.select(odd_series(x, &SINH), (x.unary(Op::Exp) - (-x).unary(Op::Exp)) * 0.5)
        },
        Op::Cosh => |Of { x, .. }| (x.unary(Op::Exp) + (-x).unary(Op::Exp)) * 0.5,
        Op::Pow => |Of { x, y, .. }| pow(x, y),
        Op::Tanh | Op::Rsqrt | Op::Exp | Op::Log | Op::Log2 if has(op) => return None,
        Op::Tanh => |Of { x, .. }| tanh(x),
        Op::Rsqrt => |Of { x, .. }| x.like(1) / x.unary(Op::Sqrt),
        Op::Exp => |Of { x, .. }| (x * LOG2_E).unary(Op::Exp2),
        Op::Log if has(Op::Log2) => |Of { x, .. }| x.unary(Op::Log2) * LN_2,
        Op::Log | Op::Log2 => |Of { op, x, .. }| logarithm(op, x),
        _ => return None,
    })
}

fn in_f32(Of { op, x, y, z, .. }: Of<'_>) -> Term<'_> {
    let result = match op.arity() {
        1 => x.convert(Type::F32).unary(op),
        2 => x.builder.apply(op, &[x, y].map(|it| it.convert(Type::F32))),
        _ => x.builder.apply(op, &[x, y, z].map(|it| it.convert(Type::F32))),
    };
    if op.info().result == Slot::T { result.convert(Type::F16) } else { result }
}

fn polynomial<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let highest = coefficients.len() - 1;
    coefficients[..highest]
        .iter()
        .rfold(x.like(coefficients[highest]), |sum, &coefficient| sum.fma(x, coefficient))
}

/// `x * (1 + x^2 * polynomial(x^2))`, which keeps the sign of a zero.
fn odd_series<'a>(x: Term<'a>, coefficients: &[f64]) -> Term<'a> {
    let square = x * x;
    x * polynomial(square, coefficients).fma(square, 1)
}

fn atan(x: Term<'_>) -> Term<'_> {
    let is_large = x.unary(Op::Abs).gt(1);
    let angle = odd_series(is_large.select(x.like(1) / x, x), &ATAN);
    is_large.select(x.gt(0).select(x.like(FRAC_PI_2), -FRAC_PI_2) - angle, angle)
}

fn acos(x: Term<'_>) -> Term<'_> {
    let size = x.unary(Op::Abs);
    let angle = odd_series(((x.like(1) - size) / (size + 1)).unary(Op::Sqrt), &ATAN) * 2;
    x.lt(0).select(x.like(PI) - angle, angle)
}

fn tanh(x: Term<'_>) -> Term<'_> {
    let size = x.unary(Op::Abs);
    let middle = x.like(1) - x.like(2) / ((size * 2).unary(Op::Exp) + 1);
    let magnitude = size.gt(10).select(x.like(1), middle);
    size.lt(0.35).select(odd_series(x, &TANH), x.lt(0).select(-magnitude, magnitude))
}

/// Splits `x` into `m * 2^e` with `m` near 1, and sums the series of `ln(m) = 2 atanh((m - 1) / (m + 1))`.
fn logarithm(op: Op, x: Term<'_>) -> Term<'_> {
    const ROOT_OF_HALF: i128 = 0x3f35_04f3;
    let is_subnormal = x.lt(f64::from(f32::MIN_POSITIVE));
    let bits = is_subnormal.select(x * (1 << 24), x).bitcast(Type::I32);
    let shift = (bits - ROOT_OF_HALF) >> 23;
    let exponent = is_subnormal.select(shift - 24, shift).convert(Type::F32);
    let offset = (bits - (shift << 23)).bitcast(Type::F32) - 1;
    let ratio = offset / (offset + 2);
    let square = ratio * ratio;
    let tail = polynomial(square, &[2.0 / 3.0, 2.0 / 5.0, 2.0 / 7.0, 2.0 / 9.0]);
    let natural = ratio.fma(tail.fma(square, -offset), offset);
    let result = if op == Op::Log { exponent.fma(LN_2, natural) } else { natural.fma(LOG2_E, exponent) };
    let otherwise = x.eq(0).select(x.like(f64::NEG_INFINITY), f64::NAN);
    x.gt(0).select(x.unary(Op::IsInf).select(x, result), otherwise)
}

/// `2^x`, exact for a whole `x` even where the target's `exp2` is not.
fn exact_exp2(x: Term<'_>) -> Term<'_> {
    let whole = x.max(-252).min(252).unary(Op::Round);
    let exponent = whole.convert(Type::I32);
    let [first, second] =
        [exponent >> 1, exponent - (exponent >> 1)].map(|part| ((part + 127) << 23).bitcast(Type::F32));
    // Two factors reach subnormals and infinity, but a driver may multiply them first and overflow.
    let is_in_range = (exponent + 126).bits().lt(254);
    let single = ((exponent + 127) << 23).bitcast(Type::F32);
    let fraction = (x - whole).unary(Op::Exp2);
    is_in_range.select(fraction * single, fraction * first * second)
}

/// With the special cases of C's `pow`.
fn pow<'a>(base: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let size = base.unary(Op::Abs);
    let of_zero =
        exponent.gt(0).select(base.like(0), exponent.lt(0).select(base.like(f64::INFINITY), exponent));
    let general = size.eq(0).select(of_zero, exact_exp2(exponent * size.unary(Op::Log2)));
    // Where subnormals are flushed, two of them would multiply infinity by zero.
    let is_negligible =
        exponent.unary(Op::Abs).lt(f64::from(f32::MIN_POSITIVE)) & size.gt(0) & size.unary(Op::IsFinite);
    let is_one = exponent.eq(0) | is_negligible | base.eq(1) | (size.eq(1) & exponent.unary(Op::IsInf));
    let magnitude = is_one.select(base.like(1), general);

    let is_whole = |x: Term<'a>| x.unary(Op::Trunc).eq(x);
    let is_integer = is_whole(exponent);
    let is_negated = base.bitcast(Type::I32).lt(0) & is_integer & !is_whole(exponent * 0.5);
    let has_no_value = base.lt(0) & base.unary(Op::IsFinite) & !is_integer;
    has_no_value.select(base.like(f64::NAN), is_negated.select(-magnitude, magnitude))
}
