//! The bounds of native floats, which are those of the WGSL specification.

use std::f64::consts::PI;

use twinlane::ir::internal::Op;

use crate::row::{Allowed, Arithmetic};
use crate::types::Ty;

/// What WGSL may give, where `bound` gives the exact result and the error allowed around it.
///
/// Any subnormal operand or result may be flushed to zero, and what is not finite is unspecified.
pub fn on_wgsl(
    from: Ty,
    to: Ty,
    operands: [f64; 3],
    bound: impl Fn([f64; 3]) -> Option<(f64, f64)>,
) -> Allowed {
    let (least_normal, greatest, _) = to.float_limits();
    let mut options = Vec::new();
    for flushed in 0..8 {
        let flush = |index: usize| flushed >> index & 1 == 1 && operands[index].abs() < from.float_limits().0;
        let seen =
            std::array::from_fn(|index| if flush(index) { operands[index] * 0.0 } else { operands[index] });
        match bound(seen) {
            Some((exact, error))
                if operands.iter().all(|x| x.is_finite()) && exact.abs() <= greatest - error =>
            {
                options.push(Allowed::Near(exact, error));
                options.extend((exact.abs() - error < least_normal).then_some(Allowed::Near(0.0, 0.0)));
            }
            _ => return Allowed::Anything,
        }
    }
    Allowed::AnyOf(options)
}

/// Inherited from `x - y * trunc(x / y)`, where the division's error can't reach a whole number.
pub fn remainder_on_wgsl(ty: Ty, [x, y, _]: [f64; 3]) -> Option<(f64, f64)> {
    let (least_normal, quotient) = (ty.float_limits().0, x / y);
    let is_clear = (quotient - quotient.round()).abs() > 2.5 * ty.ulp(quotient);
    (is_clear && (least_normal..=least_normal.recip()).contains(&y.abs())).then(|| (x % y, 2.0 * ty.ulp(x)))
}

pub struct Function {
    pub op: Op,
    exact: fn(f64, f64) -> f64,
    /// The error allowed at a type, from the operands and the exact result; `None` outside the domain.
    error: fn(Ty, f64, f64, f64) -> Option<f64>,
}

impl Function {
    pub fn allowed(&self, ty: Ty, x: f64, y: f64, arithmetic: Arithmetic) -> Allowed {
        let bound = |[x, y, _]: [f64; 3]| {
            let exact = (self.exact)(x, y);
            // An `f16` function is worked out in `f32`, and rounded.
            let (working, rounding) = if ty == Ty::F16 { (Ty::F32, ty.ulp(exact)) } else { (ty, 0.0) };
            Some((exact, (self.error)(working, x, y, exact)? + rounding))
        };
        let exact = (self.exact)(x, y);
        let is_special = !x.is_finite() || !y.is_finite() || x == 0.0 || exact.is_nan();
        match arithmetic {
            Arithmetic::NativeWgsl if self.op == Op::Pow && x < Ty::F32.float_limits().0 => Allowed::Anything,
            Arithmetic::NativeWgsl => on_wgsl(ty, ty, [x, y, 0.0], bound),
            // Elsewhere, infinities, NaN and poles give what C gives.
            _ if is_special && !exact.is_finite() => Allowed::Bits(ty.nearest(exact)),
            _ if !x.is_finite() || !y.is_finite() => Allowed::Near(exact, ty.ulp(exact)),
            _ => match bound([x, y, 0.0]) {
                Some((exact, error)) if exact.abs() + error <= ty.float_limits().1 => {
                    Allowed::Near(exact, error)
                }
                _ => Allowed::Anything,
            },
        }
    }
}

fn exp_error(ty: Ty, x: f64, _: f64, exact: f64) -> Option<f64> {
    Some((3.0 + 2.0 * x.abs()) * ty.ulp(exact))
}

fn log_error(ty: Ty, x: f64, _: f64, exact: f64) -> Option<f64> {
    Some(if (0.5..=2.0).contains(&x) { 2f64.powi(-21) } else { 3.0 * ty.ulp(exact) })
}

fn sine_error(_: Ty, x: f64, _: f64, _: f64) -> Option<f64> {
    (x.abs() <= PI).then_some(2f64.powi(-11))
}

/// Inherited from `sin(x) / cos(x)`.
fn tan_error(ty: Ty, x: f64, y: f64, exact: f64) -> Option<f64> {
    let part = sine_error(ty, x, y, exact).filter(|part| x.cos().abs() > 2.0 * part)?;
    Some(part * (1.0 + exact.abs()) / (x.cos().abs() - part) + 2.5 * ty.ulp(exact))
}

/// Inherited from `(exp(x) ± exp(-x)) * 0.5`.
fn hyperbolic_error(ty: Ty, x: f64, y: f64, exact: f64) -> Option<f64> {
    let parts = exp_error(ty, x, y, x.exp())? + exp_error(ty, x, y, (-x).exp())?;
    (x.abs() <= 88.0).then(|| parts * 0.5 + ty.ulp(exact))
}

/// Inherited from `exp2(y * log2(|x|))`.
fn pow_error(ty: Ty, x: f64, y: f64, exact: f64) -> Option<f64> {
    if x == 0.0 || y == 0.0 {
        return Some(0.0);
    }
    let (logarithm, power) = (x.abs().log2(), y * x.abs().log2());
    let of_power = y.abs() * log_error(ty, x.abs(), y, logarithm)? + ty.ulp(power);
    (of_power < 1.0).then_some(exact.abs() * (of_power.exp2() - 1.0) + exp_error(ty, power, y, exact)?)
}

const fn function(
    op: Op,
    exact: fn(f64, f64) -> f64,
    error: fn(Ty, f64, f64, f64) -> Option<f64>,
) -> Function {
    Function { op, exact, error }
}

/// Those that a target has of its own. The others are the library's in any mode.
pub static FUNCTIONS: [Function; 16] = [
    function(Op::Rsqrt, |x, _| x.sqrt().recip(), |ty, _, _, exact| Some(2.0 * ty.ulp(exact))),
    function(Op::Exp, |x, _| x.exp(), exp_error),
    function(Op::Exp2, |x, _| x.exp2(), exp_error),
    function(Op::Log, |x, _| x.ln(), log_error),
    function(Op::Log2, |x, _| x.log2(), log_error),
    function(Op::Pow, f64::powf, pow_error),
    function(Op::Sin, |x, _| x.sin(), sine_error),
    function(Op::Cos, |x, _| x.cos(), sine_error),
    function(Op::Tan, |x, _| x.tan(), tan_error),
    function(Op::Asin, |x, _| x.asin(), |_, _, _, _| Some(6.81e-5)),
    // The worse of an absolute bound and that of `atan2`.
    function(Op::Acos, |x, _| x.acos(), |ty, _, _, exact| Some((4096.0 * ty.ulp(exact)).max(6.77e-5))),
    function(Op::Atan, |x, _| x.atan(), |ty, _, _, exact| Some(4096.0 * ty.ulp(exact))),
    function(Op::Atan2, f64::atan2, |ty, y, x, exact| {
        let least_normal = ty.float_limits().0;
        let is_bounded = y.abs() >= least_normal && (least_normal..=least_normal.recip()).contains(&x.abs());
        is_bounded.then(|| 4096.0 * ty.ulp(exact))
    }),
    function(Op::Sinh, |x, _| x.sinh(), hyperbolic_error),
    function(Op::Cosh, |x, _| x.cosh(), hyperbolic_error),
    function(Op::Tanh, |x, _| x.tanh(), |_, x, _, _| Some(if x.abs() >= 20.0 { 0.0 } else { 1e-5 })),
];
