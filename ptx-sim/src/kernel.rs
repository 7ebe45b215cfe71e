//! A decoded kernel: what the parser makes and a warp runs.

use std::ops::Range;

use crate::isa::Form;
use crate::layout::Layout;

#[derive(Default)]
pub(crate) struct Kernel {
    /// Those of each frame end with an unguarded `ret`.
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// How many registers a thread needs.
    pub slots: u32,
    /// One for each function that it calls, callees first, and then the entry's own.
    pub frames: Vec<Frame>,
    /// One for each of [`Space::SMALL`](crate::layout::Space::SMALL).
    pub layouts: [Layout; 4],
    /// Whether any instruction is `ld.global.nc`.
    pub reads_non_coherently: bool,
    /// Whether any instruction is of `cp.async`.
    pub copies_asynchronously: bool,
    /// The operand of each branch backwards, and the name of its label.
    pub loop_labels: Vec<(usize, String)>,
}

/// Where the code, the registers and the local memory of a function or an entry are.
pub(crate) struct Frame {
    /// Its first instruction.
    pub start: u32,
    pub first_slot: u32,
    /// The widths of its first slots: those that might be read before they are written.
    pub junk_widths: Vec<u8>,
    /// Its part of a thread's cells of local memory.
    pub local: Range<u64>,
}

#[derive(Clone, Copy)]
pub(crate) struct Instruction {
    pub form: Form,
    pub line: u32,
    /// The start of its operands in [`Kernel::operands`]: the results, the sources, and the guard if any.
    pub first: u32,
    pub results: u8,
    pub sources: u8,
    pub guarded: bool,
}

impl Instruction {
    #[inline]
    pub fn results<'k>(&self, kernel: &'k Kernel) -> &'k [Operand] {
        &kernel.operands[self.first as usize..][..self.results as usize]
    }

    #[inline]
    pub fn sources<'k>(&self, kernel: &'k Kernel) -> &'k [Operand] {
        &kernel.operands[self.first as usize + self.results as usize..][..self.sources as usize]
    }

    #[inline]
    pub fn guard(&self, kernel: &Kernel) -> Option<Operand> {
        let index = self.first as usize + self.results as usize + self.sources as usize;
        if self.guarded { Some(kernel.operands[index]) } else { None }
    }

    /// Where all of its operands lie in [`Kernel::operands`].
    pub fn operand_range(&self) -> Range<usize> {
        let first = self.first as usize;
        first..first + usize::from(self.results + self.sources + u8::from(self.guarded))
    }
}

/// An address is two sources, a base and an offset. A label is an immediate: an instruction's index. So is
/// a callee: the index of its frame.
#[derive(Clone, Copy)]
pub(crate) enum Operand {
    /// Its value is always zero above `bits`.
    Register {
        slot: u32,
        bits: u8,
    },
    /// The negation of a predicate register.
    Not {
        slot: u32,
    },
    Immediate(u64),
    Special(Special),
    /// An address in one of the module's `.global` variables.
    Global {
        index: u32,
        offset: u64,
    },
    /// An address in a variable of another space. Linking makes it an immediate.
    Variable {
        index: u32,
        offset: u64,
    },
    /// A word on its way into or out of a function. Linking makes it a register.
    Passed(u32),
    /// A result that is thrown away.
    Sink,
}

/// A special register. Those with an axis hold it.
#[derive(Clone, Copy)]
pub(crate) enum Special {
    Thread(u8),
    BlockSize(u8),
    Block(u8),
    GridSize(u8),
    Lane,
    /// A mask of the lanes below this one, itself, and those above, as chosen.
    LaneMask {
        below: bool,
        own: bool,
        above: bool,
    },
}

impl Special {
    pub fn named(name: &str) -> Option<Special> {
        let mask = |below, own, above| Special::LaneMask { below, own, above };
        let (name, axis) = name.split_once('.').unwrap_or((name, ""));
        Some(match (name, ["x", "y", "z", ""].iter().position(|known| *known == axis)? as u8) {
            ("%tid", axis @ 0..3) => Special::Thread(axis),
            ("%ntid", axis @ 0..3) => Special::BlockSize(axis),
            ("%ctaid", axis @ 0..3) => Special::Block(axis),
            ("%nctaid", axis @ 0..3) => Special::GridSize(axis),
            ("%laneid", 3) => Special::Lane,
            ("%lanemask_eq", 3) => mask(false, true, false),
            ("%lanemask_lt", 3) => mask(true, false, false),
            ("%lanemask_le", 3) => mask(true, true, false),
            ("%lanemask_gt", 3) => mask(false, false, true),
            ("%lanemask_ge", 3) => mask(false, true, true),
            _ => return None,
        })
    }
}
