//! Vectors, which are a few registers each.
//!
//! Halves are two to a register, as `.f16x2` instructions take them. Those that are composed stay apart until
//! something needs the pairs.

use twinlane_ir::internal::{Op, Type};
use twinlane_lower::FloatMode;
use twinlane_lower::module::{Inst, Opcode, Value};

use super::register::Class;
use super::text::{Line, Piece, piece};
use super::writer::{Source, Writer};

/// The registers that hold one value.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub class: Class,
    registers: [Piece; 4],
    count: usize,
}

impl Parts {
    pub fn new(class: Class, count: usize, mut register: impl FnMut(usize) -> Piece) -> Self {
        let registers = std::array::from_fn(|at| if at < count { register(at) } else { Piece::EMPTY });
        Self { class, registers, count }
    }

    /// The usual registers of a `ty`, new and unwritten.
    pub fn fresh(writer: &mut Writer<'_>, ty: Type) -> Self {
        let (class, count) = shape(ty);
        Self::new(class, count, |_| writer.registers.fresh(class))
    }

    pub fn registers(&self) -> &[Piece] {
        &self.registers[..self.count]
    }

    /// Adds the registers as one operand.
    pub fn after<'a>(&self, line: Line<'a>) -> Line<'a> {
        match self.registers() {
            [first, rest @ ..] if !rest.is_empty() => {
                rest.iter().fold(line.literal("{").piece(*first), |line, &it| line.next(it)).literal("}")
            }
            _ => line.piece(self.registers[0]),
        }
    }

    /// Lets these stand for `value`, which is being printed, and gives the first.
    pub fn stand_for(self, writer: &mut Writer<'_>, value: Value) -> Piece {
        if writer.function[value].ty.lanes() > 1 {
            writer.vectors.push((value, self));
        }
        self.registers[0]
    }

    pub fn copy(&self, writer: &mut Writer<'_>) -> Self {
        Self::new(self.class, self.count, |at| writer.copy(self.class, self.registers[at].into()))
    }
}

/// The class and the number of the registers that a `ty` usually takes.
pub(super) fn shape(ty: Type) -> (Class, usize) {
    match (Class::of(ty), ty.lanes()) {
        (Class::Half, lanes @ 2..) => (Class::Word, lanes / 2),
        shape => shape,
    }
}

/// The same for a load. ptxas is slow to pair the halves of a guarded one, and needs no pairs where nothing
/// works on them.
#[inline]
pub(super) fn loaded_shape(writer: &mut Writer<'_>, ty: Type) -> (Class, usize) {
    let (function, apart) = (writer.function, (Class::of(ty), ty.lanes()));
    let is_on_pairs = |opcode| matches!(opcode, Opcode::Apply(_, ty) if ty.lanes() > 1);
    match apart {
        (Class::Half, 2..) if *writer.works_on_pairs.get_or_insert_with(|| function.any(is_on_pairs)) => {
            shape(ty)
        }
        _ => apart,
    }
}

/// Whether this operation on vectors is printed whole. `ty` is its `T`.
pub(crate) fn takes_vectors(op: Op, ty: Type) -> bool {
    ty.lane() == Type::F16 && matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Fma | Op::Neg | Op::Abs)
}

/// A scalar in a register, although it may be a constant.
fn in_register(writer: &mut Writer<'_>, value: Value) -> Piece {
    let Inst { ty, .. } = writer.function[value];
    let is_immediate = writer.function.constant(value).is_some() && !matches!(ty, Type::F16 | Type::BOOL);
    if is_immediate { writer.copy(Class::of(ty), value.into()) } else { writer.values[value] }
}

/// The registers of any value, as they are.
pub(super) fn held(writer: &mut Writer<'_>, value: Value) -> Parts {
    let inst = &writer.function[value];
    let (class, lanes) = (Class::of(inst.ty), inst.ty.lanes());
    match inst.opcode() {
        Opcode::Compose => Parts::new(class, lanes, |lane| in_register(writer, inst.operand(lane))),
        _ if lanes == 1 => Parts::new(class, 1, |_| in_register(writer, value)),
        _ => writer.vectors[writer.vectors.partition_point(|(other, _)| *other < value)].1,
    }
}

/// The registers of any value, in the [`shape`] of its type.
pub(super) fn parts(writer: &mut Writer<'_>, value: Value) -> Parts {
    let (parts, (class, count)) = (held(writer, value), shape(writer.function[value].ty));
    if parts.class == class {
        return parts;
    }
    Parts::new(class, count, |at| pack(writer, &parts.registers[2 * at..]))
}

fn pack(writer: &mut Writer<'_>, halves: &[Piece]) -> Piece {
    let (pair, halves) = (writer.registers.fresh(Class::Word), Parts::new(Class::Half, 2, |at| halves[at]));
    halves.after(writer.body.start(None, [piece!("mov.b32 "), pair]).literal(", ")).finish();
    pair
}

fn unpack(writer: &mut Writer<'_>, pair: Piece) -> Parts {
    let halves = Parts::new(Class::Half, 2, |_| writer.registers.fresh(Class::Half));
    halves.after(writer.body.start(None, [piece!("mov.b32 ")])).next(pair).finish();
    halves
}

/// The register of one lane.
pub(super) fn extract(writer: &mut Writer<'_>, vector: Value, lane: u8) -> Piece {
    let (inst, lane) = (&writer.function[vector], usize::from(lane));
    if inst.opcode() == Opcode::Compose {
        return in_register(writer, inst.operand(lane));
    }
    match held(writer, vector) {
        parts if parts.count == inst.ty.lanes() => parts.registers[lane],
        pairs => unpack(writer, pairs.registers[lane / 2]).registers[lane % 2],
    }
}

/// An operation for which [`takes_vectors`] holds, or a cast between a word and a pair of halves.
#[cold]
pub(super) fn apply(writer: &mut Writer<'_>, value: Value, op: Op) -> Piece {
    let inst = &writer.function[value];
    let operands: Vec<Parts> = inst.operands().iter().map(|&operand| parts(writer, operand)).collect();
    let result = match op {
        Op::Bitcast(_) => operands[0].copy(writer),
        _ => Parts::new(Class::Word, operands[0].count, |at| {
            let mut sources: Vec<_> = operands.iter().map(|it| it.registers[at].into()).collect();
            let (opcode, mask) = on_pairs(op, writer.globals.floats != FloatMode::Exact);
            sources.extend(mask.map(Source::Piece));
            writer.define(Class::Word, [opcode], &sources)
        }),
    };
    result.stand_for(writer, value)
}

/// The opcode for a pair of halves, and any operand that it adds. Signs change by the bits, as for one half.
fn on_pairs(op: Op, may_fuse: bool) -> (Piece, Option<Piece>) {
    let rounded = |name: Piece| name.then(if may_fuse { piece!(".f16x2") } else { piece!(".rn.f16x2") });
    match op {
        Op::Add => (rounded(piece!("add")), None),
        Op::Sub => (rounded(piece!("sub")), None),
        Op::Mul => (rounded(piece!("mul")), None),
        Op::Fma => (piece!("fma.rn.f16x2"), None),
        Op::Neg => (piece!("xor.b32"), Some(piece!("0x80008000"))),
        Op::Abs => (piece!("and.b32"), Some(piece!("0x7fff7fff"))),
        _ => unreachable!("lowering splits {op:?} into lanes"),
    }
}

/// The registers of the join that a `Phi` reads or a `Feed` writes.
fn join(writer: &mut Writer<'_>, inst: &Inst) -> Parts {
    let Some(join) = inst.join() else { unreachable!("it is a phi or a feed") };
    if let Some(&parts) = writer.vector_joins.get(&join) {
        return parts;
    }
    let parts = Parts::fresh(writer, inst.ty);
    writer.vector_joins.insert(join, parts);
    parts
}

#[cold]
pub(super) fn phi(writer: &mut Writer<'_>, value: Value) -> Piece {
    let parts = join(writer, &writer.function[value]);
    if writer.uses[value].outlives_join { parts.copy(writer) } else { parts }.stand_for(writer, value)
}

#[cold]
pub(super) fn feed(writer: &mut Writer<'_>, inst: &Inst) {
    let (from, to) = (parts(writer, inst.operand(0)), join(writer, inst));
    for (&to, &source) in to.registers().iter().zip(from.registers()) {
        writer.write([piece!("mov"), from.class.bits()], to, &[source.into()]);
    }
}
