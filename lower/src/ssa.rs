//! The lowered form: typed, structured SSA in one flat list for each kernel.
//!
//! An instruction's position is the value that it defines. Blocks are opened by `If`, `For` and
//! `Loop` and closed by `End`, and a value is used only later in the block that defines it.
//! Values meet at *joins*: each path `Feed`s the join, and a `Phi` takes what was fed last.
//! So no jump carries operands, and a join is just a `var` in WGSL and a register in PTX.
//!
//! Nothing is implicit. An index is in bounds wherever its guard holds, a divisor is not zero, a
//! shift count is under the width, and every operation is one that the target has.

use std::borrow::Cow;

use twinlane_ir::internal::{
    Array, ArrayId, AtomicOp, Builtin, Op, Position, RegionId, StepId, Type, VariableId, Verified,
};

use crate::evidence::KeptCheck;
use crate::pass::PassSet;
use crate::plan::{ArgumentSource, Plan};

/// A program, lowered for one target.
#[derive(Debug)]
pub struct Module<'a> {
    /// The program, for its names and labels.
    pub program: &'a Verified,
    /// The program's arrays, then the status buffer if there is one. Elements are as they are kept
    /// in memory: `u32` for `bool`, and `u16` for `bf16`.
    pub arrays: Cow<'a, [Array]>,
    /// One for each of the plan's entry points.
    pub kernels: Vec<Kernel>,
    /// How to launch them. The code generator names the entry points.
    pub plan: Plan,
    /// Those that ran.
    pub passes: PassSet,
    /// In order. They are kept only if the program has its positions.
    pub kept_checks: Vec<KeptCheck>,
}

impl Module<'_> {
    /// Where an instruction was written, if the program has its positions and that is known.
    pub fn position(&self, item: &Item) -> Option<Position> {
        *self.program.positions.as_ref()?.steps.get(item.step.index())?
    }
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
    pub ty: Type,
    /// The user's name for the value, as a position in the program's names.
    pub name: Option<u32>,
    /// The step that it was made for; [`NO_STEP`] for what lowering adds to the kernel as a whole.
    pub step: StepId,
}

/// Past every step. An `Option` would make each instruction larger.
pub const NO_STEP: StepId = StepId::from_raw_unchecked(u32::MAX);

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
#[repr(u8)] // A tag of its own is quicker to match on than one hidden in a field.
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
        ty: Type,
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
    Label(RegionId),
}

/// Both walks over operands, which differ only in how they borrow. Every pass spends its time in them.
macro_rules! visit_operands {
    ($inst:expr, $visit:expr) => {{
        let (element, operands, count) = match $inst {
            Inst::Apply { op, operands: [a, b, c], .. } => {
                let arity = op.arity();
                $visit(a);
                if arity > 1 {
                    $visit(b);
                }
                if arity > 2 {
                    $visit(c);
                }
                return;
            }
            Inst::For { start, end, step, ceiling, .. } => {
                return [start, end, step].into_iter().chain(ceiling).for_each($visit);
            }
            Inst::Feed { value, .. } | Inst::If(value) | Inst::While(value) => return $visit(value),
            Inst::Load(element) | Inst::UniformLoad(element) => (element, [None, None], 0),
            Inst::Store(element, value) => (element, [Some(value), None], 1),
            Inst::Atomic(op, element, [a, b]) => (element, [Some(a), Some(b)], op.arity()),
            _ => return,
        };
        let Element { index, guard, .. } = element;
        $visit(index);
        if let Some(guard) = guard {
            $visit(guard);
        }
        let [first, second] = operands;
        if let Some(first) = first {
            $visit(first);
        }
        if let (Some(second), 2) = (second, count) {
            $visit(second);
        }
    }};
}

impl Inst {
    /// Calls `visit` on each operand.
    #[inline(always)]
    pub fn for_each_operand_mut(&mut self, mut visit: impl FnMut(&mut Value)) {
        visit_operands!(self, visit);
    }

    /// Calls `visit` on each operand.
    #[inline(always)]
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |operand: &Value| visit(*operand);
        visit_operands!(self, visit);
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
    pub(crate) fn with_capacity(instructions: usize) -> Self {
        Self { items: Vec::with_capacity(instructions), joins: Vec::new() }
    }

    /// Each instruction with its value.
    #[inline]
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

    /// Which of `count` arrays the kernel names.
    pub fn used_arrays(&self, count: usize) -> Vec<bool> {
        let mut used = vec![false; count];
        for item in &self.items {
            match (item.inst, item.inst.element()) {
                (Inst::Clear(array), _) | (_, Some(Element { array, .. })) => used[array.index()] = true,
                _ => {}
            }
        }
        used
    }

    /// Drops the instructions that are not kept. Nothing that is kept may use them.
    pub(crate) fn retain(&mut self, kept: &[bool]) {
        let Some(first_gap) = kept.iter().position(|is_kept| !is_kept) else { return };
        let mut moved = Vec::with_capacity(kept.len());
        moved.extend((0..first_gap as u32).map(Value));
        let mut next = first_gap;
        for (index, &is_kept) in kept.iter().enumerate().skip(first_gap) {
            moved.push(Value(next as u32));
            if is_kept {
                self.items[next] = self.items[index];
                self.items[next].inst.for_each_operand_mut(|operand| *operand = moved[operand.index()]);
                next += 1;
            }
        }
        self.items.truncate(next);
    }
}
