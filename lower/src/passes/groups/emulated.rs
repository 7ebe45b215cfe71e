//! Subgroup operations through shared memory. All of the workgroup reaches them, since `predicate` has run.

use twinlane_ir::internal::{Op, Type};

use super::place::{Place, source, tree};
use super::scratch::Scratch;
use crate::build::Term;
use crate::passes::expand::join;

/// The most values that an invocation reads after one barrier. Two rounds serve 64 lanes.
const MOST_READS: u32 = 8;

pub(super) fn write<'a>(
    op: Op,
    x: Term<'a>,
    y: Term<'a>,
    place: Place<'a>,
    scratch: &mut Scratch<'_, '_>,
) -> Term<'a> {
    let lane = place.lane();
    match (op, op.combiner()) {
        (Op::SubgroupShuffle, _) => shuffle(x, y, place, scratch),
        (Op::SubgroupInclusiveAdd, _) => combine(Op::Add, x, Some(lane), place, scratch),
        (Op::SubgroupExclusiveAdd, _) => {
            lane.gt(0).select(combine(Op::Add, x, Some(lane.minus_or_zero(1)), place, scratch), 0)
        }
        (Op::SubgroupBallot, _) => {
            let bit = x.convert(Type::U32) << (lane & 31);
            let votes = match place.span() > 32 {
                true => join([lane.lt(32), lane.ge(32)].map(|is_here| is_here.select(bit, 0))),
                false => bit,
            };
            combine(Op::Or, votes, None, place, scratch).convert(Type::U64)
        }
        (_, Some(combiner)) => combine(combiner, x, None, place, scratch),
        _ => {
            let (source, exists) = source(op, lane, y, || place.lanes());
            exists.select(shuffle(x, source() & i128::from(place.size - 1), place, scratch), 0)
        }
    }
}

/// It gives junk for a lane that does not exist.
fn shuffle<'a>(x: Term<'a>, lane: Term<'a>, place: Place<'a>, scratch: &mut Scratch<'_, '_>) -> Term<'a> {
    let slots = scratch.publish(place.invocations, place.index, x, None);
    let slot = place.first() + lane;
    let is_inside = place.invocations.is_multiple_of(place.size);
    slots.load(if is_inside { slot } else { slot.min(i128::from(place.invocations - 1)) })
}

/// Combines the lanes up to `last`, or all of them.
///
/// A scan by doubling distances gives a lane the tree of the values from its own downwards. So a first round
/// gives each lane the tree of a few values, and a second combines such trees.
fn combine<'a>(
    op: Op,
    mut x: Term<'a>,
    last: Option<Term<'a>>,
    place: Place<'a>,
    scratch: &mut Scratch<'_, '_>,
) -> Term<'a> {
    let (span, first, is_full) = (place.span(), place.first(), last.is_none() && place.is_whole());
    let mut round = |x, top: Term<'a>, count: u32, stride: u32| {
        let slots = scratch.publish(place.invocations, place.index, x, None);
        let leaf = |distance: i128| match distance {
            0 => (slots.load(first + top), None),
            _ if is_full => (slots.load(first + (top - distance)), None),
            _ => (slots.load(first + top.minus_or_zero(distance)), Some(top.ge(distance))),
        };
        tree(op, &(0..count).map(|at| leaf((at * stride).into())).collect::<Vec<_>>())
    };
    let stride = if span > MOST_READS { 1 << span.ilog2().div_ceil(2) } else { 1 };
    if stride > 1 {
        let top = if is_full { place.lane() | i128::from(stride - 1) } else { place.lane() };
        x = round(x, top, stride, 1);
    }
    round(x, last.unwrap_or_else(|| place.lanes() - 1), span / stride, stride)
}
