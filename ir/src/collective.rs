//! What a collective is given, besides its buffers.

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
