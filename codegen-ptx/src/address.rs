//! From an index to an address, with as little of the work in a loop as can be.
//!
//! ptxas leaves invariant arithmetic where it finds it, so an index, or the term of one, that is fixed
//! before a loop gets its address where it is defined. That value is an *anchor*.

use twinlane_ir::internal::{Array, ArrayId, Op, Space, Type};
use twinlane_lower::ssa::{Element, Inst, Kernel, Value};

use crate::entry::Entry;
use crate::writer::{Class, Operand, Register};

/// Each anchor holds a register through its loop.
const MOST_ANCHORS: usize = 16;
/// How many of the latest addresses are searched for one to use again. ptxas finds the rest.
const ADDRESSES_TRIED: usize = 8;

struct Address {
    array: ArrayId,
    index: Value,
    register: Register,
    /// How many blocks were open where it was worked out.
    depth: usize,
}

pub(crate) struct Addresses {
    /// Those still to be worked out, the earliest last.
    due_anchors: Vec<(Value, ArrayId)>,
    anchors: Vec<Address>,
    /// Other addresses that the open blocks have worked out.
    recent: Vec<Address>,
}

impl Addresses {
    pub fn new(kernel: &Kernel, arrays: &[Array], accesses_in_loops: &[(Element, Value)]) -> Self {
        let mut due_anchors = Vec::new();
        for &(Element { array, index, .. }, start) in accesses_in_loops {
            let anchor = match terms(kernel, &arrays[array.index()], index) {
                Some([older, _]) if index > start => older,
                _ => index,
            };
            let is_new = due_anchors.len() < MOST_ANCHORS && !due_anchors.contains(&(anchor, array));
            if anchor < start && kernel.constant(anchor).is_none() && is_new {
                due_anchors.push((anchor, array));
            }
        }
        due_anchors.sort_unstable_by(|a, b| b.cmp(a));
        Self { due_anchors, anchors: Vec::new(), recent: Vec::with_capacity(16) }
    }

    pub fn leave_block(&mut self, depth: usize) {
        while self.recent.pop_if(|address| address.depth == depth).is_some() {}
    }

    fn find(&self, array: ArrayId, index: Value) -> Option<Register> {
        let mut known = self.recent.iter().rev().take(ADDRESSES_TRIED).chain(&self.anchors);
        known.find(|known| (known.array, known.index) == (array, index)).map(|known| known.register)
    }
}

/// The terms of an index, the older first, if an address can take them one at a time. A shared
/// address can: it wraps as the index does.
fn terms(kernel: &Kernel, array: &Array, index: Value) -> Option<[Value; 2]> {
    let Inst::Apply { op: Op::Add, ty: Type::U32, operands: [a, b, _] } = kernel[index].inst else {
        return None;
    };
    // A phi's register may have moved on by the time of the access.
    let lasts = !matches!(kernel[a.max(b)].inst, Inst::Phi(_));
    (array.space == Space::Shared && lasts).then_some([a.min(b), a.max(b)])
}

impl Entry<'_> {
    /// Works out the address of each anchor before `next`.
    #[inline]
    pub(crate) fn drop_anchors(&mut self, next: Value) {
        while let Some((index, array)) = self.addresses.due_anchors.pop_if(|(anchor, _)| *anchor < next) {
            let base = self.base(array);
            let register = self.advance(array, base, self.operand(index));
            self.addresses.anchors.push(Address { array, index, register, depth: self.open.len() });
        }
    }

    pub(crate) fn element_address(
        &mut self,
        Element { array: id, index, offset, .. }: Element,
    ) -> Operand<'static> {
        let array = &self.module.arrays[id.index()];
        let offset = u32::from(offset) * array.element.size_bytes() as u32;
        if let Some(register) = self.addresses.find(id, index) {
            return Operand::Address(register, offset);
        }
        let partial = terms(self.kernel, array, index)
            .and_then(|[older, rest]| Some((self.addresses.find(id, older)?, rest)));
        let (register, bytes) = match partial {
            Some((start, rest)) => (self.advance(id, start, self.operand(rest)), 0),
            None => self.address(id, self.operand(index)),
        };
        self.addresses.recent.extend((bytes == 0).then_some(Address {
            array: id,
            index,
            register,
            depth: self.open.len(),
        }));
        Operand::Address(register, bytes + offset)
    }

    /// A register, and a number of bytes after it.
    pub(crate) fn address(&mut self, id: ArrayId, index: Operand<'_>) -> (Register, u32) {
        let (array, base) = (&self.module.arrays[id.index()], self.base(id));
        let size = array.element.size_bytes() as u64;
        match index {
            // An immediate has 31 bits, and an element's own offset is still to come.
            Operand::Immediate(_, index)
                if index * size < 1 << 30 && array.count.is_none_or(|count| index < count.into()) =>
            {
                (base, (index * size) as u32)
            }
            _ => (self.advance(id, base, index), 0),
        }
    }

    /// The address that is `count` elements past `start`.
    fn advance(&mut self, id: ArrayId, start: Register, count: Operand<'_>) -> Register {
        let array = &self.module.arrays[id.index()];
        let size = Operand::u32(array.element.size_bytes() as u32);
        if array.space == Space::Shared {
            return self.define(Class::Word, &["mad.lo.u32"], &[count, size, start.into()]);
        }
        // The wide product keeps a byte offset past 4 GiB whole. ptxas makes one instruction of
        // these two, but four of a `mad.wide`.
        let offset = self.define(Class::Double, &["mul.wide.u32"], &[count, size]);
        self.define(Class::Double, &["add.s64"], &[start.into(), offset.into()])
    }
}
