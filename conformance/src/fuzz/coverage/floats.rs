//! The shapes and values at which exact floats are most easily lost.

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Step, StepId, Type, Verified};

/// A step of an exact kernel.
#[derive(Clone, Copy)]
struct Site<'a>(&'a Verified, StepId);

impl Site<'_> {
    fn step(self) -> Step {
        self.0.steps[self.1]
    }

    /// Its operands, if it is one of these operations on floats.
    fn operands(self, ops: &[Op]) -> Option<[Self; 3]> {
        let Step::Apply { op, ty, operands } = self.step() else { return None };
        (ty.is_float() && ops.contains(&op)).then(|| operands.map(|at| Site(self.0, at)))
    }

    /// Its magnitude and type, if it is a float literal.
    fn literal(self) -> Option<(f64, Type)> {
        let Step::Constant(constant) = self.step() else { return None };
        constant.ty.is_float().then(|| (constant.ty.to_f64(constant.bits).abs(), constant.ty))
    }

    /// The types from and to which it converts.
    fn conversion(self) -> Option<(Type, Type, Self)> {
        let Step::Apply { op: Op::Convert(to), ty, operands } = self.step() else { return None };
        Some((ty, to, Site(self.0, operands[0])))
    }
}

fn least_normal(ty: Type) -> f64 {
    ty.to_f64(1 << ty.float_format().fraction_bits)
}

type Detector = fn(Site<'_>) -> Option<bool>;

const SHAPES: &[(&str, Detector)] = &[
    ("float sum less one of its terms", |site| {
        let [sum, term, _] = site.operands(&[Op::Sub])?;
        Some(sum.operands(&[Op::Add])?[..2].iter().any(|it| it.step() == term.step()))
    }),
    ("float product in a sum", |site| {
        Some(site.operands(&[Op::Add, Op::Sub])?[..2].iter().any(|it| it.operands(&[Op::Mul]).is_some()))
    }),
    ("float times zero", |site| Some(site.operands(&[Op::Mul])?[1].literal()?.0 == 0.0)),
    ("float over a literal", |site| site.operands(&[Op::Div])?[1].literal().map(|_| true)),
    ("float through another type and back", |site| {
        let (between, to, inner) = site.conversion()?;
        Some(to.is_float() && between != to && inner.conversion()?.0 == to)
    }),
    ("branch on a comparison of float sums", |site| {
        let Step::If { condition } = site.step() else { return None };
        let [left, ..] = Site(site.0, condition).operands(&[Op::Eq, Op::Lt, Op::Gt])?;
        left.operands(&[Op::Add, Op::Sub]).map(|_| true)
    }),
    ("float that accumulates", |site| {
        let Step::Write { variable, value } = site.step() else { return None };
        Some(Site(site.0, value).operands(&[Op::Add, Op::Mul, Op::Fma])?[0].step() == Step::Read(variable))
    }),
    ("subnormal literal", |site| site.literal().map(|(size, ty)| size > 0.0 && size < least_normal(ty))),
    ("literal whose square is subnormal", |site| {
        let (size, ty) = site.literal()?;
        Some((ty.to_f64(1)..least_normal(ty)).contains(&(size * size)))
    }),
    ("infinite literal", |site| Some(site.literal()?.0.is_infinite())),
    ("NaN literal", |site| Some(site.literal()?.0.is_nan())),
];

/// The name of everything that `shapes_in` may find.
pub(super) fn shapes() -> impl Iterator<Item = &'static str> {
    SHAPES.iter().map(|&(name, _)| name)
}

pub(super) fn shapes_in(program: &Verified) -> impl Iterator<Item = &'static str> {
    let has = |is_it: Detector| {
        let mut sites = program.steps.iter_enumerated().map(|(at, _)| Site(program, at));
        program.signature.floats == Floats::Exact && sites.any(|site| is_it(site) == Some(true))
    };
    SHAPES.iter().filter(move |&&(_, is_it)| has(is_it)).map(|&(name, _)| name)
}
