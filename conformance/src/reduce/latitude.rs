//! Other results that the language allows a float operation, as evaluators for the reference.
//!
//! A result that changes under one of these is not fixed, so no difference in it is a fault.

use twinlane::ir::internal::{Op, Type};

type Evaluator = fn(Op, Type, [u64; 3]) -> u64;

/// Exact floats leave only a NaN's bits open.
pub(super) const EXACT: &[Evaluator] = &[with_other_nans::<false>, with_other_nans::<true>];
/// Native floats also leave rounding, subnormals, the sign of zero, and whatever is not finite.
pub(super) const NATIVE: &[Evaluator] = &[stray::<0>, stray::<1>, stray::<2>, stray::<3>];

fn with_other_nans<const IS_POSITIVE: bool>(op: Op, ty: Type, operands: [u64; 3]) -> u64 {
    let shows_bits = ty.is_float() && matches!(op, Op::Bitcast(_) | Op::Copysign);
    let other = |bits| {
        if shows_bits && ty.to_f64(bits).is_nan() { ty.mask() >> u32::from(IS_POSITIVE) } else { bits }
    };
    op.evaluate(ty, operands.map(other))
}

/// Ways 0 and 1 always err down or up. The others mix the two, so that errors can't all cancel.
fn stray<const WAY: u64>(op: Op, ty: Type, operands: [u64; 3]) -> u64 {
    use Op::*;
    let mix = |hash: u64, word: &u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let coin = operands[..op.arity()].iter().fold(op.info().name.bytes().map(u64::from).sum(), mix) >> 63;
    let is_up = (WAY ^ if WAY < 2 { 0 } else { coin }) & 1 == 1;
    let is_plain = |&bits: &u64| ty.to_f64(bits).is_finite() && flushed(ty, bits) == bits;
    match op {
        Eq | Ne | Lt | Le | Gt | Ge | Convert(Type::BOOL)
            if ty.is_float() && !operands[..op.arity()].iter().all(is_plain) =>
        {
            is_up.into()
        }
        Fma => stray::<WAY>(Add, ty, [stray::<WAY>(Mul, ty, operands), operands[2], 0]),
        _ if matches!(op, Select | Copysign | Bitcast(_))
            || op == Convert(ty)
            || !op.result(ty).is_float() =>
        {
            EXACT[usize::from(is_up)](op, ty, operands)
        }
        _ => inexact(op, ty, operands, is_up),
    }
}

fn inexact(op: Op, ty: Type, operands: [u64; 3], is_up: bool) -> u64 {
    let (exact, to) = (op.evaluate(ty, operands), op.result(ty));
    let floats = &operands[..if ty.is_float() { op.arity() } else { 0 }];
    let result = to.to_f64(exact);
    if !result.is_finite() || floats.iter().any(|&bits| !ty.to_f64(bits).is_finite()) {
        return to.round(if is_up { 3.0 } else { -1.0 });
    }
    if is_up && (flushed(to, exact) != exact || floats.iter().any(|&bits| flushed(ty, bits) != bits)) {
        let operands = if ty.is_float() { operands.map(|bits| flushed(ty, bits)) } else { operands };
        return flushed(to, op.evaluate(ty, operands));
    }
    let [x, y, _] = operands.map(|bits| ty.to_f64(bits));
    let is_sum = |y: f64| result - x == y && result - y == x;
    let rounding = |is_exact: bool| (!is_exact).then_some(0.0);
    let error = match op {
        Op::Convert(_) if !ty.is_float() && result as i128 == ty.to_i128(operands[0]) => return exact,
        Op::Convert(_) => rounding(ty.is_float() && result == x),
        Op::Add => rounding(is_sum(y)),
        Op::Sub => rounding(is_sum(-y)),
        Op::Mul => rounding(x.mul_add(y, -result) == 0.0),
        Op::Div => Some(2.0 * ulp(to, result)),
        Op::Sqrt => Some(6.0 * ulp(to, result)),
        _ => approximation(op, result),
    };
    match error {
        _ if result == 0.0 && !is_up => exact ^ to.sign_bit(),
        Some(error) => moved(to, exact, error, is_up),
        None => exact,
    }
}

/// How far a target's own function may be off: somewhat less than WGSL's bound, since the reference has
/// an error of its own.
fn approximation(op: Op, result: f64) -> Option<f64> {
    let ulp = ulp(Type::F32, result);
    Some(match op {
        Op::Rsqrt => ulp,
        Op::Exp | Op::Exp2 | Op::Pow | Op::Sinh | Op::Cosh => 2.0 * ulp,
        Op::Log | Op::Log2 => (2.0 * ulp).max(2e-7),
        Op::Sin | Op::Cos | Op::Tan => 4e-4,
        Op::Asin | Op::Acos => 6e-5,
        Op::Atan | Op::Atan2 => 4000.0 * ulp,
        Op::Tanh => 9e-6,
        _ => return None,
    })
}

/// The gap from the float nearest to `number` to the next one out.
fn ulp(ty: Type, number: f64) -> f64 {
    let magnitude = ty.round(number.abs());
    ty.to_f64(magnitude + 1) - ty.to_f64(magnitude)
}

/// A finite float, moved by `error` but at least to its neighbour.
fn moved(ty: Type, bits: u64, error: f64, is_up: bool) -> u64 {
    let number = ty.to_f64(bits);
    let distance = error.max(ulp(ty, number));
    if number.is_finite() {
        ty.round(if is_up { number + distance } else { number - distance })
    } else {
        bits
    }
}

/// Zero in place of a subnormal.
fn flushed(ty: Type, bits: u64) -> u64 {
    let exponent = (bits & !ty.sign_bit()) >> ty.float_format().fraction_bits;
    if exponent == 0 { bits & ty.sign_bit() } else { bits }
}
