//! Addresses, loads, stores, atomics and barriers.

use twinlane_ir::internal::{Array, ArrayId, AtomicOp, Space, Type};
use twinlane_lower::module::{Access, Inst, Opcode, Value, Verb};

use super::entry::{Entry, Source};
use super::register::{Class, typed};
use super::text::{Line, Piece, piece};

const ZERO: Source = Source::Piece(piece!("0"));

fn state_space(array: &Array) -> Piece {
    match array.space {
        Space::ReadBuffer => piece!(".global.nc"),
        Space::WriteBuffer => piece!(".global"),
        Space::Shared => piece!(".shared"),
        Space::Private => piece!(".local"),
        twinlane_ir::internal::Space::Table => todo!(),
    }
}

/// Plain accesses to an array that has atomics are relaxed atomics too.
fn ordering(array: &Array) -> Piece {
    match array.space {
        _ if !array.is_atomic => Piece::EMPTY,
        Space::Shared => piece!(".relaxed.cta"),
        Space::ReadBuffer | Space::WriteBuffer | Space::Private => piece!(".relaxed.gpu"),
        twinlane_ir::internal::Space::Table => todo!(),
    }
}

/// The suffixes of an access that moves a `ty` to or from an array.
fn moved(array: &Array, ty: Type) -> Piece {
    let element = if ty.lane() == Type::F16 { Class::Half.bits() } else { typed(array.element.into()) };
    if ty.lanes() == 1 { element } else { piece!(".v").then(Piece::number(ty.lanes() as u32)).then(element) }
}

pub(super) fn barrier(entry: &mut Entry<'_>) {
    entry.body.instruction(None, [piece!("bar.sync 0")], &[]);
}

pub(super) fn is_aligned(entry: &mut Entry<'_>, array: ArrayId) -> Piece {
    let base = entry.base(array);
    let low_bits = entry.define(Class::Double, [piece!("and.b64")], &[base.into(), piece!("15").into()]);
    entry.define(Class::Predicate, [piece!("setp.eq.u64")], &[low_bits.into(), ZERO])
}

pub(super) fn address(entry: &mut Entry<'_>, array: ArrayId, inst: &Inst) -> Piece {
    let start = inst.operands().get(1).map(|&start| entry.values[start]).unwrap_or_else(|| entry.base(array));
    let (count, size) =
        (inst.operand(0).into(), Piece::number(entry.globals.arrays[array].element.size_bytes() as u32));
    if inst.ty == Type::U32 {
        return entry.define(Class::Word, [piece!("mad.lo.u32")], &[count, size.into(), start.into()]);
    }
    // The wide product keeps a byte offset past 4 GiB whole. ptxas makes one instruction of
    // these two, but four of a `mad.wide`.
    let offset = entry.define(Class::Double, [piece!("mul.wide.u32")], &[count, size.into()]);
    entry.define(Class::Double, [piece!("add.s64")], &[start.into(), offset.into()])
}

/// A register, and a number of bytes after it.
#[derive(Clone, Copy)]
struct Place(Piece, u32);

impl Place {
    fn of(entry: &mut Entry<'_>, access: Access, first: Value) -> Self {
        let (register, index) = match access.is_addressed {
            true => (entry.values[first], 0),
            false => (entry.base(access.array), entry.function.constant(first).unwrap_or(0) as u32),
        };
        Self(
            register,
            (index + u32::from(access.offset))
                * entry.globals.arrays[access.array].element.size_bytes() as u32,
        )
    }

    #[inline(always)]
    fn after(self, line: Line<'_>) -> Line<'_> {
        let line = line.literal("[").piece(self.0);
        if self.1 == 0 { line } else { line.literal("+").piece(Piece::number(self.1)) }.literal("]")
    }
}

fn push_vector<'a>(line: Line<'a>, lanes: &[Piece]) -> Line<'a> {
    lanes[1..].iter().fold(line.literal("{").piece(lanes[0]), |line, &lane| line.next(lane)).literal("}")
}

/// The register of one lane of a vector.
pub(super) fn lane(entry: &mut Entry<'_>, vector: Value, lane: u8) -> Piece {
    let (function, lane) = (entry.function, usize::from(lane));
    if function[vector].opcode() != Opcode::Compose {
        return entry.vectors[entry.vectors.partition_point(|(loaded, _)| *loaded < vector)].1[lane];
    }
    let part = function[vector].operand(lane);
    let is_immediate = function.constant(part).is_some() && function[part].ty != Type::F16;
    if is_immediate { entry.copy(Class::of(function[part].ty), part.into()) } else { entry.values[part] }
}

/// Gives the register with what was read, if anything was.
pub(super) fn access(entry: &mut Entry<'_>, value: Value, verb: Verb, access: Access) -> Piece {
    let inst = &entry.function[value];
    let place = Place::of(entry, access, inst.operand(0));
    match verb {
        Verb::Load => return load(entry, value, access, place),
        Verb::UniformLoad => unreachable!("`uniform_loads` makes it a load between barriers"),
        Verb::Atomic(op) => return atomic(entry, value, op, access, place),
        Verb::Store => store(entry, inst, access, place),
    }
    Piece::EMPTY
}

/// A register for what an access gives, which is zero if its guard fails.
#[inline]
fn destination(entry: &mut Entry<'_>, access: Access, ty: Type) -> Piece {
    if access.guarding.is_some() {
        entry.copy(Class::of(ty), ZERO)
    } else {
        entry.registers.fresh(Class::of(ty))
    }
}

fn load(entry: &mut Entry<'_>, value: Value, access: Access, place: Place) -> Piece {
    let (inst, array) = (&entry.function[value], &entry.globals.arrays[access.array]);
    let (mut lanes, count) = ([Piece::EMPTY; 4], inst.ty.lanes());
    lanes[..count].fill_with(|| destination(entry, access, inst.ty));
    let guard = inst.guard().map(|guard| entry.guard(guard, true));
    let line =
        entry.body.start(guard, [piece!("ld"), ordering(array), state_space(array), moved(array, inst.ty)]);
    let line = if count == 1 {
        line.literal(" ").piece(lanes[0])
    } else {
        push_vector(line.literal(" "), &lanes[..count])
    };
    place.after(line.literal(", ")).finish();
    entry.vectors.extend((count > 1).then_some((value, lanes)));
    lanes[0]
}

fn store(entry: &mut Entry<'_>, inst: &Inst, access: Access, place: Place) {
    let (array, stored, count) = (&entry.globals.arrays[access.array], inst.operand(1), inst.ty.lanes());
    let mut lanes = [Piece::EMPTY; 4];
    (0..count).filter(|_| count > 1).for_each(|at| lanes[at] = lane(entry, stored, at as u8));
    let guard = inst.guard().map(|guard| entry.guard(guard, true));
    let line =
        entry.body.start(guard, [piece!("st"), ordering(array), state_space(array), moved(array, inst.ty)]);
    let line = place.after(line.literal(" "));
    if count > 1 {
        return push_vector(line.literal(", "), &lanes[..count]).finish();
    }
    line.pause();
    entry.finish_with(&[stored.into()]);
}

fn atomic(entry: &mut Entry<'_>, value: Value, op: AtomicOp, access: Access, place: Place) -> Piece {
    let (inst, space) = (&entry.function[value], state_space(&entry.globals.arrays[access.array]));
    let (typed, bits) = (typed(inst.ty), Class::of(inst.ty).bits());
    let (name, suffix) = match op {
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
    let gives_old = entry.uses[value].is_used || matches!(op, AtomicOp::Exchange | AtomicOp::Cas);
    let old = gives_old.then(|| destination(entry, access, inst.ty));
    let guard = inst.guard().map(|guard| entry.guard(guard, true));
    let line = entry
        .body
        .start(guard, [if gives_old { piece!("atom") } else { piece!("red") }, space, name, suffix]);
    place.after(old.into_iter().fold(line.literal(" "), |line, old| line.piece(old).literal(", "))).pause();
    entry.finish_with(&[1, op.arity()].map(|at| inst.operand(at).into())[..op.arity()]);
    old.unwrap_or_default()
}
