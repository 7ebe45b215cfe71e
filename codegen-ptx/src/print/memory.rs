//! Addresses, loads, stores and barriers.

use twinlane_ir::internal::{Array, ArrayId, Space, Type};
use twinlane_lower::module::{Access, Inst, Value};

use super::entry::{Entry, Source};
use super::register::{Class, typed};
use super::text::{Line, Piece, piece};
use super::vector::{self, Parts};

const ZERO: Source = Source::Piece(piece!("0"));

#[inline]
pub(super) fn state_space(entry: &Entry<'_>, array: ArrayId) -> Piece {
    match entry.globals.space(array) {
        Space::Table if entry.names.table(array).is_constant => piece!(".const"),
        Space::ReadBuffer | Space::Table => piece!(".global.nc"),
        Space::WriteBuffer => piece!(".global"),
        Space::Shared => piece!(".shared"),
        Space::Private => piece!(".local"),
    }
}

/// Plain accesses to an array that has atomics are relaxed atomics too.
pub(super) fn ordering(array: &Array) -> Piece {
    match array.space {
        _ if !array.is_atomic => Piece::EMPTY,
        Space::Shared => piece!(".relaxed.cta"),
        Space::ReadBuffer | Space::WriteBuffer | Space::Private | Space::Table => piece!(".relaxed.gpu"),
    }
}

/// The opcode of an access that moves so many registers of a class to or from an array.
#[inline]
fn opcode(entry: &Entry<'_>, verb: Piece, id: ArrayId, (class, count): (Class, usize)) -> [Piece; 4] {
    let array = &entry.globals.arrays[id];
    let element = Type::from(array.element).lane();
    let each = if element == Type::F16 { class.bits() } else { typed(element) };
    let moved = if count == 1 { each } else { piece!(".v").then(Piece::number(count as u32)).then(each) };
    [verb, ordering(array), state_space(entry, id), moved]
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
pub(super) struct Place(Piece, u32);

impl Place {
    pub fn of(entry: &mut Entry<'_>, access: Access, first: Value) -> Self {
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
    pub fn after(self, line: Line<'_>) -> Line<'_> {
        let line = line.literal("[").piece(self.0);
        if self.1 == 0 { line } else { line.literal("+").piece(Piece::number(self.1)) }.literal("]")
    }
}

/// A register for what an access gives, which is zero if its guard fails.
#[inline]
pub(super) fn destination(entry: &mut Entry<'_>, access: Access, class: Class) -> Piece {
    if access.guarding.is_some() { entry.copy(class, ZERO) } else { entry.registers.fresh(class) }
}

/// Gives the register with what was read.
pub(super) fn load(entry: &mut Entry<'_>, value: Value, access: Access) -> Piece {
    let (inst, element) = (&entry.function[value], Type::from(entry.globals.arrays[access.array].element));
    let place = Place::of(entry, access, inst.operand(0));
    let shape @ (class, count) =
        if element.lanes() > 1 { vector::shape(inst.ty) } else { (Class::of(inst.ty), inst.ty.lanes()) };
    let loaded = Parts::new(class, count, |_| destination(entry, access, class));
    let guard = inst.guard().map(|guard| entry.guard(guard, true));
    let opcode = opcode(entry, piece!("ld"), access.array, shape);
    place.after(loaded.after(entry.body.start(guard, opcode).literal(" ")).literal(", ")).finish();
    loaded.stand_for(entry, value)
}

pub(super) fn store(entry: &mut Entry<'_>, inst: &Inst, access: Access) {
    let (place, stored) = (Place::of(entry, access, inst.operand(0)), inst.operand(1));
    let vector = (inst.ty.lanes() > 1).then(|| vector::held(entry, stored));
    let shape = vector.as_ref().map_or((Class::of(inst.ty), 1), |it| (it.class, it.registers().len()));
    let guard = inst.guard().map(|guard| entry.guard(guard, true));
    let opcode = opcode(entry, piece!("st"), access.array, shape);
    let line = place.after(entry.body.start(guard, opcode).literal(" "));
    if let Some(vector) = vector {
        return vector.after(line.literal(", ")).finish();
    }
    line.pause();
    entry.finish_with(&[stored.into()]);
}
