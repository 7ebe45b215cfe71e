//! Addresses, loads, stores and barriers.

use twinlane_ir::internal::{Array, ArrayId, Space, Type};
use twinlane_lower::module::{Access, Inst, Value};

use super::register::{Class, typed};
use super::text::{Line, Piece, piece};
use super::vector::{self, Parts};
use super::writer::{Source, Writer};

const ZERO: Source = Source::Piece(piece!("0"));

#[inline]
pub(super) fn state_space(writer: &Writer<'_>, array: ArrayId) -> Piece {
    match writer.globals.space(array) {
        Space::Table if writer.names.table(array).is_constant => piece!(".const"),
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
#[inline(always)]
fn opcode(writer: &Writer<'_>, verb: Piece, id: ArrayId, (class, count): (Class, usize)) -> [Piece; 4] {
    let array = &writer.globals.arrays[id];
    let element = Type::from(array.element).lane();
    let each = if element == Type::F16 || (class == Class::Double && element.width() < 32) {
        class.bits()
    } else {
        typed(element)
    };
    let moved = if count == 1 { each } else { piece!(".v").then(Piece::number(count as u32)).then(each) };
    [verb, ordering(array), state_space(writer, id), moved]
}

pub(super) fn barrier(writer: &mut Writer<'_>) {
    writer.body.instruction(None, [piece!("bar.sync 0")], &[]);
}

pub(super) fn is_aligned(writer: &mut Writer<'_>, array: ArrayId) -> Piece {
    let base = writer.base(array);
    let low_bits = writer.define(Class::Double, [piece!("and.b64")], &[base.into(), piece!("15").into()]);
    writer.define(Class::Predicate, [piece!("setp.eq.u64")], &[low_bits.into(), ZERO])
}

pub(super) fn address(writer: &mut Writer<'_>, array: ArrayId, inst: &Inst) -> Piece {
    let start =
        inst.operands().get(1).map(|&start| writer.values[start]).unwrap_or_else(|| writer.base(array));
    let (function, count, is_signed) = (writer.function, inst.operand(0), inst.operands().len() == 2);
    let times = inst.operands().get(2).and_then(|&times| function.constant(times)).unwrap_or(1);
    let (size, class) =
        (times as u32 * writer.globals.arrays[array].element.size_bytes() as u32, Class::of(inst.ty));

    let offset = match function.constant(count) {
        Some(0) if inst.operands().len() == 1 => return start,
        Some(count) => {
            let count = if is_signed { i128::from(count as i32) } else { count.into() };
            Source::Constant(inst.ty.signed(), inst.ty.wrap(count * i128::from(size)))
        }
        None => {
            let (name, by) = match inst.ty {
                // ptxas joins a shift with the index's own, but not a `mad`.
                Type::U32 => (piece!("shl.b32"), size.ilog2()),
                // The wide product keeps a byte offset past 4 GiB whole. ptxas makes one instruction of
                // it and the sum, but four of a `mad.wide`.
                _ if is_signed => (piece!("mul.wide.s32"), size),
                _ => (piece!("mul.wide.u32"), size),
            };
            writer.define(class, [name], &[count.into(), Piece::number(by).into()]).into()
        }
    };
    writer.define(class, [piece!("add"), typed(inst.ty.signed())], &[start.into(), offset])
}

/// A register, and a number of bytes after it.
#[derive(Clone, Copy)]
pub(super) struct Place(Piece, u32);

impl Place {
    #[inline(always)]
    pub fn of(writer: &mut Writer<'_>, access: Access, first: Value) -> Self {
        let (register, index) = match access.is_addressed {
            true => (writer.values[first], 0),
            false => (writer.base(access.array), writer.function.constant(first).unwrap_or(0) as u32),
        };
        Self(
            register,
            (index + u32::from(access.offset))
                * writer.globals.arrays[access.array].element.size_bytes() as u32,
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
pub(super) fn destination(writer: &mut Writer<'_>, access: Access, class: Class) -> Piece {
    if access.guarding.is_some() { writer.copy(class, ZERO) } else { writer.registers.fresh(class) }
}

/// Gives the register with what was read.
pub(super) fn load(writer: &mut Writer<'_>, value: Value, access: Access) -> Piece {
    let (inst, place) =
        (&writer.function[value], Place::of(writer, access, writer.function[value].operand(0)));
    if !inst.ty.is_vector() {
        let class = Class::of(inst.ty);
        let (loaded, guard) =
            (destination(writer, access, class), inst.guard().map(|guard| writer.guard(guard, true)));
        let opcode = opcode(writer, piece!("ld"), access.array, (class, 1));
        place.after(writer.body.start(guard, opcode).literal(" ").piece(loaded).literal(", ")).finish();
        return loaded;
    }
    let shape @ (class, count) = vector::loaded_shape(writer, inst.ty);
    let loaded = Parts::new(class, count, |_| destination(writer, access, class));
    let guard = inst.guard().map(|guard| writer.guard(guard, true));
    let opcode = opcode(writer, piece!("ld"), access.array, shape);
    place.after(loaded.after(writer.body.start(guard, opcode).literal(" ")).literal(", ")).finish();
    loaded.stand_for(writer, value)
}

pub(super) fn store(writer: &mut Writer<'_>, inst: &Inst, access: Access) {
    let (place, stored) = (Place::of(writer, access, inst.operand(0)), inst.operand(1));
    let vector = (inst.ty.is_vector()).then(|| vector::held(writer, stored));
    let shape = vector.as_ref().map_or((Class::of(inst.ty), 1), |it| (it.class, it.registers().len()));
    let guard = inst.guard().map(|guard| writer.guard(guard, true));
    let opcode = opcode(writer, piece!("st"), access.array, shape);
    let line = place.after(writer.body.start(guard, opcode).literal(" "));
    if let Some(vector) = vector {
        return vector.after(line.literal(", ")).finish();
    }
    line.pause();
    writer.finish_with(&[stored.into()]);
}
