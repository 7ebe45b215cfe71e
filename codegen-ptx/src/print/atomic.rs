//! Atomics.

use twinlane_ir::internal::{AtomicOp, Type};
use twinlane_lower::FloatMode;
use twinlane_lower::module::{Access, Inst, Value};

use super::memory::{Place, destination, ordering, state_space};
use super::register::{Class, typed};
use super::text::{Guard, Piece, piece};
use super::writer::{Source, Writer};

/// Gives the register with the old value, if that is used.
pub(super) fn print(writer: &mut Writer<'_>, value: Value, op: AtomicOp, access: Access) -> Piece {
    let place = Place::of(writer, access, writer.function[value].operand(0));
    let (inst, space) = (&writer.function[value], state_space(writer, access.array));
    let (typed, bits) = (typed(inst.ty), Class::of(inst.ty).bits());
    let (name, suffix) = match op {
        AtomicOp::Min | AtomicOp::Max if inst.ty == Type::F32 => {
            return by_swapping(writer, value, op, access, place);
        }
        AtomicOp::Add if inst.ty == Type::F32 && must_not_flush(writer, inst, access) => {
            return by_swapping(writer, value, op, access, place);
        }
        // There is no `.add.s64`, and the bits are the same.
        AtomicOp::Add if inst.ty == Type::I64 => (piece!(".add"), piece!(".u64")),
        AtomicOp::Add => (piece!(".add"), typed),
        AtomicOp::Min => (piece!(".min"), typed),
        AtomicOp::Max => (piece!(".max"), typed),
        AtomicOp::And => (piece!(".and"), bits),
        AtomicOp::Or => (piece!(".or"), bits),
        AtomicOp::Xor => (piece!(".xor"), bits),
        AtomicOp::Exchange => (piece!(".exch"), bits),
        AtomicOp::Cas => (piece!(".cas"), bits),
        AtomicOp::Sub => unreachable!("`atomic_sub` makes it a sum"),
    };
    let gives_old = writer.uses[value].is_used || matches!(op, AtomicOp::Exchange | AtomicOp::Cas);
    let old = gives_old.then(|| destination(writer, access, Class::of(inst.ty)));
    let guard = inst.guard().map(|guard| writer.guard(guard, true));
    instruction(writer, guard, [space, name, suffix], old, place);
    writer.finish_with(&[1, op.arity()].map(|at| inst.operand(at).into())[..op.arity()]);
    old.unwrap_or_default()
}

/// Writes one as far as its address.
#[inline(always)]
fn instruction(
    writer: &mut Writer<'_>,
    guard: Option<Guard>,
    opcode: [Piece; 3],
    old: Option<Piece>,
    place: Place,
) {
    let ([space, name, suffix], verb) = (opcode, if old.is_some() { piece!("atom") } else { piece!("red") });
    let line = writer.body.start(guard, [verb, space, name, suffix]);
    place.after(old.into_iter().fold(line.literal(" "), |line, old| line.piece(old).literal(", "))).pause();
}

/// 2^-101. A sum with an addend of this size or more is never subnormal, and is the same for a subnormal as for zero.
const LEAST_SAFE_ADDEND: u64 = (127 - 101) << 23;

/// In a buffer, the instruction that adds `f32`s flushes subnormals.
fn must_not_flush(writer: &Writer<'_>, inst: &Inst, access: Access) -> bool {
    let size = writer.function.constant(inst.operand(1)).map_or(0, |bits| bits & !Type::F32.sign_bit());
    writer.globals.floats == FloatMode::Exact
        && writer.globals.space(access.array).is_buffer()
        && size < LEAST_SAFE_ADDEND
}

/// PTX has no atomic `min` or `max` on floats, and those on the bits would keep some NaNs. So this swaps the
/// result in, as it does the sum with a tiny addend. A value that changes nothing, as most do, costs only a load.
#[cold]
fn by_swapping(writer: &mut Writer<'_>, value: Value, op: AtomicOp, access: Access, place: Place) -> Piece {
    let (inst, space) = (&writer.function[value], state_space(writer, access.array));
    let (old, [again, done]) =
        (destination(writer, access, Class::Word), [(); 2].map(|()| writer.labels.fresh()));
    if let Some(guard) = inst.guard() {
        writer.body.instruction(Some(writer.guard(guard, false)), [piece!("bra")], &[done]);
    }
    let operand = inst.operand(1).into();
    if op == AtomicOp::Add {
        let sources = [
            writer.define(Class::Word, [piece!("abs.f32")], &[operand]).into(),
            Source::Constant(Type::F32, LEAST_SAFE_ADDEND),
        ];
        let is_safe = Some(Guard(writer.define(Class::Predicate, [piece!("setp.geu.f32")], &sources), true));
        let result = writer.uses[value].is_used.then_some(old);
        instruction(writer, is_safe, [space, piece!(".add"), piece!(".f32")], result, place);
        writer.finish_with(&[operand]);
        writer.body.instruction(is_safe, [piece!("bra")], &[done]);
    }
    let combine = match op {
        AtomicOp::Min => piece!("min.f32"),
        AtomicOp::Max => piece!("max.f32"),
        _ => piece!("add.rn.f32"),
    };
    let load = [piece!("ld"), ordering(&writer.globals.arrays[access.array]), space, piece!(".b32 "), old];
    place.after(writer.body.start(None, load).literal(", ")).finish();

    writer.body.label(again);
    let expected = writer.copy(Class::Word, old.into());
    let new = writer.define(Class::Word, [combine], &[old.into(), operand]);
    let goes_on = writer.define(Class::Predicate, [piece!("setp.ne.b32")], &[new.into(), old.into()]);
    let swap =
        writer.body.start(Some(Guard(goes_on, true)), [piece!("atom"), space, piece!(".cas.b32 "), old]);
    place.after(swap.literal(", ")).next(expected).next(new).finish();
    writer.write([piece!("setp.ne.b32")], goes_on, &[old.into(), expected.into()]);
    writer.body.instruction(Some(Guard(goes_on, true)), [piece!("bra")], &[again]);
    writer.body.label(done);
    old
}
