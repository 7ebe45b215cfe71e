//! Reductions and scans over the workgroup.
//!
//! Both rest on one tree of neighbouring pairs, so they can be cut at any power of two with the same
//! bits: shuffles serve the levels within a subgroup, and shared memory those above. With no shuffles, each
//! invocation counts as a subgroup.

use twinlane_ir::internal::Op;

use super::Setting;
use super::native::{across, butterfly};
use super::place::{Leaf, Place, doublings, tree};
use super::scratch::{Scratch, Slots};
use crate::build::Term;
use crate::module::Opcode;

/// Up to so many subgroups' totals are read by every invocation.
const FEW: u32 = 8;
/// The most values that one invocation combines between two barriers.
const MOST_READS: u32 = 16;

pub(super) fn write<'a>(
    op: Op,
    x: Term<'a>,
    place: Place<'a>,
    setting: &Setting<'_>,
    scratch: &mut Scratch<'_, '_>,
) -> Term<'a> {
    let in_subgroup = match op {
        Op::WorkgroupAdd => Op::SubgroupAdd,
        Op::WorkgroupMin => Op::SubgroupMin,
        Op::WorkgroupMax => Op::SubgroupMax,
        _ => return exclusive_add(x, place, setting, scratch),
    };
    let Some(op) = op.combiner() else { unreachable!("it is a reduction") };
    let at_once =
        (place.size > 1 && x.ty.is_integer() && (setting.has)(in_subgroup, x.ty)).then_some(in_subgroup);
    let (count, builder) = (place.subgroups(), x.builder);

    let total = at_once.map_or_else(|| total_in_lane_0(op, x, place), |op| x.unary(op));
    if count == 1 && !setting.proves_uniformity {
        let is_everywhere = at_once.is_some() || place.is_whole();
        return if is_everywhere { total } else { total.binary(Op::SubgroupShuffle, 0) };
    }
    let totals = scratch.take(x.ty, count);
    totals.store(place.subgroup(), total, leader(place));
    if setting.proves_uniformity || !(count <= FEW || has_lane_for_each(place)) {
        reduce_in_memory(op, totals, count, place.index);
        return scratch.uniform_load(builder, totals);
    }
    builder.emit(Opcode::Barrier, &[]);
    if count <= FEW {
        return tree(op, &read_all(totals, count, place));
    }
    // A total that is repeated changes no minimum or maximum.
    let span = if at_once.is_some() { place.size } else { count.next_power_of_two() };
    let slot = place.index & i128::from(span - 1);
    let mut total = totals.load(slot.min(i128::from(count - 1)));
    if op == Op::Add && count < span {
        total = slot.lt(i128::from(count)).select(total, nothing(x));
    }
    at_once.map_or_else(|| butterfly(op, total, span), |op| total.unary(op))
}

/// What changes no sum that it is added to, not even the sign of a zero.
fn nothing(like: Term<'_>) -> Term<'_> {
    if like.ty.is_float() { like.like(-0.0) } else { like.like(0) }
}

/// Whether the invocation writes its subgroup's total, unless all do.
fn leader(place: Place<'_>) -> Option<Term<'_>> {
    (place.size > 1).then(|| place.lane().eq(0))
}

/// Whether every subgroup has lanes enough for a tree over all the subgroups.
fn has_lane_for_each(place: Place<'_>) -> bool {
    place.is_whole() && place.subgroups() <= place.size
}

fn read_all<'a>(totals: Slots, count: u32, place: Place<'a>) -> Vec<Leaf<'a>> {
    (0..count).map(|slot| (totals.load(place.index.builder.u32(slot)), None)).collect()
}

/// In a whole subgroup, every lane gets it.
fn total_in_lane_0<'a>(op: Op, x: Term<'a>, place: Place<'a>) -> Term<'a> {
    doublings(place.span()).fold(x, |x, bit| {
        let both = x.binary(op, across(x, bit));
        match place.invocations.is_multiple_of(2 * bit) {
            true => both,
            false => (place.index ^ i128::from(bit)).lt(i128::from(place.invocations)).select(both, x),
        }
    })
}

/// For each round over `count` slots: how far apart its values are, and how many one invocation takes.
fn rounds(count: u32) -> impl Iterator<Item = (u32, u32)> {
    let levels = count.next_power_of_two().ilog2();
    let rounds = levels.div_ceil(MOST_READS.ilog2());
    let level_at = move |round: u32| (levels * round).div_ceil(rounds);
    (0..rounds).map(move |round| (1 << level_at(round), 1 << (level_at(round + 1) - level_at(round))))
}

/// Waits for the slots, and has the first `workers` invocations each take a block of `length` of them.
fn in_blocks<'a>(index: Term<'a>, workers: u32, length: u32, work: impl FnOnce(Term<'a>)) {
    let builder = index.builder;
    builder.emit(Opcode::Barrier, &[]);
    builder.emit(Opcode::If, &[index.lt(i128::from(workers)).value]);
    work(if workers == 1 { builder.u32(0) } else { index * i128::from(length) });
    builder.emit(Opcode::End, &[]);
}

/// Reads a block's slot at `offset`, of which there are `count` in all. `last` is the last block's first.
fn leaf(slots: Slots, count: u32, first: Term<'_>, last: u32, offset: u32) -> Leaf<'_> {
    let slot = first + i128::from(offset);
    let exists = (last + offset >= count).then(|| slot.lt(i128::from(count)));
    // Any other block's slot could race.
    (slots.load(exists.map_or(slot, |exists| exists.select(slot, first))), exists)
}

/// Leaves the result in the first slot. A barrier is due before it is read.
fn reduce_in_memory(op: Op, slots: Slots, count: u32, index: Term<'_>) {
    for (stride, reads) in rounds(count) {
        let (length, workers) = (stride * reads, count.div_ceil(stride * reads));
        in_blocks(index, workers, length, |first| {
            let offsets = (0..length.min(count)).step_by(stride as usize);
            let leaves: Vec<_> =
                offsets.map(|at| leaf(slots, count, first, (workers - 1) * length, at)).collect();
            slots.store(first, tree(op, &leaves), None);
        });
    }
}

/// The sum before an invocation is that of one block for each bit of its index, the largest first. Each such
/// block lies wholly below the invocation, so none is partial, and lanes that don't exist don't matter.
fn exclusive_add<'a>(
    x: Term<'a>,
    place: Place<'a>,
    setting: &Setting<'_>,
    scratch: &mut Scratch<'_, '_>,
) -> Term<'a> {
    let (count, subgroup) = (place.subgroups(), place.subgroup());
    let (total, blocks) = neighbouring_blocks(x, place.span());
    let mut before = nothing(x);
    if count > 1 || setting.proves_uniformity {
        let totals = scratch.take(x.ty, count);
        totals.store(subgroup, total, leader(place));
        before = if count <= FEW {
            x.builder.emit(Opcode::Barrier, &[]);
            let totals = read_all(totals, count - 1, place);
            (1..count)
                .zip(prefixes(&totals))
                .fold(before, |it, (at, sum)| subgroup.eq(i128::from(at)).select(sum, it))
        } else if has_lane_for_each(place) {
            x.builder.emit(Opcode::Barrier, &[]);
            let (_, blocks) =
                neighbouring_blocks(totals.load(place.lane().min(i128::from(count - 1))), count);
            add_blocks(before, place.index, &blocks).binary(Op::SubgroupShuffle, subgroup)
        } else {
            add_blocks(before, subgroup, &blocks_in_memory(totals, count, place))
        };
    }
    let sum = add_blocks(before, place.index, &blocks);
    if x.ty.is_float() { place.index.eq(0).select(x.like(0), sum) } else { sum }
}

/// The total of a lane's block of `span` lanes, and for each bit, that of the block across it.
fn neighbouring_blocks(mut x: Term<'_>, span: u32) -> (Term<'_>, Vec<Term<'_>>) {
    let exchange = |bit| {
        let other = across(x, bit);
        x = x + other;
        other
    };
    let blocks = doublings(span).map(exchange).collect();
    (x, blocks)
}

/// Adds the block of each bit that `position` has.
fn add_blocks<'a>(sum: Term<'a>, position: Term<'a>, blocks: &[Term<'a>]) -> Term<'a> {
    let blocks = blocks.iter().enumerate().rev();
    blocks.fold(sum, |sum, (level, &block)| (position & (1 << level)).ne(0).select(sum + block, sum))
}

/// The sum of the first value, of the first two, and so on.
fn prefixes<'a>(values: &[Leaf<'a>]) -> Vec<Term<'a>> {
    let mut sums: Vec<Term<'a>> = Vec::new();
    for end in 1..=values.len() {
        let start = end & (end - 1);
        let block = tree(Op::Add, &values[start..end]);
        sums.push(if start == 0 { block } else { sums[start - 1] + block });
    }
    sums
}

/// Leaves in each slot the sum of the largest whole block that ends there, as in a Fenwick tree, and reads the
/// block for each bit of the subgroup's number.
fn blocks_in_memory<'a>(slots: Slots, count: u32, place: Place<'a>) -> Vec<Term<'a>> {
    // The last total comes before none.
    let used = count - 1;
    for (stride, reads) in rounds(1 << used.ilog2()) {
        let (length, workers) = (stride * reads, used.div_ceil(stride * reads));
        in_blocks(place.index, workers, length, |first| {
            let offsets: Vec<u32> = (stride - 1..length).step_by(stride as usize).collect();
            let mut sums: Vec<_> =
                offsets.iter().map(|&at| leaf(slots, used, first, (workers - 1) * length, at)).collect();
            for distance in doublings(reads).map(|it| it as usize) {
                for at in (2 * distance - 1..sums.len()).step_by(2 * distance) {
                    sums[at].0 = sums[at - distance].0 + sums[at].0;
                }
            }
            for (&offset, (sum, exists)) in offsets.iter().zip(sums).skip(1).step_by(2) {
                slots.store(first + i128::from(offset), sum, exists);
            }
        });
    }
    place.index.builder.emit(Opcode::Barrier, &[]);
    let subgroup = place.subgroup();
    doublings(count).map(|bit| slots.load((subgroup & i128::from(!(bit - 1))).minus_or_zero(1))).collect()
}
