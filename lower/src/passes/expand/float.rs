//! Recipes for float operations. Functions are left whole, for `link_math`.

use std::f64::consts::{LN_2, LOG2_E};

use twinlane_ir::internal::{Op, Slot, Type, math};

use super::recipe::{Has, Of, Recipe};
use crate::build::Term;
use crate::module::{Function, Inst};
use crate::options::FloatMode;

pub(super) fn recipe(op: Op, ty: Type, has: Has<'_>) -> Option<Recipe> {
    Some(match op {
        Op::Sign => |Of { x, .. }| x.gt(0).select(x.like(1), x.lt(0).select(x.like(-1), x)),
        Op::Copysign if !has(op) => |Of { x, y, .. }| copysign(x, y),
        _ if ty == Type::F16 && (!has(op) || math::file(op, Type::F32).is_some()) => in_f32,
        _ => return None,
    })
}

/// What stands for an operation whose floats need not be exact. `--fast-math` builds on a target's bare
/// approximations of `f32`.
#[inline]
pub(super) fn approximation(
    function: &Function,
    inst: &Inst,
    floats: FloatMode,
    has: Has<'_>,
) -> Option<Recipe> {
    let (op, ty, _) = inst.as_apply().filter(|_| floats != FloatMode::Exact)?;
    Some(match op {
        Op::Rsqrt if ty == Type::F64 && !has(op) => |Of { x, .. }| x.like(1) / x.unary(Op::Sqrt),
        _ if floats != FloatMode::Fast || ty != Type::F32 => return None,
        Op::Div if has(Op::Rsqrt) && function.constant(inst.operand(0)) == Some(1f32.to_bits().into()) => {
            function[inst.operand(1)].as_apply().filter(|(op, ..)| *op == Op::Sqrt)?;
            |Of { y, .. }| y.operand(0).unary(Op::Rsqrt)
        }
        _ if has(op) => return None,
        Op::Exp if has(Op::Exp2) => |Of { x, .. }| (x * LOG2_E).unary(Op::Exp2),
        Op::Log if has(Op::Log2) => |Of { x, .. }| x.unary(Op::Log2) * LN_2,
        Op::Pow if has(Op::Exp2) && has(Op::Log2) => {
            |Of { x, y, .. }| (y * x.unary(Op::Log2)).unary(Op::Exp2)
        }
        Op::Tan if has(Op::Sin) && has(Op::Cos) => |Of { x, .. }| x.unary(Op::Sin) / x.unary(Op::Cos),
        _ => return None,
    })
}

/// An `f32` has over twice the digits, so rounding twice changes no quotient or root.
fn in_f32(Of { op, x, y, z, .. }: Of<'_>) -> Term<'_> {
    let result = match op.arity() {
        1 => x.convert(Type::F32).unary(op),
        2 => x.builder.apply(op, &[x, y].map(|it| it.convert(Type::F32))),
        _ => x.builder.apply(op, &[x, y, z].map(|it| it.convert(Type::F32))),
    };
    if op.info().result == Slot::T { result.convert(Type::F16) } else { result }
}

fn copysign<'a>(size: Term<'a>, sign: Term<'a>) -> Term<'a> {
    let (ty, bit) = (size.ty, i128::from(size.ty.sign_bit()));
    if ty != Type::F16 {
        return ((size.bits() & (bit - 1)) | (sign.bits() & bit)).bitcast(ty);
    }
    // Only a pair of halves has bits.
    let both = size.builder.compose(2, |lane| [size, sign][lane]).bitcast(Type::U32);
    ((both & (bit - 1)) | ((both >> 16) & bit)).bitcast(ty.vector(2)).lane(0)
}
