//! Keeps float operations to operands on which the language fixes the answer, and to what compiles quickly.

use twinlane::ir::Floats;
use twinlane::ir::internal::{Op, Type, TypeKind};

use super::literal::typed;
use super::state::Generator;
use super::value::{Place, spell};
use super::vectors::{from_parts, parts};
use crate::fuzz::operations::is_math_function;

impl Generator {
    /// Pays for `op`, if the program can afford it. A driver inlines the integer fallback of each operation.
    pub(super) fn spend_on(&self, op: Op, ty: Type) -> Option<()> {
        use Op::*;
        let budget = if is_math_function(op, ty) { &self.math_budget } else { &self.float_budget };
        let cost = match op {
            _ if !ty.is_float() => 0,
            _ if is_math_function(op, ty) => 1,
            _ if self.floats == Floats::Native => 0,
            SubgroupAdd | SubgroupExclusiveAdd | SubgroupInclusiveAdd => 4,
            WorkgroupAdd | WorkgroupExclusiveAdd => 6,
            Div | Sqrt | Fma | Dot => 2,
            Add | Sub | Mul | Convert(Type::F16) => 1,
            _ => 0,
        };
        budget.get().checked_sub(cost * ty.lanes() as u32).map(|left| budget.set(left))
    }

    /// `op` in a form whose result is fixed, or `None` if it is fixed on any operands.
    pub(super) fn float_operation(&self, op: Op, ty: Type, place: Place) -> Option<String> {
        // `max` drops a NaN, whose sign and payload are not fixed.
        let number = || format!("max({}, -inf)", self.value(ty, place));
        match op {
            _ if self.floats == Floats::Native => self.native_operation(op, ty, place),
            Op::Bitcast(to) if ty.is_float() && to != ty => Some(spell(op, &[number()])),
            Op::Copysign => Some(spell(op, &[self.value(ty, place), number()])),
            _ => None,
        }
    }

    /// `op` in a form whose result no rounding, fusing, flushing or approximation changes, if it needs one.
    /// No native float is ever subnormal, infinite, NaN or `-0.0`.
    fn native_operation(&self, op: Op, ty: Type, place: Place) -> Option<String> {
        use Op::*;
        let on_quarters = |count: u32, result: Type| {
            let operands: Vec<String> = (0..op.arity()).map(|_| self.quarters(ty, count, place)).collect();
            whole(result, &spell(op, &operands))
        };
        match op {
            Convert(to) if to.is_float() && ty.lane() != Type::BOOL => Some(match ty.is_float() {
                true => whole(to, &format!("{to}({})", self.quarters(ty, 16, place))),
                false => format!("{to}({} % 2048)", self.value(ty, place)),
            }),
            Bitcast(to) if to.is_float() && to != ty => Some(self.quarters(to, 16, place)),
            _ if !ty.is_float() => None,
            Neg | Copysign | Floor | Ceil | Trunc | Round | Add | Sub | Mul | Fma => {
                Some(on_quarters(16, ty))
            }
            SubgroupAdd | SubgroupExclusiveAdd | SubgroupInclusiveAdd => Some(on_quarters(16, ty)),
            WorkgroupAdd | WorkgroupExclusiveAdd => Some(on_quarters(8, ty)),
            Dot => Some(on_quarters(16, ty.lane())),
            Div | Sqrt | Rsqrt => Some(self.approximate(op, ty, place)),
            _ => is_math_function(op, ty).then(|| self.approximate(op, ty, place)),
        }
    }

    /// So few quarters that a product, or a sum over a group, is exact in any order, even as `f16`.
    fn quarters(&self, ty: Type, count: u32, place: Place) -> String {
        format!("({ty}({} % {count}) * 0.25)", self.value(Type::I32.vector(ty.lanes()), place))
    }

    /// The result to the nearest eighth, at arguments where no permitted error can change that.
    fn approximate(&self, op: Op, result: Type, place: Place) -> String {
        let (ty, integer) = (result.lane(), Type::I32.vector(result.lanes()));
        let draw = || ty.round(f64::from(self.dice.between(64, 240)) / 256.0);
        let second = draw();
        let is_clear = |&first: &u64| {
            let eighths = ty.to_f64(op.evaluate(ty, [first, second, 0])) * 8.0;
            // A remainder of zero may come out as the divisor.
            eighths != 0.0 && (eighths - eighths.round()).abs() < 0.25
        };
        let mut clear = std::iter::repeat_with(draw).filter(is_clear).map(|bits| typed(ty, bits));
        let arms = [(); 2].map(|()| from_parts(result, || clear.next().unwrap_or_default()));
        let operands = [format!("select({}, {})", self.condition(place), arms.join(", ")), typed(ty, second)];
        format!("{result}({integer}(round({} * 8.0)))", spell(op, &operands[..op.arity()]))
    }

    /// A `u32` that changes with the value that `name` has, but not with a NaN's payload.
    pub(super) fn digest(&self, name: &str, ty: Type) -> String {
        if ty.is_vector() {
            let parts = parts(ty).iter().map(|part| self.digest(&format!("{name}.{part}"), ty.lane()));
            return parts
                .reduce(|earlier, part| format!("(rotl({earlier}, 7) + {part})"))
                .unwrap_or_default();
        }
        let bits = |ty: Type, value: &str| {
            format!("bitcast<{}>(select(is_nan({name}), 7.0, {value}))", ty.unsigned())
        };
        let halves = |value: &str| format!("(u32({value}) ^ u32({value} >> 32) * 3)");
        match (ty.kind(), ty.width()) {
            (TypeKind::Unsigned, 32) => name.to_owned(),
            (TypeKind::Float, 32) => bits(ty, name),
            (TypeKind::Float, 64) => halves(&bits(ty, name)),
            (TypeKind::Float, _) if self.floats == Floats::Exact => bits(ty, &format!("f32({name})")),
            (TypeKind::Float, _) => format!("(u32(i32({name})) * 2 + u32({name} < round({name})))"),
            (_, 64) => halves(name),
            (TypeKind::Bool | TypeKind::Unsigned | TypeKind::Signed, _) => format!("u32({name})"),
        }
    }
}

/// Sixteenths as a whole number. The way through an integer drops the sign of a zero, which a driver may lose.
fn whole(ty: Type, sixteenths: &str) -> String {
    format!("{ty}({}({sixteenths} * 16.0))", Type::I32.vector(ty.lanes()))
}
