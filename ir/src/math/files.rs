//! The library's files, and which of them defines what.

use std::path::Path;

use crate::op::Op;
use crate::types::Type;

/// The function for `Op::Exp` at `f32` is `exp_f32`, and so on.
pub(super) const FAMILIES: &[(Op, Type, &str)] = &[
    (Op::Exp, Type::F32, "f32/exp.lane"),
    (Op::Exp2, Type::F32, "f32/exp.lane"),
    (Op::Expm1, Type::F32, "f32/exp.lane"),
    (Op::Log, Type::F32, "f32/log.lane"),
    (Op::Log2, Type::F32, "f32/log.lane"),
    (Op::Log1p, Type::F32, "f32/log.lane"),
    (Op::Pow, Type::F32, "f32/pow.lane"),
    (Op::Sinh, Type::F32, "f32/hyperbolic.lane"),
    (Op::Cosh, Type::F32, "f32/hyperbolic.lane"),
    (Op::Tanh, Type::F32, "f32/hyperbolic.lane"),
    (Op::Sin, Type::F32, "f32/trig.lane"),
    (Op::Cos, Type::F32, "f32/trig.lane"),
    (Op::Tan, Type::F32, "f32/trig.lane"),
    (Op::Asin, Type::F32, "f32/inverse_trig.lane"),
    (Op::Acos, Type::F32, "f32/inverse_trig.lane"),
    (Op::Atan, Type::F32, "f32/inverse_trig.lane"),
    (Op::Atan2, Type::F32, "f32/inverse_trig.lane"),
    (Op::Erf, Type::F32, "f32/erf.lane"),
    (Op::Rsqrt, Type::F32, "f32/roots.lane"),
    (Op::Cbrt, Type::F32, "f32/roots.lane"),
    (Op::Hypot, Type::F32, "f32/roots.lane"),
    (Op::Rem, Type::F32, "f32/remainder.lane"),
    (Op::Exp, Type::F64, "f64/exp.lane"),
    (Op::Exp2, Type::F64, "f64/exp.lane"),
    (Op::Log, Type::F64, "f64/log.lane"),
    (Op::Log2, Type::F64, "f64/log.lane"),
    (Op::Pow, Type::F64, "f64/pow.lane"),
    (Op::Tanh, Type::F64, "f64/hyperbolic.lane"),
    (Op::Sin, Type::F64, "f64/trig.lane"),
    (Op::Cos, Type::F64, "f64/trig.lane"),
    (Op::Erf, Type::F64, "f64/erf.lane"),
    (Op::Rsqrt, Type::F64, "f64/roots.lane"),
    (Op::Rem, Type::F64, "f64/remainder.lane"),
];

macro_rules! files {
    ($($name:literal,)*) => {
        pub(super) fn text_of(path: &Path) -> Option<&'static str> {
            [$(($name, include_str!($name)),)*].into_iter().find(|(name, _)| path == Path::new(name)).map(|it| it.1)
        }
    };
}

files! {
    "f32/exp.lane",
    "f32/log.lane",
    "f32/pow.lane",
    "f32/hyperbolic.lane",
    "f32/trig.lane",
    "f32/inverse_trig.lane",
    "f32/erf.lane",
    "f32/roots.lane",
    "f32/remainder.lane",
    "f32/estimates.lane",
    "f32/constants/exp.lane",
    "f32/constants/log.lane",
    "f32/constants/pow.lane",
    "f32/constants/hyperbolic.lane",
    "f32/constants/trig.lane",
    "f32/constants/inverse_trig.lane",
    "f32/constants/erf.lane",
    "f32/constants/estimates.lane",
    "f64/exp.lane",
    "f64/log.lane",
    "f64/pow.lane",
    "f64/hyperbolic.lane",
    "f64/trig.lane",
    "f64/erf.lane",
    "f64/roots.lane",
    "f64/remainder.lane",
    "f64/bits.lane",
    "f64/constants/ln2.lane",
    "f64/constants/exp.lane",
    "f64/constants/log.lane",
    "f64/constants/hyperbolic.lane",
    "f64/constants/trig.lane",
    "f64/constants/erf.lane",
    "f64/constants/roots.lane",
}
