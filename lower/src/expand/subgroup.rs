//! Recipes for subgroup operations, from a ballot and a shuffle of one word.
//!
//! The verifier has proved that every lane that exists takes part. Those are the first lanes.

use twinlane_ir::internal::{Builtin, Op, Type};

use super::{is_printed, join, split};
use crate::builder::{Builder, Term};

const LARGEST_SIZE: u32 = 64;

pub(super) fn operation<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    let x = operands[0];
    let builder = x.builder;
    match op {
        Op::SubgroupAny | Op::SubgroupAll | Op::SubgroupBallot => None,
        Op::SubgroupShuffle => (x.ty != Type::U32).then(|| shuffle_by_words(x, operands[1])),
        _ if is_printed(op, x) => None,
        Op::SubgroupExclusiveAdd => {
            let lane = builder.builtin(Builtin::SubgroupLane);
            Some(lane.gt(0).select(from_below(scan(Op::Add, x), lane, 1), 0))
        }
        _ => Some(scan(op.combiner()?, x).binary(Op::SubgroupShuffle, lane_count(builder) - 1)),
    }
}

/// A shuffle as the language has it: the lane wraps, and one that doesn't exist gives zero.
pub(crate) fn guarded_shuffle<'a>(x: Term<'a>, lane: Term<'a>) -> Term<'a> {
    let lane = lane & (x.builder.builtin(Builtin::SubgroupSize) - 1);
    lane.lt(lane_count(x.builder)).select(x.binary(Op::SubgroupShuffle, lane), 0)
}

fn lane_count<'a>(builder: &'a Builder<'a>) -> Term<'a> {
    builder.constant(Type::BOOL, 1).unary(Op::SubgroupBallot).unary(Op::Popcount)
}

fn shuffle_by_words<'a>(x: Term<'a>, lane: Term<'a>) -> Term<'a> {
    let shuffle = |term: Term<'a>| term.binary(Op::SubgroupShuffle, lane);
    match x.ty {
        Type::BOOL => shuffle(x.convert(Type::U32)).ne(0),
        Type::F16 => shuffle(x.convert(Type::F32)).convert(Type::F16),
        Type::U64 => join(split(x).map(shuffle)),
        ty => shuffle(x.bits()).bitcast(ty),
    }
}

/// The `x` of the lane that is `distance` below; the lowest lanes get lane 0's.
fn from_below<'a>(x: Term<'a>, lane: Term<'a>, distance: i128) -> Term<'a> {
    x.binary(Op::SubgroupShuffle, lane.binary(Op::SatSub, distance))
}

/// An inclusive scan by doubling distances. The reference adds floats in this same order.
fn scan(op: Op, mut x: Term<'_>) -> Term<'_> {
    let lane = x.builder.builtin(Builtin::SubgroupLane);
    for round in 0..x.builder.target.subgroup_size.unwrap_or(LARGEST_SIZE).ilog2() {
        let distance = 1 << round;
        x = lane.ge(distance).select(from_below(x, lane, distance).binary(op, x), x);
    }
    x
}
