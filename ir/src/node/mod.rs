//! Statements.

mod constructors;

use std::sync::Arc;

use crate::expr::Expr;
use crate::ident::Ident;
use crate::op::Op;
use crate::origin::Origin;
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

/// A set of ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CommGroup(pub u32);

impl CommGroup {
    /// All ranks: group 0.
    pub const WORLD: Self = Self(0);
}

/// How a collective combines the ranks' elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CollectiveOp {
    /// `sum`
    Sum,
    /// `min`
    Min,
    /// `max`
    Max,
    /// `and`, on integers.
    BitAnd,
    /// `or`, on integers.
    BitOr,
    /// `xor`, on integers.
    BitXor,
}

impl CollectiveOp {
    pub(crate) const ALL: [Self; 6] =
        [Self::Sum, Self::Min, Self::Max, Self::BitAnd, Self::BitOr, Self::BitXor];

    /// The name in `.lane` text.
    #[doc(hidden)]
    pub fn name(self) -> &'static str {
        ["sum", "min", "max", "and", "or", "xor"][self as usize]
    }
}

/// The operator of a compound assignment such as `x += e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AssignOp {
    /// `+=`
    Add,
    /// `-=`
    Sub,
    /// `*=`
    Mul,
    /// `/=`
    Div,
    /// `%=`
    Rem,
    /// `<<=`
    Shl,
    /// `>>=`
    Shr,
    /// `&=`
    BitAnd,
    /// `|=`
    BitOr,
    /// `^=`
    BitXor,
}

impl AssignOp {
    /// In the order of the variants.
    pub(crate) const OPS: [Op; 10] =
        [Op::Add, Op::Sub, Op::Mul, Op::Div, Op::Rem, Op::Shl, Op::Shr, Op::And, Op::Or, Op::Xor];

    pub(crate) fn of(op: Op) -> Option<Self> {
        use AssignOp::*;
        [Add, Sub, Mul, Div, Rem, Shl, Shr, BitAnd, BitOr, BitXor]
            .into_iter()
            .find(|assign| assign.op() == op)
    }

    fn op(self) -> Op {
        Self::OPS[self as usize]
    }
}

/// Any other statement, as a kind with operands and blocks, so that one walk serves them all.
#[derive(Clone)]
pub struct Statement {
    pub(crate) kind: Kind,
    pub(crate) operands: Vec<Expr>,
    pub(crate) blocks: Vec<Block>,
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
        count: u32,
    },
    /// Operands: the value.
    Assign {
        name: Ident,
        op: Option<Op>,
    },
    /// Operands: the index and the value.
    Store {
        array: Ident,
        op: Option<Op>,
    },
    /// Operands: the condition. Blocks: then, and else.
    If,
    /// Operands: the start, the end, and perhaps the step. Blocks: the body.
    For(Ident),
    /// Operands: the condition. Blocks: the body.
    While,
    Break,
    Continue,
    Return,
    Barrier,
    GridBarrier,
    /// Operands: an atomic whose result is unused.
    Discard,
    /// Operands: the condition.
    Assert(Ident),
}

impl Kind {
    pub(crate) fn declares(&self) -> Option<&Ident> {
        match self {
            Self::Declare { name, .. } | Self::Array { name, .. } | Self::For(name) => Some(name),
            _ => None,
        }
    }

    /// The name that this declares or writes to.
    pub(crate) fn name_mut(&mut self) -> Option<&mut Ident> {
        match self {
            Self::Declare { name, .. } | Self::Array { name, .. } | Self::For(name) => Some(name),
            Self::Assign { name, .. } | Self::Store { array: name, .. } => Some(name),
            _ => None,
        }
    }
}

/// Statements that are shared by clones and dropped without recursion.
#[derive(Clone, Default)]
pub(crate) struct Block(pub Arc<Vec<Node>>);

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

    /// The names that this itself declares or uses. Labels and the texts of assertions are not names.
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
