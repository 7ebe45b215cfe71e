//! What the printer needs to know ahead of its walk.

use twinlane_ir::internal::Type;
use twinlane_lower::ssa::{Element, Inst, Item, Kernel, Value};

/// Whether instructions on this type take no immediates.
#[inline]
pub(crate) fn needs_register(ty: Type) -> bool {
    matches!(ty, Type::BOOL | Type::F16)
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Use {
    pub is_used: bool,
    /// For a `Phi`: whether its join may be fed before some use, so that it needs a register of its own.
    pub outlives_join: bool,
}

pub(crate) struct Uses {
    /// By value. Only atomics, phis, and constants that need a register may be looked up.
    pub values: Vec<Use>,
    /// Each with the innermost loop around it.
    pub accesses_in_loops: Vec<(Element, Value)>,
}

impl Uses {
    pub fn of(kernel: &Kernel) -> Self {
        let length = kernel.items.len();
        let matters = |item: &Item| match item.inst {
            Inst::Constant(_) => needs_register(item.ty),
            ref inst => matches!(inst, Inst::Atomic(..) | Inst::Phi(_)) || inst.is_loop(),
        };
        let first = kernel.items.iter().position(matters).unwrap_or(length);
        let flags = if first < length { length } else { 0 };
        let mut uses = Self {
            values: vec![Use::default(); flags],
            accesses_in_loops: Vec::with_capacity(flags.min(16)),
        };
        let mut last_feeds = vec![Value(0); kernel.joins.len()];
        // The innermost loop outside each open block.
        let (mut open, mut innermost) = (Vec::new(), None);
        for (value, item) in (first as u32..).map(Value).zip(&kernel.items[first..]) {
            if item.inst.opens_block() {
                open.push(innermost);
                innermost = if item.inst.is_loop() { Some(value) } else { innermost };
            }
            item.inst.for_each_operand(|operand| {
                uses.values[operand.index()].is_used = true;
                if let Inst::Phi(join) = kernel[operand].inst {
                    uses.values[operand.index()].outlives_join |=
                        last_feeds[join as usize] > operand || innermost > Some(operand);
                }
            });
            if let Some(start) = innermost {
                uses.accesses_in_loops.extend(item.inst.element().map(|element| (element, start)));
            }
            match item.inst {
                Inst::Feed { join, .. } => last_feeds[join as usize] = value,
                Inst::End => innermost = open.pop().flatten(),
                _ => {}
            }
        }
        uses
    }
}
