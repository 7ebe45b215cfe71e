//! What the verifier hands on: the program as written, flattened, with names resolved and types known.
//!
//! Nothing here is checked, guarded or optimised: an access still means what the language says,
//! in bounds or not. The reference runs these steps, and lowering reads them.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::grid::{DefaultGrid, NoDefaultGrid};
use crate::ident::Ident;
use crate::index::{ArrayId, IndexVec, RegionId, StepId, VariableId};
use crate::literal::Constant;
use crate::location::Location;
use crate::node::{CollectiveOp, CommGroup};
use crate::op::{AtomicOp, Builtin, Op};
use crate::signature::Signature;
use crate::types::{DataType, Type};

/// A program that has passed the verifier, which alone can make one. Clones share it.
#[derive(Clone)]
pub struct Verified(pub(crate) Arc<Listing>);

impl std::fmt::Debug for Verified {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Verified").field(&self.signature.name).finish()
    }
}

impl std::ops::Deref for Verified {
    type Target = Listing;

    fn deref(&self) -> &Listing {
        &self.0
    }
}

/// The contents of a [`Verified`].
#[derive(Debug)]
pub struct Listing {
    /// The header.
    pub signature: Arc<Signature>,
    /// Every evaluation and statement, in the order in which they happen.
    pub steps: IndexVec<StepId, Step>,
    /// Buffers, then shared and private arrays.
    pub arrays: IndexVec<ArrayId, Array>,
    /// Each `var`.
    pub variables: IndexVec<VariableId, (Ident, Type)>,
    /// Each variable's first `Write`.
    pub declarations: IndexVec<VariableId, StepId>,
    /// Each region's label, and its source's.
    pub regions: IndexVec<RegionId, (Ident, Option<Ident>)>,
    /// Each `assert`'s text.
    pub assertions: Vec<Ident>,
    /// The names that `let` and `for` gave to values, by ascending step.
    pub names: Vec<(StepId, Ident)>,
    /// The stretches between grid-wide points: one more than there are such points.
    pub phases: Vec<Phase>,
    /// The grid-wide point after each phase but the last.
    pub grid_points: Vec<GridPoint>,
    /// The types of values and elements that the program has.
    pub types: TypeSet,
    /// Whether it has a subgroup operation or built-in value.
    pub uses_subgroups: bool,
    /// Where its steps were written, if that was asked for.
    pub positions: Option<Positions>,
    pub(crate) default_grid: OnceLock<Result<DefaultGrid, NoDefaultGrid>>,
}

impl Listing {
    /// What a dispatch with no grid covers. It is worked out at the first call.
    ///
    /// # Errors
    /// If the kernel does not tell.
    pub fn default_grid(&self) -> Result<&DefaultGrid, NoDefaultGrid> {
        self.default_grid.get_or_init(|| DefaultGrid::of(self)).as_ref().map_err(|&reason| reason)
    }
}

/// Where a program was written: in `.lane` text, or in the Rust that built it.
#[derive(Debug)]
pub struct Positions {
    /// The names of the files.
    pub files: Vec<String>,
    /// For each step, if it is known.
    pub steps: IndexVec<StepId, Option<Position>>,
}

/// A place in one of [`Positions::files`]. Lines and columns count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Position {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

/// A set of types.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TypeSet(u16);

impl TypeSet {
    pub(crate) fn insert(&mut self, ty: impl Into<DataType>) {
        self.0 |= 1 << ty.into() as u16;
    }

    /// Whether `ty` is in the set.
    pub fn contains(self, ty: impl Into<DataType>) -> bool {
        self.0 & 1 << ty.into() as u16 != 0
    }
}

/// Where an array lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A `read` buffer.
    ReadBuffer,
    /// A `read_write` or `output` buffer.
    WriteBuffer,
    /// One for each workgroup.
    Shared,
    /// One for each invocation.
    Private,
}

impl Space {
    /// Whether the array is one of the kernel's arguments.
    pub fn is_buffer(self) -> bool {
        matches!(self, Self::ReadBuffer | Self::WriteBuffer)
    }
}

/// A buffer, or a shared or private array.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    /// Its name, which another array may have too.
    pub name: Ident,
    /// Where it lives.
    pub space: Space,
    /// The type of its elements; only a buffer's can be packed.
    pub element: DataType,
    /// Its length, if that is the same at every dispatch.
    pub count: Option<u32>,
    /// Whether any atomic names it, which makes its loads and stores atomic too.
    pub is_atomic: bool,
}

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

impl Step {
    /// The values that this step reads.
    #[inline]
    pub fn operands(&self) -> impl Iterator<Item = StepId> + use<> {
        let (operands, count) = match *self {
            Self::Apply { op, operands, .. } => (operands, op.arity()),
            Self::Atomic { op, index, operands: [a, b], .. } => ([index, a, b], 1 + op.arity()),
            Self::For { start, end, step, .. } => ([start, end, step], 3),
            Self::Store { index, value, .. } => ([index, value, value], 2),
            Self::Load { index: only, .. }
            | Self::UniformLoad { index: only, .. }
            | Self::Write { value: only, .. }
            | Self::Assert { condition: only, .. }
            | Self::Lazy { condition: only, .. }
            | Self::If { condition: only }
            | Self::While { condition: only } => ([only; 3], 1),
            _ => ([StepId::default(); 3], 0),
        };
        operands.into_iter().take(count)
    }

    /// The array that this step reads or writes, with the index, and whether it writes.
    #[inline]
    pub fn access(&self) -> Option<(ArrayId, StepId, bool)> {
        match *self {
            Self::Load { array, index } | Self::UniformLoad { array, index } => Some((array, index, false)),
            Self::Store { array, index, .. } | Self::Atomic { array, index, .. } => {
                Some((array, index, true))
            }
            _ => None,
        }
    }

    /// Whether an `End` closes this step.
    #[inline]
    pub fn opens_block(&self) -> bool {
        matches!(self, Self::Lazy { .. } | Self::If { .. } | Self::For { .. } | Self::Loop)
    }
}

/// The steps between two grid-wide points.
#[derive(Clone, Debug, Default)]
pub struct Phase {
    /// Its own steps.
    pub steps: Range<StepId>,
    /// The earlier steps, ascending, that work out again the values that it uses from before.
    /// They have no effect, read no memory but `read` buffers, and their blocks are whole.
    pub replay: Vec<StepId>,
}

/// A `grid_barrier()` or a collective.
#[derive(Clone, Debug)]
pub struct GridPoint {
    /// What happens there, besides the wait.
    pub collective: Option<Collective>,
    /// Where it stands.
    pub location: Location,
}

/// A collective over buffers, given by their positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Collective {
    /// Which one it is.
    pub kind: CollectiveKind,
    /// The buffer that it reads.
    pub input: usize,
    /// The buffer that it writes; the same one for those that work in place.
    pub output: usize,
    /// The ranks that take part.
    pub group: CommGroup,
}

/// The kinds of collective.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum CollectiveKind {
    AllGather,
    ReduceScatter(CollectiveOp),
    AllReduce(CollectiveOp),
    Broadcast { root: u32 },
}

impl CollectiveKind {
    /// The name in `.lane` text.
    pub fn name(self) -> &'static str {
        match self {
            Self::AllGather => "all_gather",
            Self::ReduceScatter(_) => "reduce_scatter",
            Self::AllReduce(_) => "all_reduce",
            Self::Broadcast { .. } => "broadcast",
        }
    }
}
