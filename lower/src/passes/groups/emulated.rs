//! Subgroup operations through shared memory. All of the workgroup reaches them, since `predicate` has run.

use twinlane_ir::internal::{Op, Type};

use super::place::{Place, source, tree};
use super::scratch::Scratch;
use crate::build::Term;
use crate::module::Opcode;
use crate::passes::expand::join;

/// The most values that an invocation reads after one barrier, if all of them read. Two rounds serve 64 lanes.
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
    if is_full && span > MOST_READS {
        return by_one_invocation(op, x, place, scratch);
    }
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
        x = round(x, place.lane(), stride, 1);
    }
    round(x, last.unwrap_or_else(|| place.lanes() - 1), span / stride, stride)
}

/// Combines all lanes of whole subgroups. One of the first invocations does so for each, so that the rest of
/// the device's own subgroups skip those reads.
fn by_one_invocation<'a>(op: Op, x: Term<'a>, place: Place<'a>, scratch: &mut Scratch<'_, '_>) -> Term<'a> {
    let (builder, span, count) = (x.builder, place.span(), place.subgroups());
    let values = scratch.publish(place.invocations, place.index, x, None);
    let results = scratch.take(x.ty, count);
    builder.emit(Opcode::If, &[place.index.lt(i128::from(count)).value]);
    // Each starts in a bank of its own. An exclusive or only swaps the operands within the tree.
    let first = place.index * i128::from(span) + (place.index & i128::from(span - 1));
    let leaves = Vec::from_iter((0..span).map(|lane| (values.load(first ^ i128::from(lane)), None)));
    results.store(place.index, tree(op, &leaves), None);
    builder.emit(Opcode::End, &[]);
    builder.emit(Opcode::Barrier, &[]);
    results.load(place.subgroup())
}
