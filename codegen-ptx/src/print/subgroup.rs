//! Subgroups: warps, or equal segments of them for a kernel that asks for fewer than 32 lanes.
//!
//! Every lane that exists takes part in an operation of its subgroup, and `.sync` does not wait for those that
//! don't exist. It names no lane of another subgroup, which may be elsewhere or have returned.

use twinlane_ir::internal::{Builtin, Op, Type};
use twinlane_lower::module::{Inst, Opcode, Value};

use super::register::{Class, typed};
use super::text::{Piece, piece};
use super::writer::{Source, Writer};

pub(crate) const WARP_SIZE: u32 = 32;

/// Where a thread's subgroup lies in its warp.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    first_lane: Piece,
    members: Piece,
}

fn size(writer: &Writer<'_>) -> u32 {
    writer.globals.machine.subgroup_size.unwrap_or(WARP_SIZE)
}

/// `None` if the subgroup is the whole warp.
fn segment(writer: &mut Writer<'_>) -> Option<Segment> {
    let size = Some(size(writer)).filter(|&size| size < WARP_SIZE)?;
    if writer.segment.is_none() {
        let lane = writer.define_first(piece!("mov.u32"), &[piece!("%laneid")]);
        let first_lane = writer.define_first(piece!("and.b32"), &[lane, Piece::number(WARP_SIZE - size)]);
        let members = writer.define_first(piece!("shl.b32"), &[Piece::number((1 << size) - 1), first_lane]);
        writer.segment = Some(Segment { first_lane, members });
    }
    writer.segment
}

pub(super) fn lane(writer: &mut Writer<'_>) -> Piece {
    let lane = writer.define_first(piece!("mov.u32"), &[piece!("%laneid")]);
    match size(writer) {
        WARP_SIZE => lane,
        size => writer.define_first(piece!("and.b32"), &[lane, Piece::number(size - 1)]),
    }
}

/// A predicate for `condition`, if that is whether the lane exists which a shuffle has just read.
pub(super) fn told_by_shuffle(writer: &Writer<'_>, condition: Value) -> Option<Piece> {
    const NEAR: usize = 4;
    let (function, (shuffle, exists)) = (writer.function, writer.latest_shuffle?);
    let (op, _, [_, distance, _]) = function[shuffle].as_apply()?;
    let size = u64::from(size(writer));
    let (lane, bound) = match op {
        Op::SubgroupShuffleUp => function[condition].operands_of(Op::Ge)?.into(),
        _ => {
            let [bound, lanes_left] = function[condition].operands_of(Op::Lt)?;
            let [lanes, lane] = function[lanes_left].operands_of(Op::Sub)?;
            (function.constant(lanes) == Some(size)).then_some((lane, bound))?
        }
    };
    // A shuffle takes only the low bits of its distance. One that is halved in a loop is no more than at first.
    let first = function[distance].operands_of(Op::Shr).map_or(distance, |it| it[0]);
    function.constant(first).filter(|&most| most < size)?;
    let since = &function.insts()[shuffle + 1..writer.values.next_idx()];
    let is_same = function[lane].opcode() == Opcode::Builtin(Builtin::SubgroupLane)
        && (bound == distance
            || function.constant(bound).is_some_and(|it| Some(it) == function.constant(distance)));
    (is_same && since.len() <= NEAR && since.iter().all(Inst::can_move)).then_some(exists)
}

/// Gives the register with the result.
pub(super) fn operation(writer: &mut Writer<'_>, op: Op, ty: Type, inst: &Inst) -> Piece {
    let ([a, b, _], typed, bits) = (inst.applied_to().map(Source::from), typed(ty), Class::of(ty).bits());
    let (segment, size) = (segment(writer), size(writer));
    let members = segment.map_or(piece!("0xffffffff"), |segment| segment.members).into();
    // A shuffle's bounds: the bits of a lane's number that choose its segment, and the farthest lane there.
    let [to_first, to_last] = [0, size - 1].map(|last| Piece::number((WARP_SIZE - size) << 8 | last).into());
    if let Op::SubgroupShuffleUp | Op::SubgroupShuffleDown = op {
        let [moved, exists] = [Class::Word, Class::Predicate].map(|class| writer.registers.fresh(class));
        let (name, bounds) = if op == Op::SubgroupShuffleUp {
            (piece!("shfl.sync.up"), to_first)
        } else {
            (piece!("shfl.sync.down"), to_last)
        };
        writer.body.start(None, [name, bits]).literal(" ").piece(moved).literal("|").piece(exists).pause();
        writer.finish_with(&[a, b, bounds, members]);
        writer.latest_shuffle = Some((writer.values.next_idx(), exists));
        return moved;
    }
    let (opcode, sources): ([Piece; 2], &[Source]) = match op {
        Op::SubgroupShuffle => ([piece!("shfl.sync.idx"), bits], &[a, b, to_last, members]),
        Op::SubgroupShuffleXor => ([piece!("shfl.sync.bfly"), bits], &[a, b, to_last, members]),

        Op::SubgroupAny => ([piece!("vote.sync.any"), typed], &[a, members]),
        Op::SubgroupAll => ([piece!("vote.sync.all"), typed], &[a, members]),
        Op::SubgroupAdd => ([piece!("redux.sync.add"), typed], &[a, members]),
        Op::SubgroupMin => ([piece!("redux.sync.min"), typed], &[a, members]),
        Op::SubgroupMax => ([piece!("redux.sync.max"), typed], &[a, members]),
        Op::SubgroupAnd => ([piece!("redux.sync.and"), bits], &[a, members]),
        Op::SubgroupOr => ([piece!("redux.sync.or"), bits], &[a, members]),
        Op::SubgroupXor => ([piece!("redux.sync.xor"), bits], &[a, members]),
        Op::SubgroupBallot => {
            let mut votes =
                writer.define(Class::Word, [piece!("vote.sync"), piece!(".ballot.b32")], &[a, members]);
            if let Some(Segment { first_lane, .. }) = segment {
                votes = writer.define(Class::Word, [piece!("shr.u32")], &[votes.into(), first_lane.into()]);
            }
            ([piece!("cvt.u64"), piece!(".u32")], &[votes.into()])
        }
        _ => unreachable!("lowering expands {op:?}"),
    };
    writer.define(Class::of(inst.ty), opcode, sources)
}
