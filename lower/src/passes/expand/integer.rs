//! Recipes for integer operations.

use twinlane_ir::internal::{Op, Type};

use super::recipe::{Has, Of, Recipe, join, split};
use crate::build::Term;

pub(super) fn recipe(op: Op, ty: Type, has: Has<'_>) -> Option<Recipe> {
    let is_signed = ty.is_signed();
    Some(match op {
        Op::Neg if !is_signed => |Of { x, .. }| x.like(0) - x,
        Op::Abs if !is_signed => |Of { x, .. }| x,
        // Neither PTX nor SPIR-V fixes the sign of a remainder, and drivers differ.
        Op::Rem if is_signed => |Of { x, y, .. }| x - x / y * y,
        Op::AbsDiff => |Of { x, y, .. }| (x.max(y) - x.min(y)).bits(),
        Op::SatAdd if is_signed => |Of { x, y, .. }| {
            let (least, greatest) = x.ty.limits();
            x.max(x.like(least) - y.min(0)).min(x.like(greatest) - y.max(0)) + y
        },
        Op::SatSub if is_signed => |Of { x, y, .. }| {
            let (least, greatest) = x.ty.limits();
            x.max(y.max(0) + least).min(y.min(0) + greatest) - y
        },
        Op::SatAdd => |Of { x, y, .. }| x.min(!y) + y,
        Op::SatSub => |Of { x, y, .. }| x.minus_or_zero(y),
        Op::MulHi if !has(op) => |Of { x, y, .. }| mul_hi(x, y),
        Op::Dot4I8 | Op::Dot4U8 if !has(op) => |Of { x, y, z, .. }| {
            // Shifting right extends a byte by the sign of the sum's type.
            let [x, y] = [x, y].map(|word| [24, 16, 8, 0].map(|by| (word.bitcast(z.ty) << by) >> 24));
            x.into_iter().zip(y).fold(z, |sum, (x, y)| sum + x * y)
        },
        Op::Popcount | Op::Clz | Op::Ctz if is_signed => |Of { op, x, .. }| x.bits().unary(op),
        Op::ReverseBits if is_signed => |Of { op, x, .. }| x.bits().unary(op).bitcast(x.ty),
        Op::Rotl | Op::Rotr if is_signed => |Of { op, x, y, .. }| x.bits().binary(op, y).bitcast(x.ty),
        Op::Popcount | Op::Clz | Op::Ctz | Op::ReverseBits if ty.width() == 64 => {
            |Of { op, x, .. }| by_words(op, x)
        }
        Op::Ctz if !has(op) => |Of { x, .. }| x.unary(Op::ReverseBits).unary(Op::Clz),
        Op::Rotl | Op::Rotr if !has(op) => |Of { op, x, y, .. }| {
            let rest = -y & i128::from(x.ty.width() - 1);
            if op == Op::Rotl { (x << y) | (x >> rest) } else { (x >> y) | (x << rest) }
        },
        _ => return None,
    })
}

fn by_words(op: Op, x: Term<'_>) -> Term<'_> {
    let [low, high] = split(x).map(|word| word.unary(op));
    match op {
        Op::Popcount => low + high,
        Op::Clz => high.eq(32).select(low + 32, high),
        Op::Ctz => low.eq(32).select(high + 32, low),
        _ => join([high, low]),
    }
}

/// Long multiplication, with half of the width for a digit.
fn mul_hi<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    if x.ty.is_signed() {
        // Read as unsigned, a negative factor is too large by 2^width.
        let top = i128::from(x.ty.width() - 1);
        return mul_hi(x.bits(), y.bits()).bitcast(x.ty) - ((x >> top) & y) - ((y >> top) & x);
    }
    let half = i128::from(x.ty.width() / 2);
    let low = |term: Term<'a>| term & ((1 << half) - 1);
    let (x_low, x_high, y_low, y_high) = (low(x), x >> half, low(y), y >> half);
    let first = x_high * y_low + ((x_low * y_low) >> half);
    let second = x_low * y_high + low(first);
    x_high * y_high + (first >> half) + (second >> half)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::Builder;
    use crate::module::Function;

    /// Both targets have the instruction, so no case reaches this recipe.
    #[test]
    fn a_target_with_no_dot4_multiplies_the_bytes() {
        let signed = 5 + 127 * 2 + 128 + 128 - 2;
        let unsigned = 5 + 127 * 2 + 128 * 255 + 255 * 128 + 254;
        for (op, ty, expected) in [(Op::Dot4I8, Type::I32, signed), (Op::Dot4U8, Type::U32, unsigned)] {
            let builder = Builder::new(Function::default());
            let (x, y, z) = (builder.u32(0x7f80_ff01), builder.u32(0x02ff_80fe), builder.constant(ty, 5));
            let result = recipe(op, ty, &|_| false).unwrap()(Of { op, x, y, z, subgroup_size: None }).value;
            let mut values: Vec<u64> = Vec::new();
            for inst in builder.take().insts() {
                let applied =
                    || inst.as_apply().map(|(op, ty, of)| op.evaluate(ty, of.map(|it| values[it.index()])));
                values.push(inst.constant().or_else(applied).unwrap());
            }
            assert_eq!(values[result.index()], expected);
        }
    }
}
