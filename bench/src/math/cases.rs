//! What is measured: an expression in our language and in CUDA C, and the arguments that count as usual.

use std::ops::Range;

use twinlane::ir::internal::{Op, Type, math};

/// How many pairs of arguments are tried.
const SAMPLES: u32 = 16;

/// Each function's ranges of `x` and `y`.
const FUNCTIONS: [(Op, Range<f64>, Range<f64>); 22] = [
    (Op::Exp, -10.0..10.0, UNUSED),
    (Op::Exp2, -10.0..10.0, UNUSED),
    (Op::Expm1, -2.0..2.0, UNUSED),
    (Op::Log, 0.0..100.0, UNUSED),
    (Op::Log2, 0.0..100.0, UNUSED),
    (Op::Log1p, -0.5..2.0, UNUSED),
    (Op::Pow, 0.0..10.0, -5.0..5.0),
    (Op::Sin, -10.0..10.0, UNUSED),
    (Op::Cos, -10.0..10.0, UNUSED),
    (Op::Tan, -10.0..10.0, UNUSED),
    (Op::Asin, -1.0..1.0, UNUSED),
    (Op::Acos, -1.0..1.0, UNUSED),
    (Op::Atan, -4.0..4.0, UNUSED),
    (Op::Atan2, -4.0..4.0, -3.0..3.0),
    (Op::Sinh, -4.0..4.0, UNUSED),
    (Op::Cosh, -4.0..4.0, UNUSED),
    (Op::Tanh, -3.0..3.0, UNUSED),
    (Op::Erf, -3.0..3.0, UNUSED),
    (Op::Rsqrt, 0.0..100.0, UNUSED),
    (Op::Cbrt, -100.0..100.0, UNUSED),
    (Op::Hypot, -10.0..10.0, -7.0..7.0),
    (Op::Rem, -100.0..100.0, 1.0..7.0),
];
const UNUSED: Range<f64> = 1.0..2.0;

/// Ours, and CUDA's where it is spelled in another way. `T` is the type.
const ARITHMETIC: [(&str, Option<&str>); 14] = [
    ("x * y + x", None),
    ("x * x - y * y", None),
    ("(x * y + x) * (x * y)", None),
    ("x * x + x / y", None),
    ("x / y", None),
    ("x / 3", None),
    ("x / 4", None),
    ("1 / x", None),
    ("sqrt(x)", None),
    ("1 / sqrt(x)", None),
    ("min(abs(x), -y)", Some("fmin(fabs(x), -y)")),
    ("copysign(x, y)", None),
    ("floor(x)", None),
    ("select(x < y, x, 1)", Some("x < y ? x : T(1)")),
];

pub struct Case {
    pub name: String,
    pub ty: Type,
    /// The function of the library, unless this is arithmetic.
    pub function: Option<Op>,
    pub lane: String,
    pub cuda: String,
    pub x: Range<f64>,
    pub y: Range<f64>,
}

impl Case {
    /// What is taken off the others of its type: the loads and the stores.
    pub fn empty(ty: Type) -> Self {
        Self::arithmetic(ty, ("x", None))
    }

    fn arithmetic(ty: Type, (lane, cuda): (&str, Option<&str>)) -> Self {
        let (name, cuda) = (format!("`{lane}`, {ty}"), cuda.unwrap_or(lane).into());
        Self { name, ty, function: None, lane: lane.into(), cuda, x: 1.0..9.0, y: 2.0..5.0 }
    }

    fn function(ty: Type, (op, x, y): (Op, Range<f64>, Range<f64>)) -> Self {
        let call = |name: &str| format!("{name}({})", ["x", "y"][..op.arity()].join(", "));
        let (name, lane, cuda) = match op.info().name {
            "%" => ("rem", "x % y".into(), call("fmod")),
            name => (name, call(name), call(name)),
        };
        Self { name: format!("{name}_{ty}"), ty, function: Some(op), lane, cuda, x, y }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        [Type::F32, Type::F64].into_iter().flat_map(|ty| {
            let defined = FUNCTIONS.into_iter().filter(move |(op, ..)| math::file(*op, ty).is_some());
            defined.map(move |it| Self::function(ty, it)).chain(ARITHMETIC.map(|it| Self::arithmetic(ty, it)))
        })
    }

    /// Whether CUDA's is little more than one instruction that approximates it.
    pub fn is_bare_in_cuda(&self) -> bool {
        self.ty == Type::F32 && matches!(self.function, Some(Op::Exp | Op::Exp2 | Op::Rsqrt))
    }

    /// Spread evenly over each range, with `y` in another order than `x`.
    pub fn arguments(&self) -> impl Iterator<Item = [f64; 2]> {
        let at = |Range { start, end }: &Range<f64>, part: u32| {
            start + (end - start) * (f64::from(part % SAMPLES) + 0.5) / f64::from(SAMPLES)
        };
        (0..SAMPLES).map(move |part| [at(&self.x, part), at(&self.y, 7 * part + 3)])
    }
}
