//! Functions, compacted to what they reach and laid out side by side for the device.
//!
//! A function's nodes get *places* in reverse postorder, where a dominator comes before what it dominates.
//! So its matrix is a triangle: the rows come in blocks of 32, and those of block `b` have `b + 1` words.

use std::ops::Range;

use std::sync::LazyLock;

use twinlane_ir::Program;
use twinlane_runtime::{Backend, Buffer, Repeat, Sequence, Step};

use crate::fixed_point::settle;
use crate::order::Walk;
use crate::scratch::max_bytes;
use crate::{Error, Graph, Settings, Solved};

static ROUND: LazyLock<[Program; 1]> =
    LazyLock::new(|| crate::lane::kernels("graph/dominators/round.lane", include_str!("round.lane"), &[]));

/// The words of a triangle's rows before `place`.
fn words_before(place: u32) -> u64 {
    let (block, within) = (u64::from(place / 32), u64::from(place % 32));
    (16 * block + within) * (block + 1)
}

/// Where the row of `place` is in its triangle.
pub(super) fn row_span(place: u32) -> Range<usize> {
    words_before(place) as usize..words_before(place + 1) as usize
}

/// One function of a batch.
pub(super) struct Function {
    /// The node at each place.
    pub nodes: Vec<u32>,
    /// Where its triangle starts among the batch's words.
    pub start: usize,
}

/// Functions whose rows are numbered on from each other's. A node that several reach has a row in each.
#[derive(Default)]
pub(super) struct Batch {
    pub functions: Vec<Function>,
    /// From a row to the row of each predecessor.
    links: Vec<(u32, u32)>,
    rows: u32,
    words: u64,
}

impl Batch {
    /// Walks from each set of roots, and stops at the first function that the device has no room for.
    pub fn compact<'a>(
        backend: &dyn Backend,
        graph: &Graph,
        roots_of_each: impl Iterator<Item = &'a [u32]>,
        mask: Option<u32>,
    ) -> Result<Self, Error> {
        let limit = max_bytes(backend);
        let (mut batch, mut walk) = (Self::default(), Walk::new(graph, mask));
        // A function sets the entry of each node that it will look up, so nothing is cleared in between.
        let mut row_of: Vec<Option<u32>> = vec![None; graph.node_count() as usize];
        for roots in roots_of_each {
            let nodes = walk.reverse_postorder(roots.iter().copied());
            let (start, first_row) = (batch.words as usize, batch.rows);
            batch.words += words_before(nodes.len() as u32);
            Error::check_size("bytes of dominator matrix", 4 * batch.words, limit)?;
            let rows = u64::from(first_row) + nodes.len() as u64;
            Error::check_size("reached nodes", rows, Graph::MAX_NODES.min((limit / 4).saturating_sub(1)))?;
            batch.rows = rows as u32;

            nodes.iter().zip(first_row..).for_each(|(&node, row)| row_of[node as usize] = Some(row));
            // Every path starts at a root, so the edges into one don't matter.
            roots.iter().for_each(|&root| row_of[root as usize] = None);
            for (&node, from) in nodes.iter().zip(first_row..) {
                let successors = walk.successors(node).filter_map(|next| row_of[next as usize]);
                batch.links.extend(successors.filter(|&to| to != from).map(|to| (to, from)));
            }
            Error::check_size("bytes of reached edges", 4 * batch.links.len() as u64, limit)?;
            batch.functions.push(Function { nodes, start });
        }
        Ok(batch)
    }

    /// Gives all the triangles. A row has the bits of the places that dominate its own.
    pub fn solve(&self, backend: &dyn Backend, settings: &Settings) -> Result<Solved<Vec<u32>>, Error> {
        // That `a` does not dominate `b` is shown by a path from a root with no node twice. Each round takes
        // that news at least one node further, and then one round finds no change.
        let largest = self.functions.iter().map(|function| function.nodes.len() as u32).max();
        let budget = settings.budget(largest.unwrap_or(0) + 1)?;
        if self.rows == 0 {
            return Ok(Solved { value: Vec::new(), rounds: 0 });
        }

        let predecessors = Graph::from_edges(self.rows, self.links.iter().copied())?;
        let [first_tiles, first_rows, row_starts] = self.tables();
        let tables = [&first_tiles, &first_rows, &row_starts, predecessors.offsets(), predecessors.targets()];
        let (excluded, changed) = (backend.allocate(4 * self.words as usize)?, backend.allocate(4)?);
        let (mut setup, mut buffers) = (Sequence::new(), Vec::<Buffer>::new());
        for table in tables {
            let buffer = backend.allocate(size_of_val(table))?;
            setup = setup.upload(&buffer, table);
            buffers.push(buffer);
        }
        let round = Step::launch(&ROUND[0], buffers.iter().chain([&excluded, &changed]))
            .with_param("tiles", first_tiles[first_tiles.len() - 1]);

        let mut solved = settle(backend, setup, Repeat::until_clear(&changed, budget, [round]), &excluded)?;
        solved.value.iter_mut().for_each(|word| *word = !*word);
        Ok(solved)
    }

    /// Each block's first tile and first row, and each row's first word. All end with their totals.
    fn tables(&self) -> [Vec<u32>; 3] {
        let (mut first_tiles, mut first_rows, mut row_starts) = (Vec::new(), Vec::new(), Vec::new());
        let mut tiles = 0;
        for function in &self.functions {
            for place in 0..function.nodes.len() as u32 {
                if place % 32 == 0 {
                    first_tiles.push(tiles);
                    first_rows.push(row_starts.len() as u32);
                    tiles += place / 32 + 1;
                }
                row_starts.push((function.start + row_span(place).start) as u32);
            }
        }
        first_tiles.push(tiles);
        first_rows.push(self.rows);
        row_starts.push(self.words as u32);
        [first_tiles, first_rows, row_starts]
    }
}
