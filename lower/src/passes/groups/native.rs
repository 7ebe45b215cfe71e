//! Subgroup operations on a device's own subgroups.

use twinlane_ir::internal::{Builtin, Op, Type};

use super::Setting;
use super::place::{Place, doublings, source};
use crate::build::Term;
use crate::passes::expand::LARGEST_SUBGROUP;

/// Whether [`write`] has something better for an operation than the target and `expand` have.
pub(super) fn replaces(setting: &Setting<'_>, op: Op, ty: Type) -> bool {
    match op {
        Op::SubgroupShuffleXor | Op::SubgroupShuffleUp | Op::SubgroupShuffleDown => true,
        Op::SubgroupShuffle | Op::SubgroupAny | Op::SubgroupAll | Op::SubgroupBallot => false,
        // A device's own instruction adds floats in an order of its own.
        _ if setting.is_named => ty.is_float() || !(setting.has)(op, ty),
        // Subgroups of consecutive invocations are known to be full, or by how much they are not.
        _ => (op == Op::SubgroupInclusiveAdd || setting.shuffle_width > 1) && !(setting.has)(op, ty),
    }
}

pub(super) fn write<'a>(op: Op, x: Term<'a>, y: Term<'a>, setting: &Setting<'_>) -> Term<'a> {
    let builder = x.builder;
    let place = setting.size.map(|size| Place::new(builder, setting, size));
    let (lane, span) = (builder.builtin(Builtin::SubgroupLane), place.map_or(LARGEST_SUBGROUP, Place::span));
    let lanes = || place.map_or_else(|| builder.lane_count(), Place::lanes);
    let from_below = |x: Term<'a>, distance: u32| x.binary(Op::SubgroupShuffleUp, i128::from(distance));
    let scan = |op| {
        doublings(span).fold(x, |x, distance| {
            lane.ge(i128::from(distance)).select(from_below(x, distance).binary(op, x), x)
        })
    };
    match (op, op.combiner()) {
        (Op::SubgroupInclusiveAdd, _) => scan(Op::Add),
        (Op::SubgroupExclusiveAdd, _) => lane.gt(0).select(from_below(scan(Op::Add), 1), 0),
        // In a whole subgroup, the last lane of a scan has the same tree.
        (_, Some(combiner)) if place.is_some_and(Place::is_whole) => butterfly(combiner, x, span),
        (_, Some(combiner)) => scan(combiner).binary(Op::SubgroupShuffle, lanes() - 1),
        _ if y.as_constant().is_some_and(|distance| distance >= span.into()) => x.like(0),
        _ => {
            let (source, exists) = source(op, lane, y, lanes);
            let shuffled = match setting.proves_uniformity && y.as_constant().is_none() {
                true => x.binary(Op::SubgroupShuffle, source() & i128::from(span - 1)),
                false => x.binary(op, y),
            };
            exists.select(shuffled, 0)
        }
    }
}

/// What the lane whose number differs by this bit has.
pub(super) fn across(x: Term<'_>, bit: u32) -> Term<'_> {
    x.binary(Op::SubgroupShuffleXor, i128::from(bit))
}

/// Gives every lane the tree of its block of `span` lanes, all of which exist.
pub(super) fn butterfly(op: Op, x: Term<'_>, span: u32) -> Term<'_> {
    doublings(span).fold(x, |x, bit| x.binary(op, across(x, bit)))
}
