//! The lowered form: typed, structured SSA in one flat list for each kernel.
//!
//! An instruction's position is the value that it defines. Blocks are opened by `If`, `For` and
//! `Loop` and closed by `End`, and a value is used only later in the block that defines it.
//! Values meet at *joins*: each path `Feed`s the join, and a `Phi` takes what was fed last.
//! So no jump carries operands, and a join is just a `var` in WGSL and a register in PTX.
//!
//! Nothing is implicit. An index is in bounds wherever its guard holds, a divisor is not zero, a
//! shift count is under the width, and every operation is one that the target has.

use twinlane_ir::internal::{Array, ArrayId, AtomicOp, Builtin, Op, Scalar, VariableId, Verified};

use crate::plan::{ArgumentSource, Plan};

/// A program, lowered for one target.
#[derive(Debug)]
pub struct Module<'a> {
    /// The program, for its names and labels.
    pub program: &'a Verified,
    /// The program's arrays, then the status buffer if there is one. Elements are as they are kept
    /// in memory: `u32` for `bool`, and `u16` for `bf16`.
    pub arrays: Vec<Array>,
    /// One for each of the plan's entry points.
    pub kernels: Vec<Kernel>,
    /// How to launch them. The code generator names the entry points.
    pub plan: Plan,
}

/// An instruction, and so the value that it defines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub u32);

impl Value {
    /// The position in [`Kernel::items`].
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The code of one launch.
#[derive(Clone, Debug, Default)]
pub struct Kernel {
    /// The instructions, in order.
    pub items: Vec<Item>,
    /// The variable that each join comes from.
    pub joins: Vec<VariableId>,
}

/// An instruction, with what is known of its value.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    /// What it does.
    pub inst: Inst,
    /// The type of its value, if it has one.
    pub ty: Scalar,
    /// The user's name for the value, as a position in the program's names.
    pub name: Option<u32>,
}

/// An element of an array, which is touched only if `guard` is absent or true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub struct Element {
    pub array: ArrayId,
    pub index: Value,
    pub guard: Option<Value>,
    /// How many elements past `index` it is; the sum does not wrap. Only passes that a target asks for set it.
    pub offset: u16,
    /// Whether `index` is a multiple of four, in a buffer that [`Inst::IsAligned`] holds for.
    pub is_aligned: bool,
}

impl Element {
    pub(crate) fn new(array: ArrayId, index: Value, guard: Option<Value>) -> Self {
        Self { array, index, guard, offset: 0, is_aligned: false }
    }
}

/// One instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Inst {
    Constant(u64),
    /// As the device gives it, so of the folded grid if the grid is folded.
    Builtin(Builtin),
    Argument(ArgumentSource),
    /// Whether a buffer's address is a multiple of 16.
    IsAligned(ArrayId),
    /// `ty` is the operation's `T`. Operands past its arity are `Value(0)`.
    Apply {
        op: Op,
        ty: Scalar,
        operands: [Value; 3],
    },
    /// A join is a position in [`Kernel::joins`].
    Phi(u32),
    /// A join's first `Feed` comes before all its other uses, in a block around them.
    Feed {
        join: u32,
        value: Value,
    },

    /// Zero if the guard is false.
    Load(Element),
    /// A load between two barriers. It has no guard.
    UniformLoad(Element),
    Store(Element, Value),
    /// Zero if the guard is false. The second operand is `Value(0)` but for `Cas`.
    Atomic(AtomicOp, Element, [Value; 2]),
    /// Declares a private array, and zeroes it.
    Clear(ArrayId),
    Barrier,

    If(Value),
    Else,
    /// Its value is the counter `i`, which goes on to `min(i, ceiling) + step` while under `end`.
    /// With no ceiling, `i + step` can't overflow.
    For {
        start: Value,
        end: Value,
        step: Value,
        ceiling: Option<Value>,
        /// It does what another version of the code leaves over, and is not worth unrolling.
        is_minor: bool,
    },
    Loop,
    /// Leaves the `Loop` directly around it if the value is false.
    While(Value),
    End,
    Break,
    Continue,
    Return,

    /// The region at this position in the program starts here.
    Label(u32),
}

impl Inst {
    /// Calls `visit` on each operand.
    #[inline]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        if let Some(element) = self.element_mut() {
            visit(&mut element.index);
            element.guard.iter_mut().for_each(&mut visit);
        }
        match self {
            Self::Apply { op, operands, .. } => operands[..op.arity()].iter_mut().for_each(visit),
            Self::Atomic(op, _, operands) => operands[..op.arity()].iter_mut().for_each(visit),
            Self::For { start, end, step, ceiling, .. } => {
                [start, end, step].into_iter().chain(ceiling).for_each(visit)
            }
            Self::Feed { value, .. } | Self::Store(_, value) | Self::If(value) | Self::While(value) => {
                visit(value)
            }
            _ => {}
        }
    }

    /// Calls `visit` on each operand.
    #[inline]
    pub fn for_each_operand(mut self, mut visit: impl FnMut(Value)) {
        self.for_each_operand_mut(|operand| visit(*operand));
    }

    /// The element that this reads or writes.
    #[inline]
    pub fn element(mut self) -> Option<Element> {
        self.element_mut().copied()
    }

    #[inline]
    pub(crate) fn element_mut(&mut self) -> Option<&mut Element> {
        match self {
            Self::Load(element)
            | Self::UniformLoad(element)
            | Self::Store(element, _)
            | Self::Atomic(_, element, _) => Some(element),
            _ => None,
        }
    }

    /// Whether other invocations must reach this at the same time.
    #[inline]
    pub fn is_meeting(self) -> bool {
        matches!(self, Self::Barrier | Self::UniformLoad(_))
            || matches!(self, Self::Apply { op, .. } if op.is_subgroup())
    }

    /// Whether an `End` closes this.
    #[inline]
    pub fn opens_block(self) -> bool {
        matches!(self, Self::If(_) | Self::For { .. } | Self::Loop)
    }

    /// Whether this opens a loop.
    #[inline]
    pub fn is_loop(self) -> bool {
        matches!(self, Self::For { .. } | Self::Loop)
    }

    /// Whether control never goes on to the next instruction.
    #[inline]
    pub fn is_jump(self) -> bool {
        matches!(self, Self::Break | Self::Continue | Self::Return)
    }

    /// Whether this gives a value and does nothing else.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Inst::*;
        matches!(
            self,
            Constant(_) | Builtin(_) | Argument(_) | IsAligned(_) | Apply { .. } | Phi(_) | Load(_)
        )
    }
}

impl std::ops::Index<Value> for Kernel {
    type Output = Item;

    #[inline]
    fn index(&self, value: Value) -> &Item {
        &self.items[value.index()]
    }
}

impl Kernel {
    /// Each instruction with its value.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Item)> {
        self.items.iter().enumerate().map(|(index, item)| (Value(index as u32), item))
    }

    #[inline]
    pub(crate) fn push(&mut self, item: Item) -> Value {
        self.items.push(item);
        Value(self.items.len() as u32 - 1)
    }

    /// The bits of a value that is a constant.
    #[inline]
    pub fn constant(&self, value: Value) -> Option<u64> {
        if let Inst::Constant(bits) = self[value].inst { Some(bits) } else { None }
    }

    /// For each instruction that opens a block, and each `Else`, the block's `End`.
    pub fn block_ends(&self) -> Vec<Value> {
        let mut ends = vec![Value(0); self.items.len()];
        let mut open = Vec::new();
        for (value, item) in self.iter().rev() {
            match item.inst {
                Inst::End => open.push(value),
                Inst::Else => ends[value.index()] = open[open.len() - 1],
                inst if inst.opens_block() => ends[value.index()] = open.pop().unwrap_or_default(),
                _ => {}
            }
        }
        ends
    }

    /// How often each value is an operand.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.items.len()];
        self.items.iter().for_each(|item| item.inst.for_each_operand(|operand| counts[operand.index()] += 1));
        counts
    }

    /// Which of `count` arrays the kernel names.
    pub fn used_arrays(&self, count: usize) -> Vec<bool> {
        let mut used = vec![false; count];
        for item in &self.items {
            match (item.inst, item.inst.element()) {
                (Inst::Clear(array), _) | (_, Some(Element { array, .. })) => used[array as usize] = true,
                _ => {}
            }
        }
        used
    }

    /// Drops the instructions that are not kept. Nothing that is kept may use them.
    pub(crate) fn retain(&mut self, kept: &[bool]) {
        let mut moved = vec![Value(0); self.items.len()];
        let mut next = 0;
        for index in (0..self.items.len()).filter(|&index| kept[index]) {
            let mut item = self.items[index];
            item.inst.for_each_operand_mut(|operand| *operand = moved[operand.index()]);
            moved[index] = Value(next as u32);
            self.items[next] = item;
            next += 1;
        }
        self.items.truncate(next);
    }
}
