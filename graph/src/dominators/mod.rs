//! Dominators and post-dominators, of one function or of many at once.

mod batch;

use std::sync::Arc;
use std::{fmt, slice};

use twinlane_runtime::Backend;

use self::batch::{Batch, Function, row_span};
use crate::node_set::contains;
use crate::{BitMatrix, Error, Graph, Settings};

/// Which nodes dominate which: `a` dominates `b` if every path from the entry to `b` has `a` on it.
///
/// A node that the entry does not reach has no dominator and dominates nothing, not even itself.
/// For [post-dominators](Self::post), read "every path from `b` to an exit" and "reaches no exit".
///
/// ```
/// # mod twinlane { pub mod graph { pub use twinlane_graph::*; } }
/// use twinlane::graph::{Dominators, Graph, Settings};
/// # let backend = twinlane_runtime::ReferenceBackend::default();
///
/// let diamond = Graph::from_edges(5, [(0, 1), (0, 2), (1, 3), (2, 3), (4, 3)])?;
/// let dominators = Dominators::of(&backend, &diamond, 0, &Settings::default())?;
/// assert!(dominators.dominates(0, 3) && !dominators.dominates(1, 3));
/// assert_eq!((dominators.immediate(3), dominators.immediate(4)), (Some(0), None));
/// # Ok::<(), twinlane_graph::Error>(())
/// ```
#[derive(Clone)]
pub struct Dominators {
    /// The reached nodes with their places, ascending.
    places: Vec<(u32, u32)>,
    /// The node at each place.
    nodes: Vec<u32>,
    /// The place of each place's immediate dominator.
    parents: Vec<u32>,
    /// The triangles of the whole batch, and where this one starts.
    triangles: Arc<Vec<u32>>,
    start: usize,
    rounds: u32,
}

impl Dominators {
    /// The dominators of the nodes that `entry` reaches. For `n` of those, the matrix takes about
    /// `n * n / 16` bytes, on the device and then on the host.
    ///
    /// # Errors
    /// Before anything is allocated on the device: if the entry is out of range, the budget is zero, or the
    /// matrix is [too large](Error::TooLarge) for one buffer. Later: if the budget runs out or the backend fails.
    pub fn of(backend: &dyn Backend, graph: &Graph, entry: u32, settings: &Settings) -> Result<Self, Error> {
        Ok(Self::of_each(backend, graph, &[entry], settings)?.remove(0))
    }

    /// The dominators from each entry, all in the same rounds. Memory follows the sum of the squares of
    /// what each reaches, and they may reach the same nodes.
    ///
    /// # Errors
    /// As [`of`](Self::of). A size in the error counts the entries up to the first that does not fit.
    pub fn of_each(
        backend: &dyn Backend,
        graph: &Graph,
        entries: &[u32],
        settings: &Settings,
    ) -> Result<Vec<Self>, Error> {
        Self::solve(backend, graph, "entry", entries.iter().map(slice::from_ref), settings)
    }

    /// The post-dominators of the nodes that reach one of `exits`. A path may end at any exit, even one
    /// with successors.
    ///
    /// # Errors
    /// As [`of`](Self::of).
    pub fn post(
        backend: &dyn Backend,
        graph: &Graph,
        exits: &[u32],
        settings: &Settings,
    ) -> Result<Self, Error> {
        Ok(Self::post_of_each(backend, graph, &[exits], settings)?.remove(0))
    }

    /// The post-dominators for each list of exits, all in the same rounds.
    ///
    /// # Errors
    /// As [`of_each`](Self::of_each).
    pub fn post_of_each(
        backend: &dyn Backend,
        graph: &Graph,
        exits_of_each: &[impl AsRef<[u32]>],
        settings: &Settings,
    ) -> Result<Vec<Self>, Error> {
        Self::solve(backend, &graph.reversed()?, "exit", exits_of_each.iter().map(AsRef::as_ref), settings)
    }

    /// Whether `a` dominates `b`. A reached node dominates itself.
    pub fn dominates(&self, a: u32, b: u32) -> bool {
        self.place(a).zip(self.place(b)).is_some_and(|(a, b)| contains(self.row(b), a))
    }

    /// The nearest other node that dominates `node`, or `None` if it is not reached.
    ///
    /// A node that no other dominates gives itself: the entry, an exit, or one whose paths to several
    /// exits share no other node.
    pub fn immediate(&self, node: u32) -> Option<u32> {
        self.place(node).map(|place| self.nodes[self.parents[place as usize] as usize])
    }

    /// The nodes that are reached, ascending.
    pub fn reached(&self) -> impl ExactSizeIterator<Item = u32> + '_ {
        self.places.iter().map(|&(node, _)| node)
    }

    /// The square matrix whose row `b` has the dominators of `b`. Rows and columns count the
    /// [reached](Self::reached) nodes, so where all are reached, they are node numbers.
    ///
    /// # Errors
    /// As [`BitMatrix::new`].
    pub fn matrix(&self) -> Result<BitMatrix, Error> {
        let size = self.nodes.len() as u32;
        let mut ranks = vec![0; self.nodes.len()];
        self.places.iter().zip(0..).for_each(|(&(_, place), rank)| ranks[place as usize] = rank);
        // A row is its parent's and one bit more, so the triangle is renumbered by words and not by bits.
        let mut matrix = BitMatrix::new(size, size)?;
        for (&rank, &parent) in ranks.iter().zip(&self.parents) {
            let (from, to) = (matrix.span(ranks[parent as usize]), matrix.span(rank));
            matrix.words.copy_within(from, to.start);
            matrix.insert(rank, rank)?;
        }
        Ok(matrix)
    }

    /// The rounds that ran, for the whole batch. They work in place, so this may differ from run to run.
    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    fn solve<'a>(
        backend: &dyn Backend,
        graph: &Graph,
        role: &'static str,
        roots_of_each: impl Iterator<Item = &'a [u32]> + Clone,
        settings: &Settings,
    ) -> Result<Vec<Self>, Error> {
        roots_of_each
            .clone()
            .flatten()
            .try_for_each(|&root| Error::check_node(role, root, graph.node_count()))?;
        let batch = Batch::compact(backend, graph, roots_of_each, graph.kind_origin.mask(settings)?)?;
        let solved = batch.solve(backend, settings)?;
        let triangles = Arc::new(solved.value);
        Ok(batch
            .functions
            .into_iter()
            .map(|function| Self::new(function, &triangles, solved.rounds))
            .collect())
    }

    fn new(Function { nodes, start }: Function, triangles: &Arc<Vec<u32>>, rounds: u32) -> Self {
        let mut places: Vec<(u32, u32)> = nodes.iter().copied().zip(0..).collect();
        places.sort_unstable();
        let parent = |place| nearest_other(&triangles[start..][row_span(place)], place);
        let parents = (0..nodes.len() as u32).map(parent).collect();
        Self { places, nodes, parents, triangles: Arc::clone(triangles), start, rounds }
    }

    fn place(&self, node: u32) -> Option<u32> {
        self.places.binary_search_by_key(&node, |&(node, _)| node).ok().map(|at| self.places[at].1)
    }

    fn row(&self, place: u32) -> &[u32] {
        &self.triangles[self.start..][row_span(place)]
    }
}

impl fmt::Debug for Dominators {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Dominators ")?;
        f.debug_map().entries(self.reached().filter_map(|node| Some((node, self.immediate(node)?)))).finish()
    }
}

/// A node's dominators form a chain of rising places, so the nearest is the highest bit but its own.
fn nearest_other(row: &[u32], place: u32) -> u32 {
    let highest = |at: u32| {
        let own = if at == place / 32 { 1 << (place % 32) } else { 0 };
        (row[at as usize] & !own).checked_ilog2().map(|bit| 32 * at + bit)
    };
    (0..=place / 32).rev().find_map(highest).unwrap_or(place)
}
