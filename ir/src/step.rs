//! The steps of a verified program, and the one table of what each does.
//!
//! The verifier's analyses and the default grid ask [`Step::effects`] and its kin, so a new step that gives
//! no value and opens no block needs only its row in [`Step::row`].

use crate::effects::Effects;
use crate::index::{ArrayId, RegionId, RoutineId, StepId, VariableId};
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
    /// `ty` is the operation's `T`. `&&` and `||` come as `&` and `|`, after a `Lazy` block. With a vector `T`,
    /// it works lane by lane, but for `Bitcast`, which takes the whole bits, low lane first. With a
    /// tile, all operands have its shape, and `op` is that of one element.
    Apply {
        op: Op,
        ty: Type,
        operands: [StepId; 3],
    },
    /// A vector of these lanes. Those past its own are the first again.
    Vector {
        ty: Type,
        parts: [StepId; 4],
    },
    /// One lane of a vector of type `ty`.
    Part {
        ty: Type,
        vector: StepId,
        part: u8,
    },
    /// An index into several dimensions: `outer * columns + inner` if both are in bounds, and else `u32::MAX`.
    Nest {
        outer: StepId,
        inner: StepId,
        rows: u32,
        columns: u32,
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

    /// A tile, of a scalar or of a tile whose sides are each the same or 1.
    Repeat {
        ty: Type,
        value: StepId,
    },
    /// `ty` is the result's type, here and for the other steps of tiles.
    Transpose {
        ty: Type,
        tile: StepId,
    },
    /// Folds each row in half with `Add`, `Min` or `Max`, until it has one column.
    ReduceRows {
        op: Op,
        ty: Type,
        tile: StepId,
    },
    /// A tile with one row or one column, whose elements count from 0.
    Index(Type),
    /// The two factors, and the sum.
    Mma {
        ty: Type,
        operands: [StepId; 3],
    },
    /// Where a tile lies in an array: the index of its first element, the stride, and how many rows and columns
    /// the matrix has from there on. It is the index of the access that follows it, and no value.
    Window([StepId; 4]),
    /// A tile of the array's own elements, packed ones too.
    LoadTile {
        array: ArrayId,
        ty: Type,
        window: StepId,
    },
    StoreTile {
        array: ArrayId,
        window: StepId,
        tile: StepId,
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
    /// One value of a message. Those of a statement stand in a row, just before its own step.
    Show(StepId),
    /// Its position among the `print`s.
    Print(u32),

    /// One argument or result. They stand in a row, just before their `Call` or a routine's `Return`.
    Pass(StepId),
    Call(RoutineId),
    /// The parameter or result at this position. They stand in a row, at a routine's start or just after a `Call`.
    Receive {
        position: u32,
        ty: Type,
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
    /// Ends the invocation, or in a routine, the call.
    Return,

    /// Regions nest with blocks, but one may hold a grid-wide point and so span phases.
    EnterRegion(RegionId),
    LeaveRegion,
}

struct Row {
    /// What errors call it, if they do.
    name: &'static str,
    /// The first `count` are the values that it reads.
    operands: [StepId; 4],
    count: usize,
    /// The array that it touches an element of. The index is its first operand.
    array: Option<ArrayId>,
    effects: Effects,
}

#[inline(always)]
fn row<const N: usize>(name: &'static str, operands: [StepId; N], effects: Effects) -> Row {
    let operands = std::array::from_fn(|at| operands.get(at).copied().unwrap_or_default());
    Row { name, operands, count: N, array: None, effects }
}

impl Step {
    #[inline]
    pub(crate) fn constant(ty: Type, bits: u64) -> Self {
        Self::Constant(Constant { ty, bits })
    }

    #[inline(always)]
    fn row(self) -> Row {
        type E = Effects;
        let on = |array, row| Row { array: Some(array), ..row };
        match self {
            Self::Builtin(
                Builtin::GlobalId(_) | Builtin::LocalId(_) | Builtin::SubgroupLane | Builtin::SubgroupId,
            ) => row("", [], E::VARIES),
            Self::Constant(_) | Self::Builtin(_) | Self::Param(_) | Self::Len(_) => row("", [], E::empty()),
            Self::Read(_) => row("", [], E::READS_JOIN),
            Self::Apply { op, ty, operands } => {
                let varies = op.is_subgroup() || op == Op::WorkgroupExclusiveAdd;
                let effects = op.info().effects | if varies { E::VARIES } else { E::empty() };
                let effects = effects | if ty.is_tile() { E::CONVERGES } else { E::empty() };
                Row { count: op.arity(), ..row(op.info().name, operands, effects) }
            }
            Self::Vector { ty, parts } => Row { count: ty.lanes(), ..row("", parts, E::empty()) },
            Self::Part { vector, .. } => row("", [vector], E::empty()),
            Self::Nest { outer, inner, .. } => row("", [outer, inner], E::empty()),
            Self::Pass(value) => row("", [value], E::empty()),
            Self::Call(_) | Self::Receive { .. } => row("", [], E::empty()),
            Self::Load { array, index } => on(array, row("", [index], E::READS | E::VARIES)),
            Self::UniformLoad { array, index } => {
                on(array, row("uniform_load", [index], E::READS | E::SYNCHRONISES | E::CONVERGES))
            }
            Self::Atomic { op, array, index, operands: [a, b] } => {
                let row = row(op.name(), [index, a, b], E::READS | E::WRITES | E::VARIES);
                on(array, Row { count: 1 + op.arity(), ..row })
            }
            Self::Repeat { value, .. } => row("", [value], E::CONVERGES),
            Self::Transpose { tile, .. } => row("transpose", [tile], E::CONVERGES),
            Self::ReduceRows { op: Op::Min, tile, .. } => row("row_min", [tile], E::CONVERGES),
            Self::ReduceRows { op: Op::Max, tile, .. } => row("row_max", [tile], E::CONVERGES),
            Self::ReduceRows { tile, .. } => row("row_add", [tile], E::CONVERGES),
            Self::Index(_) => row("", [], E::CONVERGES),
            Self::Mma { operands, .. } => row("mma", operands, E::CONVERGES),
            Self::Window(operands) => row("", operands, E::empty()),
            Self::LoadTile { array, window, .. } => {
                on(array, row("load_tile", [window], E::READS | E::SYNCHRONISES | E::CONVERGES))
            }
            Self::StoreTile { array, window, tile } => {
                on(array, row("store_tile", [window, tile], E::WRITES | E::SYNCHRONISES | E::CONVERGES))
            }
            Self::Write { value, .. } => row("", [value], E::WRITES_JOIN),
            Self::Store { array, index, value } => on(array, row("", [index, value], E::WRITES)),
            Self::Clear(_) => row("", [], E::WRITES),
            Self::Barrier => row("barrier()", [], E::SYNCHRONISES | E::CONVERGES),
            Self::Assert { condition, .. } => row("assert", [condition], E::REPORTS),
            Self::Show(value) => row("", [value], E::REPORTS),
            Self::Print(_) => row("print", [], E::REPORTS),
            Self::Lazy { condition, .. } | Self::If { condition } => row("", [condition], E::OPENS),
            Self::Else => row("", [], E::CLOSES | E::OPENS),
            Self::For { start, end, step, .. } => row("", [start, end, step], E::OPENS | E::LOOPS),
            Self::Loop => row("", [], E::OPENS | E::LOOPS),
            Self::While { condition } => row("", [condition], E::CLOSES | E::OPENS | E::LEAVES_LOOP),
            Self::Break => row("break", [], E::JUMPS | E::LEAVES_LOOP),
            Self::Continue => row("continue", [], E::JUMPS | E::LEAVES_LOOP),
            Self::Return => row("return", [], E::JUMPS | E::STOPS),
            Self::EnterRegion(_) => row("", [], E::OPENS | E::MARKS),
            Self::LeaveRegion => row("", [], E::CLOSES | E::MARKS),
            Self::End => row("", [], E::CLOSES),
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
        let Row { array, operands: [index, ..], effects, .. } = self.row();
        Some((array?, index, effects.intersects(Effects::WRITES)))
    }

    /// Whether an `End` closes this step.
    #[inline]
    pub fn opens_block(&self) -> bool {
        self.effects() & (Effects::OPENS | Effects::CLOSES | Effects::MARKS) == Effects::OPENS
    }

    /// What it may do, whatever its array or routine: [`Listing::effects`](crate::verified::Listing::effects) knows more.
    #[inline]
    pub(crate) fn effects(&self) -> Effects {
        self.row().effects
    }

    pub(crate) fn name(&self) -> &'static str {
        self.row().name
    }
}
