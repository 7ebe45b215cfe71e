//! Recipes for subgroup operations, from a ballot and a shuffle of one word.
//!
//! The verifier has proved that every lane of the subgroup that exists takes part. Those are its first lanes.

use twinlane_ir::internal::{Builtin, Op, Type};

use super::recipe::{Has, Of, Recipe, join, split};
use crate::build::Term;

pub(crate) const LARGEST_SUBGROUP: u32 = 64;

pub(super) fn recipe(op: Op, ty: Type, has: Has<'_>) -> Option<Recipe> {
    Some(match op {
        Op::SubgroupAny | Op::SubgroupAll | Op::SubgroupBallot => return None,
        Op::SubgroupShuffle | Op::SubgroupShuffleXor | Op::SubgroupShuffleUp | Op::SubgroupShuffleDown => {
            return (ty != Type::U32).then_some(|Of { op, x, y, .. }| shuffle_by_words(op, x, y));
        }
        _ if has(op) => return None,
        Op::SubgroupExclusiveAdd => |Of { x, subgroup_size, .. }| {
            let lane = x.builder.builtin(Builtin::SubgroupLane);
            lane.gt(0).select(from_below(scan(Op::Add, x, subgroup_size), lane, 1), 0)
        },
        _ => |Of { op, x, subgroup_size, .. }| {
            let Some(combiner) = op.combiner() else { unreachable!("the rest are reductions") };
            scan(combiner, x, subgroup_size).binary(Op::SubgroupShuffle, x.builder.lane_count() - 1)
        },
    })
}

fn shuffle_by_words<'a>(op: Op, x: Term<'a>, lane: Term<'a>) -> Term<'a> {
    let shuffle = |term: Term<'a>| term.binary(op, lane);
    match x.ty {
        Type::BOOL => shuffle(x.convert(Type::U32)).ne(0),
        Type::F16 => {
            let pair = x.builder.compose(2, |_| x);
            shuffle(pair.bitcast(Type::U32)).bitcast(pair.ty).lane(0)
        }
        Type::U64 => join(split(x).map(shuffle)),
        ty => shuffle(x.bits()).bitcast(ty),
    }
}

/// The `x` of the lane that is `distance` below; the lowest lanes get lane 0's.
fn from_below<'a>(x: Term<'a>, lane: Term<'a>, distance: i128) -> Term<'a> {
    x.binary(Op::SubgroupShuffle, lane.minus_or_zero(distance))
}

/// An inclusive scan by doubling distances. The reference adds floats in this same order.
fn scan(op: Op, mut x: Term<'_>, subgroup_size: Option<u32>) -> Term<'_> {
    let lane = x.builder.builtin(Builtin::SubgroupLane);
    for round in 0..subgroup_size.unwrap_or(LARGEST_SUBGROUP).ilog2() {
        let distance = 1 << round;
        x = lane.ge(distance).select(from_below(x, lane, distance).binary(op, x), x);
    }
    x
}
