//! The same analyses by petgraph, on one thread. Its graph is built beforehand, as ours is uploaded.

use twinlane::graph::petgraph::algo::dominators::simple_fast;
use twinlane::graph::petgraph::csr::Csr;
use twinlane::graph::petgraph::visit::{Bfs, Dfs, VisitMap, Visitable};
use twinlane::graph::{Direction, Graph, UNREACHED};

use crate::error::Result;

type Visited = <Csr as Visitable>::Map;

/// A graph in petgraph's fastest form, with its edges the way that a search follows them.
pub struct Baseline(Csr);

impl Baseline {
    pub fn new(graph: &Graph, direction: Direction) -> Result<Self> {
        let ends = graph.edges().map(|edge| match direction {
            Direction::Forward => (edge.from, edge.to),
            Direction::Backward => (edge.to, edge.from),
        });
        let mut edges: Vec<_> = ends.collect();
        edges.sort_unstable();
        edges.dedup();
        let mut csr = Csr::from_sorted_edges(&edges).map_err(|_| "petgraph refused the edges")?;
        while csr.node_count() < graph.node_count() as usize {
            csr.add_node(());
        }
        Ok(Self(csr))
    }

    pub fn breadth_first(&self, seeds: &[u32]) -> Vec<u32> {
        let mut search = Bfs { stack: seeds.iter().copied().collect(), discovered: self.0.visit_map() };
        for &seed in seeds {
            search.discovered.visit(seed);
        }
        while search.next(&self.0).is_some() {}
        self.words(&search.discovered)
    }

    pub fn depth_first(&self, seeds: &[u32]) -> Vec<u32> {
        let mut search = Dfs::from_parts(seeds.to_vec(), self.0.visit_map());
        while search.next(&self.0).is_some() {}
        self.words(&search.discovered)
    }

    fn words(&self, visited: &Visited) -> Vec<u32> {
        bytemuck::cast_slice(visited.as_slice())[..self.0.node_count().div_ceil(32)].to_vec()
    }

    /// `Bfs` keeps no depths, but a level ends once the nodes that were queued at its start are out.
    pub fn depths(&self, root: u32) -> Vec<u32> {
        let (mut search, mut depths) = (Bfs::new(&self.0, root), vec![UNREACHED; self.0.node_count()]);
        let mut depth = 0;
        while !search.stack.is_empty() {
            for node in (0..search.stack.len()).filter_map(|_| search.next(&self.0)) {
                depths[node as usize] = depth;
            }
            depth += 1;
        }
        depths
    }

    pub fn immediate_dominators(&self, entry: u32) -> Vec<u32> {
        let tree = simple_fast(&self.0, entry);
        let of =
            |node| if node == entry { entry } else { tree.immediate_dominator(node).unwrap_or(UNREACHED) };
        (0..self.0.node_count() as u32).map(of).collect()
    }
}
