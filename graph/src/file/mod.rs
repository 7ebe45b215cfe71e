//! Graphs from files: edge lists and Matrix Market.

mod columns;
mod edge_list;
mod error;
mod lines;
mod matrix_market;
mod number;

use std::io::Read;

pub use error::{FileError, FileErrorKind};

use self::edge_list::EdgeList;
use self::error::Place;
use self::lines::{Line, for_each_line};
use self::matrix_market::MatrixMarket;
use crate::Graph;

/// The nodes that any file may have by default. Their offsets take 256 MiB.
const NODES_OF_ANY_FILE: u64 = 1 << 26;
/// Past that, memory follows the size of the file.
const NODES_FOR_EACH_EDGE: u64 = 16;

/// A graph that was read from an edge list or a Matrix Market file.
///
/// ```
/// # mod twinlane { pub mod graph { pub use twinlane_graph::*; } }
/// use twinlane::graph::GraphFile;
///
/// let file = GraphFile::read("source,target\n0,1\n1,2\n".as_bytes())?;
/// assert_eq!((file.graph().node_count(), file.graph().edge_count(), file.first_node()), (3, 2, 0));
/// # Ok::<(), twinlane_graph::FileError>(())
/// ```
#[derive(Clone, Debug)]
pub struct GraphFile {
    graph: Graph,
    first_node: u32,
}

impl GraphFile {
    /// Reads Matrix Market if there is its banner, and else an edge list. It does its own buffering.
    ///
    /// So that a few bytes can't claim gigabytes, the graph may have 2^26 nodes, or 16 for each edge if
    /// that is more.
    ///
    /// # Errors
    /// If reading fails, a line is bad, or the graph is past that limit.
    pub fn read(bytes: impl Read) -> Result<Self, FileError> {
        Self::read_limited(bytes, None)
    }

    /// Reads a graph of up to `max_nodes` nodes, each of which takes memory even if it has no edge.
    ///
    /// # Errors
    /// As [`read`](Self::read).
    pub fn read_with_max_nodes(bytes: impl Read, max_nodes: u32) -> Result<Self, FileError> {
        Self::read_limited(bytes, Some(max_nodes))
    }

    /// The graph, whose nodes are numbered from 0 whatever the file's were.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// The graph, to keep.
    pub fn into_graph(self) -> Graph {
        self.graph
    }

    /// The file's number for the graph's node 0: 1 in Matrix Market, and 0 in an edge list.
    pub fn first_node(&self) -> u32 {
        self.first_node
    }

    fn read_limited(bytes: impl Read, max_nodes: Option<u32>) -> Result<Self, FileError> {
        let mut contents = Contents { edges: Vec::new(), nodes: 0, largest: Place::START };
        let (mut list, mut matrix) = (EdgeList::default(), None::<MatrixMarket>);
        for_each_line(bytes, |line| match (MatrixMarket::of_banner(line)?, &mut matrix) {
            (None, Some(matrix)) => matrix.take(line, &mut contents),
            (None, None) => list.take(line, &mut contents),
            (started, None) if !list.has_rows() => {
                matrix = started;
                Ok(())
            }
            _ => Err(line.syntax_error(line.comment, "a Matrix Market banner must come first, and once")),
        })?;

        let first_node = u32::from(matrix.is_some());
        contents.check_limit(max_nodes)?;
        matrix.map_or_else(|| list.finish(&mut contents), MatrixMarket::finish)?;
        contents.check_limit(max_nodes)?;
        let graph = Graph::from_edges(contents.nodes, contents.edges)
            .map_err(|error| contents.largest.error(FileErrorKind::TooLarge, error.to_string()))?;
        Ok(Self { graph, first_node })
    }
}

/// What a file of either format has given so far.
struct Contents {
    edges: Vec<(u32, u32, u32)>,
    nodes: u32,
    /// The number that made `nodes` so many.
    largest: Place,
}

impl Contents {
    fn grow(&mut self, nodes: u64, place: Place) -> Result<(), FileError> {
        if nodes > Graph::MAX_NODES {
            let help = "number them from the start, with no gaps";
            let message =
                format!("this is too large: a graph has at most {} nodes; {help}", Graph::MAX_NODES);
            return Err(place.error(FileErrorKind::TooLarge, message));
        }
        (self.nodes, self.largest) = (nodes as u32, place);
        Ok(())
    }

    fn push(&mut self, line: &Line<'_>, [source, target]: [u32; 2], kind: u32) -> Result<(), FileError> {
        if self.edges.len() as u64 == Graph::MAX_EDGES || self.edges.try_reserve(1).is_err() {
            let message = format!("there is no room for more than {} edges", self.edges.len());
            return Err(line.place(line.data).error(FileErrorKind::TooLarge, message));
        }
        self.edges.push((source, target, kind));
        Ok(())
    }

    fn check_limit(&self, max_nodes: Option<u32>) -> Result<(), FileError> {
        let by_default = NODES_OF_ANY_FILE.max(NODES_FOR_EACH_EDGE * self.edges.len() as u64);
        let (nodes, limit) = (u64::from(self.nodes), max_nodes.map_or(by_default, u64::from));
        if nodes <= limit {
            return Ok(());
        }
        let message = format!(
            "this makes a graph of {nodes} nodes, and the limit is {limit}; every number below the greatest \
             is a node that takes memory, so number them with no gaps, or raise the limit"
        );
        Err(self.largest.error(FileErrorKind::NodeLimit, message))
    }
}
