//! How a statement is kept.

mod constructors;

use std::sync::{Arc, LazyLock};

use crate::collective::{CollectiveKind, CollectiveOp, CommGroup};
use crate::expr::Expr;
use crate::ident::Ident;
use crate::op::Op;
use crate::origin::Origin;
use crate::table::Table;
use crate::types::DataType;

/// A statement. Regions and collectives are written as variants, the rest with the functions here.
///
/// [`kind`](Self::kind) tells what any statement is.
///
/// ```
/// use twinlane_ir::{Expr, Node};
///
/// let store = Node::store("out", Expr::var("i"), Expr::u32(1));
/// let fill = Node::loop_for("i", Expr::u32(0), Expr::len("out"), vec![store]);
/// assert_eq!(fill.to_string(), "for i in 0u32..len(out) {\n    out[i] = 1u32;\n}\n");
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub enum Node {
    /// A block that records which generator made it. It has no effect on results.
    Region {
        /// The label, which reaches diagnostics and emitted comments.
        generator: Ident,
        /// The region that this one was composed into.
        source_region: Option<Ident>,
        /// The statements.
        body: Arc<Vec<Node>>,
    },
    /// Joins every rank's `input` into `output`. With one rank it copies.
    AllGather {
        /// This rank's part.
        input: Ident,
        /// A writable buffer, as many times as long as there are ranks.
        output: Ident,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// Combines every rank's `input`, and gives each rank a part. With one rank it copies.
    ReduceScatter {
        /// A buffer as many times as long as there are ranks.
        input: Ident,
        /// This rank's part.
        output: Ident,
        /// How elements are combined.
        op: CollectiveOp,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// Combines every rank's `buffer` in place. With one rank it changes nothing.
    AllReduce {
        /// A writable buffer.
        buffer: Ident,
        /// How elements are combined.
        op: CollectiveOp,
        /// The ranks that take part.
        group: CommGroup,
    },
    /// Gives every rank the `buffer` of `root`. With one rank it changes nothing.
    Broadcast {
        /// A writable buffer.
        buffer: Ident,
        /// The rank that sends.
        root: u32,
        /// The ranks that take part.
        group: CommGroup,
    },
    #[doc(hidden)]
    #[non_exhaustive]
    Statement(Statement),
}

/// Any other statement, as a kind with operands and blocks, so that one walk serves them all.
#[derive(Clone)]
pub struct Statement {
    pub(crate) kind: Kind,
    pub(crate) operands: Vec<Expr>,
    pub(crate) blocks: Box<[Block]>,
    pub(crate) origin: Origin,
}

/// All of a statement but its operands and blocks.
#[derive(Clone, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Kind {
    /// Operands: the value.
    Declare {
        name: Ident,
        mutable: bool,
        ty: Option<DataType>,
    },
    Array {
        name: Ident,
        shared: bool,
        element: DataType,
        /// The outermost dimension, and the others.
        count: u32,
        inner: Box<[u32]>,
    },
    Table(Ident, Box<Table>),
    /// Operands: the value.
    Assign {
        name: Ident,
        op: Option<Op>,
        part: Option<u8>,
    },
    /// Operands: the index and the value.
    Store {
        array: Ident,
        op: Option<Op>,
        part: Option<u8>,
    },
    /// `store2` or `store4`. Operands: the index and the value.
    StoreRun(Ident, u8),
    /// Operands: those of `load_tile`, and the tile.
    StoreTile(Ident),
    /// Operands: the condition. Blocks: then, and else.
    If,
    /// Operands: the start, the end, and perhaps the step. Blocks: the body.
    For(Ident, Option<Unroll>),
    /// Operands: the condition. Blocks: the body.
    While,
    Break,
    Continue,
    /// Operands: perhaps the value.
    Return,
    Barrier,
    GridBarrier,
    /// Operands: an atomic or a call, whose result is unused.
    Discard,
    /// Operands: the condition, and the values.
    Assert(Ident),
    /// Operands: the values.
    Print(Ident),
}

/// How far a `for` asks to be unrolled. That never changes results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unroll {
    /// `unroll for`
    Whole,
    /// `unroll(N) for`
    By(u32),
}

impl Kind {
    /// How many blocks it has.
    pub(crate) fn blocks(&self) -> usize {
        match self {
            Self::If => 2,
            Self::For(..) | Self::While => 1,
            Self::Declare { .. } | Self::Array { .. } | Self::Assign { .. } | Self::Store { .. } => 0,
            Self::Break | Self::Continue | Self::Return | Self::Barrier | Self::GridBarrier => 0,
            Self::Discard | Self::Assert(_) | Self::Print(_) | Self::Table(..) | Self::StoreRun(..) => 0,
            Self::StoreTile(_) => 0,
        }
    }

    /// The name that this declares.
    pub fn declares(&self) -> Option<&Ident> {
        match self {
            Self::Declare { name, .. } | Self::Array { name, .. } | Self::For(name, _) => Some(name),
            Self::Table(name, _) => Some(name),
            Self::Assign { .. } | Self::Store { .. } | Self::If | Self::While | Self::Discard => None,
            Self::Break | Self::Continue | Self::Return | Self::Barrier | Self::GridBarrier => None,
            Self::Assert(_) | Self::Print(_) | Self::StoreRun(..) | Self::StoreTile(_) => None,
        }
    }

    /// The name that this declares or writes to.
    pub fn name_mut(&mut self) -> Option<&mut Ident> {
        match self {
            Self::Declare { name, .. } | Self::Array { name, .. } | Self::For(name, _) => Some(name),
            Self::Table(name, _) | Self::StoreTile(name) => Some(name),
            Self::Assign { name, .. } | Self::Store { array: name, .. } | Self::StoreRun(name, _) => {
                Some(name)
            }
            Self::If | Self::While | Self::Break | Self::Continue | Self::Return | Self::Discard => None,
            Self::Barrier | Self::GridBarrier | Self::Assert(_) | Self::Print(_) => None,
        }
    }
}

/// Statements that are shared by clones and dropped without recursion.
#[derive(Clone)]
pub(crate) struct Block(pub Arc<Vec<Node>>);

impl Block {
    pub fn empty() -> Self {
        static EMPTY: LazyLock<Block> = LazyLock::new(|| Block(Arc::default()));
        EMPTY.clone()
    }
}

impl Node {
    pub(crate) fn new(kind: Kind, operands: Vec<Expr>, blocks: Vec<Vec<Node>>, origin: Origin) -> Self {
        let blocks = blocks.into_iter().map(|nodes| Block(Arc::new(nodes))).collect();
        Self::Statement(Statement { kind, operands, blocks, origin })
    }

    /// Its own expressions, in the order of the text; not those of its blocks.
    #[inline]
    pub fn operands(&self) -> &[Expr] {
        match self {
            Self::Statement(statement) => &statement.operands,
            _ => &[],
        }
    }

    #[inline]
    pub(crate) fn block(&self, index: usize) -> Option<&[Node]> {
        match self {
            Self::Statement(statement) => statement.blocks.get(index).map(|block| block.0.as_slice()),
            Self::Region { body, .. } if index == 0 => Some(body),
            _ => None,
        }
    }

    pub(crate) fn declares(&self) -> Option<&Ident> {
        if let Self::Statement(statement) = self { statement.kind.declares() } else { None }
    }

    /// The names that this itself declares or uses. Labels and texts are not names.
    pub(crate) fn names_mut(&mut self) -> Vec<&mut Ident> {
        match self {
            Self::Statement(statement) => Vec::from_iter(statement.kind.name_mut()),
            Self::Region { .. } => Vec::new(),
            Self::AllReduce { buffer, .. } | Self::Broadcast { buffer, .. } => vec![buffer],
            Self::AllGather { input, output, .. } | Self::ReduceScatter { input, output, .. } => {
                vec![input, output]
            }
        }
    }

    /// If it is a collective: which one, its input, its output and its group.
    pub(crate) fn collective(&self) -> Option<(CollectiveKind, &Ident, &Ident, CommGroup)> {
        Some(match *self {
            Self::AllGather { ref input, ref output, group } => {
                (CollectiveKind::AllGather, input, output, group)
            }
            Self::ReduceScatter { ref input, ref output, op, group } => {
                (CollectiveKind::ReduceScatter(op), input, output, group)
            }
            Self::AllReduce { ref buffer, op, group } => {
                (CollectiveKind::AllReduce(op), buffer, buffer, group)
            }
            Self::Broadcast { ref buffer, root, group } => {
                (CollectiveKind::Broadcast { root }, buffer, buffer, group)
            }
            Self::Region { .. } | Self::Statement(_) => return None,
        })
    }

    /// The variants can't gain a field, so they borrow the origin of their first name.
    pub(crate) fn origin(&self) -> &Origin {
        match self {
            Self::Statement(statement) => &statement.origin,
            Self::Region { generator: name, .. }
            | Self::AllGather { input: name, .. }
            | Self::ReduceScatter { input: name, .. }
            | Self::AllReduce { buffer: name, .. }
            | Self::Broadcast { buffer: name, .. } => &name.origin,
        }
    }
}
