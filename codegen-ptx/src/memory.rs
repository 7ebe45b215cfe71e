//! Loads, stores, atomics and barriers.

use std::mem::discriminant;

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, ArrayId, AtomicOp, Space, Type};
use twinlane_lower::COARSENING;
use twinlane_lower::ssa::{Element, Inst, Item, Value};

use crate::entry::Entry;
use crate::writer::{Class, Guard, Operand, Register, typed};

/// Longer private arrays are zeroed by a loop. Shorter ones may then live in registers.
const UNROLLED_CLEAR: u32 = 32;

fn state_space(array: &Array) -> &'static str {
    match array.space {
        Space::ReadBuffer | Space::WriteBuffer => ".global",
        Space::Shared => ".shared",
        Space::Private => ".local",
    }
}

/// Plain accesses to an array that has atomics are relaxed atomics too.
fn ordering(array: &Array) -> &'static str {
    match array.space {
        _ if !array.is_atomic => "",
        Space::Shared => ".relaxed.cta",
        _ => ".relaxed.gpu",
    }
}

fn cache(array: &Array) -> &'static str {
    if array.space == Space::ReadBuffer { ".nc" } else { "" }
}

fn element_type(array: &Array) -> &'static str {
    match array.element {
        DataType::U8 => ".u8",
        DataType::I8 => ".s8",
        DataType::U16 => ".u16",
        DataType::I16 => ".s16",
        DataType::F16 => ".b16",
        element => typed(element.value_type()),
    }
}

impl<'a> Entry<'a> {
    /// Gives the register with what was read, if anything was.
    pub(crate) fn memory(&mut self, value: Value) -> Option<Register> {
        match self.kernel[value].inst {
            Inst::IsAligned(array) => {
                let base = self.base(array).into();
                let low_bits = self.define(Class::Double, &["and.b64"], &[base, Operand::u32(15)]);
                return Some(self.define(
                    Class::Predicate,
                    &["setp.eq.u64"],
                    &[low_bits.into(), Operand::u32(0)],
                ));
            }
            Inst::Load(element) => return Some(self.load(element)),
            Inst::UniformLoad(element) => {
                self.barrier();
                let loaded = self.load(element);
                self.barrier();
                return Some(loaded);
            }
            Inst::Atomic(op, element, operands) => {
                return self.atomic(op, element, operands, self.uses.values[value.index()].is_used);
            }
            Inst::Store(element, stored) => {
                let (array, guard, address) = self.locate(element);
                let opcode = ["st", ordering(array), state_space(array), element_type(array)];
                self.body.line(guard, &opcode, &[address, self.operand(stored)]);
            }
            Inst::Clear(array) => self.clear(array),
            _ => self.barrier(),
        }
        None
    }

    fn barrier(&mut self) {
        self.body.line(None, &["bar.sync 0"], &[]);
    }

    /// Whether four accesses that can be one start at `first`.
    #[inline]
    pub(crate) fn is_vector(&self, first: Value) -> bool {
        let lead = &self.kernel[first].inst;
        let (Inst::Load(element @ Element { is_aligned: true, .. })
        | Inst::Store(element @ Element { is_aligned: true, .. }, _)) = *lead
        else {
            return false;
        };
        let is_part = |(offset, item): (u16, &Item)| {
            discriminant(&item.inst) == discriminant(lead)
                && item.inst.element() == Some(Element { offset, ..element })
        };
        let parts = self.kernel.items[first.index()..].get(..COARSENING as usize);
        parts.is_some_and(|parts| (0..).zip(parts).all(is_part))
    }

    pub(crate) fn vector(&mut self, first: Value) {
        let lead = self.kernel[first].inst;
        let Some((array, guard, address)) = lead.element().map(|element| self.locate(element)) else {
            return;
        };
        let class = Class::of(array.element.value_type());
        let registers: [Register; COARSENING as usize] = std::array::from_fn(|part| {
            let position = first.index() + part;
            match self.kernel.items[position].inst {
                Inst::Store(_, stored) => self.values[stored.index()]
                    .unwrap_or_else(|| self.define(class, &["mov", class.bits()], &[self.operand(stored)])),
                _ => *self.values[position].insert(self.registers.fresh(class)),
            }
        });
        let vector = Operand::Vector(&registers);
        match lead {
            Inst::Store(..) => {
                self.body.line(guard, &["st.global.v4", element_type(array)], &[address, vector])
            }
            _ => self.body.line(
                guard,
                &["ld.global", cache(array), ".v4", element_type(array)],
                &[vector, address],
            ),
        }
    }

    fn locate(&mut self, element: Element) -> (&'a Array, Option<Guard>, Operand<'static>) {
        let guard = element.guard.map(|guard| Guard(self.predicate_of(guard), true));
        (&self.module.arrays[element.array.index()], guard, self.element_address(element))
    }

    /// A register for what `element` gives, which is zero if its guard fails.
    fn destination(&mut self, element: Element, ty: Type) -> Register {
        let class = Class::of(ty);
        match element.guard {
            Some(_) => self.define(class, &["mov", class.bits()], &[Operand::u32(0)]),
            None => self.registers.fresh(class),
        }
    }

    fn load(&mut self, element: Element) -> Register {
        let (array, guard, address) = self.locate(element);
        let result = self.destination(element, array.element.value_type());
        let opcode = ["ld", ordering(array), state_space(array), cache(array), element_type(array)];
        self.body.line(guard, &opcode, &[result.into(), address]);
        result
    }

    fn atomic(
        &mut self,
        op: AtomicOp,
        element: Element,
        operands: [Value; 2],
        is_used: bool,
    ) -> Option<Register> {
        let (array, guard, address) = self.locate(element);
        let ty = array.element.value_type();
        let [mut first, second] = operands.map(|operand| self.operand(operand));
        let (name, suffix) = match op {
            AtomicOp::Add => (".add", typed(ty)),
            AtomicOp::Sub => {
                first = self.define(Class::Word, &["sub", typed(ty)], &[Operand::u32(0), first]).into();
                (".add", typed(ty))
            }
            AtomicOp::Min => (".min", typed(ty)),
            AtomicOp::Max => (".max", typed(ty)),
            AtomicOp::And => (".and", ".b32"),
            AtomicOp::Or => (".or", ".b32"),
            AtomicOp::Xor => (".xor", ".b32"),
            AtomicOp::Exchange => (".exch", ".b32"),
            AtomicOp::Cas => (".cas", ".b32"),
        };
        if !is_used && !matches!(op, AtomicOp::Exchange | AtomicOp::Cas) {
            self.body.line(guard, &["red", state_space(array), name, suffix], &[address, first]);
            return None;
        }
        let old = self.destination(element, ty);
        let operands = [old.into(), address, first, second];
        self.body.line(guard, &["atom", state_space(array), name, suffix], &operands[..2 + op.arity()]);
        Some(old)
    }

    fn clear(&mut self, id: ArrayId) {
        let array = &self.module.arrays[id.index()];
        let (count, bits) = (array.count.unwrap_or(0), Class::of(array.element.value_type()).bits());
        let zero = |entry: &mut Self, index| {
            let (register, bytes) = entry.address(id, index);
            entry.body.line(None, &["st.local", bits], &[Operand::Address(register, bytes), Operand::u32(0)]);
        };
        if count <= UNROLLED_CLEAR {
            return (0..count).for_each(|index| zero(self, Operand::u32(index)));
        }
        let (index, head) =
            (self.define(Class::Word, &["mov.u32"], &[Operand::u32(0)]).into(), self.new_label());
        self.body.label(head);
        zero(self, index);
        self.body.line(None, &["add.u32"], &[index, index, Operand::u32(1)]);
        let repeats = self.define(Class::Predicate, &["setp.lt.u32"], &[index, Operand::u32(count)]);
        self.jump(Some(Guard(repeats, true)), head);
    }
}
