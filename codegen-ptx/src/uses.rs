//! What the printer needs to know ahead of its walk.

use twinlane_lower::ssa::{Inst, Kernel, Value};

pub(crate) struct Uses {
    pub is_used: Vec<bool>,
    /// For a `Phi`: whether its join may be fed before some use, so that it needs a register of its own.
    pub outlives_join: Vec<bool>,
    /// The innermost loop around each instruction.
    pub loops: Vec<Option<Value>>,
}

impl Uses {
    pub fn of(kernel: &Kernel) -> Self {
        let length = kernel.items.len();
        let mut uses = Self {
            is_used: vec![false; length],
            outlives_join: vec![false; length],
            loops: Vec::with_capacity(length),
        };
        let mut last_feeds = vec![Value(0); kernel.joins.len()];
        // The innermost loop outside each open block.
        let (mut open, mut innermost) = (Vec::new(), None);
        for (value, item) in kernel.iter() {
            if item.inst.opens_block() {
                open.push(innermost);
                innermost = if item.inst.is_loop() { Some(value) } else { innermost };
            }
            item.inst.for_each_operand(|operand| {
                uses.is_used[operand.index()] = true;
                if let Inst::Phi(join) = kernel[operand].inst {
                    uses.outlives_join[operand.index()] |=
                        last_feeds[join as usize] > operand || innermost > Some(operand);
                }
            });
            uses.loops.push(innermost);
            match item.inst {
                Inst::Feed { join, .. } => last_feeds[join as usize] = value,
                Inst::End => innermost = open.pop().flatten(),
                _ => {}
            }
        }
        uses
    }
}
