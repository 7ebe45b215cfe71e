//! Loads, stores, atomics and barriers.

use twinlane_ir::DataType;
use twinlane_ir::internal::{Array, AtomicOp, Scalar, Space};
use twinlane_lower::ssa::{Element, Inst, Value};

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

fn element_type(array: &Array) -> &'static str {
    match array.element {
        DataType::U8 => ".u8",
        DataType::I8 => ".s8",
        DataType::U16 => ".u16",
        DataType::I16 => ".s16",
        DataType::F16 => ".b16",
        element => typed(element.scalar()),
    }
}

impl<'a> Entry<'a> {
    /// Gives the register with what was read, if anything was.
    pub(crate) fn memory(&mut self, value: Value) -> Option<Register> {
        match self.kernel[value].inst {
            Inst::Load(element) => return Some(self.load(element)),
            Inst::UniformLoad(element) => {
                self.barrier();
                let loaded = self.load(element);
                self.barrier();
                return Some(loaded);
            }
            Inst::Atomic(op, element, operands) => {
                return self.atomic(op, element, operands, self.use_counts[value.index()] > 0);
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

    fn locate(&mut self, element: Element) -> (&'a Array, Option<Guard>, Operand<'static>) {
        let own = element.guard.map(|guard| self.predicate_of(guard));
        let guard = match (self.predicate, own) {
            (Some(Guard(branch, when)), Some(own)) => {
                let branch = if when {
                    branch
                } else {
                    self.define(Class::Predicate, &["not.pred"], &[branch.into()])
                };
                Some(Guard(self.define(Class::Predicate, &["and.pred"], &[branch.into(), own.into()]), true))
            }
            (branch, own) => branch.or(own.map(|own| Guard(own, true))),
        };
        (
            &self.module.arrays[element.array as usize],
            guard,
            self.address(element.array, self.operand(element.index)),
        )
    }

    fn address(&mut self, id: u32, index: Operand<'_>) -> Operand<'static> {
        let (array, base) = (&self.module.arrays[id as usize], self.base(id));
        let size = array.element.size_bytes() as u32;
        if let Operand::Immediate(_, index) = index
            && let Ok(offset) = i32::try_from(index * u64::from(size))
            && array.count.is_none_or(|count| index < count.into())
        {
            return Operand::Address(base, offset as u32);
        }
        if array.space == Space::Shared {
            return Operand::Address(
                self.define(Class::Word, &["mad.lo.u32"], &[index, Operand::u32(size), base.into()]),
                0,
            );
        }
        // The wide product keeps a byte offset past 4 GiB whole. ptxas makes one instruction of
        // these two, but four of a `mad.wide`.
        let offset = self.define(Class::Double, &["mul.wide.u32"], &[index, Operand::u32(size)]);
        Operand::Address(self.define(Class::Double, &["add.s64"], &[base.into(), offset.into()]), 0)
    }

    /// A register for what `element` gives, which is zero if its guard fails.
    fn destination(&mut self, element: Element, ty: Scalar) -> Register {
        let class = Class::of(ty);
        match element.guard {
            Some(_) => self.define(class, &["mov", class.bits()], &[Operand::u32(0)]),
            None => self.registers.fresh(class),
        }
    }

    fn load(&mut self, element: Element) -> Register {
        let (array, guard, address) = self.locate(element);
        let result = self.destination(element, array.element.scalar());
        let cache = if array.space == Space::ReadBuffer { ".nc" } else { "" };
        let opcode = ["ld", ordering(array), state_space(array), cache, element_type(array)];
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
        let ty = array.element.scalar();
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

    fn clear(&mut self, id: u32) {
        let array = &self.module.arrays[id as usize];
        let (count, bits) = (array.count.unwrap_or(0), Class::of(array.element.scalar()).bits());
        let zero = |entry: &mut Self, index| {
            let address = entry.address(id, index);
            entry.body.line(None, &["st.local", bits], &[address, Operand::u32(0)]);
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
