//! Bit-vector dataflow with gen and kill sets.

mod solve;

use crate::{BitMatrix, Direction};

/// How the sets of several paths are joined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Meet {
    /// A fact holds if it does on some path. The answer is the least solution.
    Union,
    /// A fact holds if it does on every path. The answer is the greatest solution.
    Intersection,
}

impl Meet {
    /// The word that changes nothing when it is met.
    fn identity(self) -> u32 {
        match self {
            Self::Union => 0,
            Self::Intersection => u32::MAX,
        }
    }
}

/// A problem for [`ResidentGraph::dataflow`](crate::ResidentGraph::dataflow).
///
/// Forward, a node's in set is the meet of its predecessors' out sets, and `out = gen | (in & !kill)`.
/// Backward, its out set is the meet of its successors' in sets, and `in = gen | (out & !kill)`.
///
/// ```
/// # mod twinlane { pub mod graph { pub use twinlane_graph::*; } }
/// use twinlane::graph::{BitMatrix, Dataflow, Direction, Graph, Meet, ResidentGraph, Settings};
/// # let backend = twinlane_runtime::ReferenceBackend::default();
///
/// // Liveness of x (0) and y (1) in   0: x = 1   1: y = x   2: if y goto 1   3: return
/// let graph = ResidentGraph::upload(&backend, &Graph::from_edges(4, [(0, 1), (1, 2), (2, 1), (2, 3)])?)?;
/// let used = BitMatrix::from_pairs(4, 2, [(1, 0), (2, 1)])?;
/// let defined = BitMatrix::from_pairs(4, 2, [(0, 0), (1, 1)])?;
/// let liveness = Dataflow::new(Direction::Backward, Meet::Union, &used, &defined);
/// let live = graph.dataflow(&liveness, &Settings::default())?.value;
/// assert_eq!(live.ins.words(), [0b00, 0b01, 0b11, 0b00]);
/// # Ok::<(), twinlane_graph::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Dataflow<'a> {
    direction: Direction,
    meet: Meet,
    generated: &'a BitMatrix,
    killed: &'a BitMatrix,
    boundary: Option<Boundary>,
}

#[derive(Clone, Debug)]
struct Boundary {
    nodes: Vec<u32>,
    facts: Vec<u32>,
}

impl<'a> Dataflow<'a> {
    /// The gen and kill sets have a row for each node and a column for each fact. A fact in both is generated.
    ///
    /// The flow starts, with no facts, at the nodes that have no predecessor (backward: no successor)
    /// over an edge that counts.
    pub fn new(direction: Direction, meet: Meet, generated: &'a BitMatrix, killed: &'a BitMatrix) -> Self {
        Self { direction, meet, generated, killed, boundary: None }
    }

    /// Starts the flow at just these nodes, the entries or exits, and with these facts. They arrive as if
    /// over one more edge, so an entry may have predecessors.
    ///
    /// Under intersection, a node that the flow never comes to then has every fact that nothing before it
    /// kills, so dead code takes only those from live code.
    pub fn with_boundary(
        self,
        nodes: impl IntoIterator<Item = u32>,
        facts: impl IntoIterator<Item = u32>,
    ) -> Self {
        let boundary = Boundary { nodes: nodes.into_iter().collect(), facts: facts.into_iter().collect() };
        Self { boundary: Some(boundary), ..self }
    }
}

/// The answer to a [`Dataflow`], with a row for each node. In and out follow the edges in either direction.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Facts {
    /// What holds just before each node.
    pub ins: BitMatrix,
    /// What holds just after it.
    pub outs: BitMatrix,
}
