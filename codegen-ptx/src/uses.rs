//! What the printer needs to know ahead of its walk.

use twinlane_ir::internal::Scalar;
use twinlane_lower::ssa::{Element, Inst, Item, Kernel, Value};

/// Whether instructions on this type take no immediates.
#[inline]
pub(crate) fn needs_register(ty: Scalar) -> bool {
    matches!(ty, Scalar::Bool | Scalar::F16)
}

pub(crate) struct Uses {
    /// Only atomics, and constants that need a register, are asked about.
    pub is_used: Vec<bool>,
    /// For a `Phi`: whether its join may be fed before some use, so that it needs a register of its own.
    pub outlives_join: Vec<bool>,
    /// Each with the innermost loop around it.
    pub accesses_in_loops: Vec<(Element, Value)>,
}

impl Uses {
    pub fn of(kernel: &Kernel) -> Self {
        let length = kernel.items.len();
        let mut uses = Self {
            is_used: vec![false; length],
            outlives_join: vec![false; length],
            accesses_in_loops: Vec::new(),
        };
        let matters = |item: &Item| match item.inst {
            Inst::Constant(_) => needs_register(item.ty),
            ref inst => matches!(inst, Inst::Atomic(..) | Inst::Phi(_)) || inst.is_loop(),
        };
        let first = kernel.items.iter().position(matters).unwrap_or(length);
        let mut last_feeds = vec![Value(0); kernel.joins.len()];
        // The innermost loop outside each open block.
        let (mut open, mut innermost) = (Vec::new(), None);
        for (value, item) in (first as u32..).map(Value).zip(&kernel.items[first..]) {
            if item.inst.opens_block() {
                open.push(innermost);
                innermost = if item.inst.is_loop() { Some(value) } else { innermost };
            }
            if !matches!(item.inst, Inst::Constant(_)) {
                item.inst.for_each_operand(|operand| {
                    uses.is_used[operand.index()] = true;
                    if let Inst::Phi(join) = kernel[operand].inst {
                        uses.outlives_join[operand.index()] |=
                            last_feeds[join as usize] > operand || innermost > Some(operand);
                    }
                });
            }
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
