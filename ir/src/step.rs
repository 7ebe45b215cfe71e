//! The steps of a verified program, and the one table of what each does.
//!
//! The verifier's analyses and the default grid ask [`Step::traits`] and its kin, so a new step that gives
//! no value and opens no block needs only its row in [`Step::row`].

use std::ops::BitOr;

use crate::index::{ArrayId, RegionId, StepId, VariableId};
use crate::literal::Constant;
use crate::op::{AtomicOp, Builtin, Op};
use crate::types::Type;

/// One evaluation or statement. Those that open a block are closed by an `End`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Step {
    Constant(Constant),
    Builtin(Builtin),
    Param(u32),
    Len(ArrayId),
    Read(VariableId),
    /// `ty` is the operation's `T`. `&&` and `||` come as `&` and `|`, after a `Lazy` block.
    Apply {
        op: Op,
        ty: Type,
        operands: [StepId; 3],
    },
    Load {
        array: ArrayId,
        index: StepId,
    },
    UniformLoad {
        array: ArrayId,
        index: StepId,
    },
    /// The second operand is read by `Cas` alone.
    Atomic {
        op: AtomicOp,
        array: ArrayId,
        index: StepId,
        operands: [StepId; 2],
    },

    /// The first write to a variable is its declaration.
    Write {
        variable: VariableId,
        value: StepId,
    },
    Store {
        array: ArrayId,
        index: StepId,
        value: StepId,
    },
    /// A private array's declaration.
    Clear(ArrayId),
    Barrier,
    Assert {
        condition: StepId,
        assertion: u32,
    },

    /// Opens a block of evaluations that run only if `condition` is `when`. Its value is used
    /// after it, but only where that can't matter if the block was skipped.
    Lazy {
        condition: StepId,
        when: bool,
    },
    If {
        condition: StepId,
    },
    Else,
    /// Its value is the loop variable.
    For {
        ty: Type,
        start: StepId,
        end: StepId,
        step: StepId,
    },
    /// Opens a `while`: the evaluations of its condition follow, then `While`, then its body.
    Loop,
    While {
        condition: StepId,
    },
    End,
    Break,
    Continue,
    Return,

    /// Regions nest with blocks, but one may hold a grid-wide point and so span phases.
    EnterRegion(RegionId),
    LeaveRegion,
}

/// A set of the things that a step may do, besides working a value out from its operands.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits(u16);

impl Traits {
    pub const NONE: Self = Self(0);
    pub const READS_VARIABLE: Self = Self(1);
    pub const WRITES_VARIABLE: Self = Self(1 << 1);
    pub const READS_MEMORY: Self = Self(1 << 2);
    pub const WRITES_MEMORY: Self = Self(1 << 3);
    /// It shows other invocations' writes.
    pub const SYNCHRONISES: Self = Self(1 << 4);
    /// All of the workgroup must reach it together.
    pub const CONVERGES: Self = Self(1 << 5);
    /// Its value differs between invocations, even if its operands don't.
    pub const VARIES: Self = Self(1 << 6);
    /// The host hears of it, so the default grid must cover it.
    pub const REPORTS: Self = Self(1 << 7);
    /// It may leave a loop, a round of one, or the kernel.
    pub const JUMPS: Self = Self(1 << 8);
    /// An `End` closes it.
    pub const OPENS_BLOCK: Self = Self(1 << 9);
    pub const LOOPS: Self = Self(1 << 10);
    /// These bound the steps that may use each other's values: a block, an arm, a region or a `while`'s test.
    pub const STARTS_SCOPE: Self = Self(1 << 11);
    pub const ENDS_SCOPE: Self = Self(1 << 12);

    /// Whether it has any of these.
    #[inline]
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }
}

impl BitOr for Traits {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

struct Row {
    /// What errors call it, if they do.
    name: &'static str,
    /// The first `count` are the values that it reads.
    operands: [StepId; 3],
    count: usize,
    /// The array that it touches an element of. The index is its first operand.
    array: Option<ArrayId>,
    traits: Traits,
}

#[inline(always)]
fn row<const N: usize>(name: &'static str, operands: [StepId; N], traits: Traits) -> Row {
    let operands = std::array::from_fn(|at| operands.get(at).copied().unwrap_or_default());
    Row { name, operands, count: N, array: None, traits }
}

impl Step {
    #[inline(always)]
    fn row(self) -> Row {
        type T = Traits;
        let (block, between) = (T::OPENS_BLOCK | T::STARTS_SCOPE, T::ENDS_SCOPE | T::STARTS_SCOPE);
        let on = |array, row| Row { array: Some(array), ..row };
        match self {
            Self::Builtin(Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::SubgroupLane) => {
                row("", [], T::VARIES)
            }
            Self::Constant(_) | Self::Builtin(_) | Self::Param(_) | Self::Len(_) => row("", [], T::NONE),
            Self::Read(_) => row("", [], T::READS_VARIABLE),
            Self::Apply { op, operands, .. } => {
                let traits = if op.is_subgroup() { T::CONVERGES | T::VARIES } else { T::NONE };
                Row { count: op.arity(), ..row(op.info().name, operands, traits) }
            }
            Self::Load { array, index } => on(array, row("", [index], T::READS_MEMORY | T::VARIES)),
            Self::UniformLoad { array, index } => {
                on(array, row("uniform_load", [index], T::READS_MEMORY | T::SYNCHRONISES | T::CONVERGES))
            }
            Self::Atomic { op, array, index, operands: [a, b] } => {
                let row = row(op.name(), [index, a, b], T::READS_MEMORY | T::WRITES_MEMORY | T::VARIES);
                on(array, Row { count: 1 + op.arity(), ..row })
            }
            Self::Write { value, .. } => row("", [value], T::WRITES_VARIABLE),
            Self::Store { array, index, value } => on(array, row("", [index, value], T::WRITES_MEMORY)),
            Self::Clear(_) => row("", [], T::WRITES_MEMORY),
            Self::Barrier => row("barrier()", [], T::SYNCHRONISES | T::CONVERGES),
            Self::Assert { condition, .. } => row("assert", [condition], T::REPORTS),
            Self::Lazy { condition, .. } | Self::If { condition } => row("", [condition], block),
            Self::Else => row("", [], between),
            Self::For { start, end, step, .. } => row("", [start, end, step], block | T::LOOPS),
            Self::Loop => row("", [], block | T::LOOPS),
            Self::While { condition } => row("", [condition], between | T::JUMPS),
            Self::Break => row("break", [], T::JUMPS),
            Self::Continue => row("continue", [], T::JUMPS),
            Self::Return => row("return", [], T::JUMPS),
            Self::EnterRegion(_) => row("", [], T::STARTS_SCOPE),
            Self::End | Self::LeaveRegion => row("", [], T::ENDS_SCOPE),
        }
    }

    /// The values that this step reads.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = StepId> + use<> {
        let Row { operands, count, .. } = self.row();
        operands.into_iter().take(count)
    }

    /// The array that this step reads or writes, with the index, and whether it writes.
    #[inline]
    pub fn access(&self) -> Option<(ArrayId, StepId, bool)> {
        let Row { array, operands: [index, ..], traits, .. } = self.row();
        Some((array?, index, traits.has(Traits::WRITES_MEMORY)))
    }

    /// Whether an `End` closes this step.
    #[inline]
    pub fn opens_block(&self) -> bool {
        self.traits().has(Traits::OPENS_BLOCK)
    }

    /// What it may do, whatever its array: [`Listing::traits`](crate::verified::Listing::traits) knows more.
    #[inline]
    pub(crate) fn traits(&self) -> Traits {
        self.row().traits
    }

    pub(crate) fn name(&self) -> &'static str {
        self.row().name
    }
}
