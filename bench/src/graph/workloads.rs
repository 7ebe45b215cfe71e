//! The graphs, and where their searches start.

use std::fs::{self, File};
use std::path::Path;

use twinlane::graph::{Direction, Graph, GraphFile, NodeSet};
use twinlane_tools::SplitMix64;

use crate::error::{Result, at};

const SQLITE_VDBE: &[u8] = include_bytes!("../../../graph/tests/data/sqlite-vdbe.edges");

/// Graph500's edges for each node, and its chances of the first three quadrants.
const EDGE_FACTOR: usize = 16;
const QUADRANTS: [f64; 3] = [0.57, 0.19, 0.19];
pub const RMAT_ROOTS: usize = 8;

pub struct Workload {
    pub graph: Graph,
    pub direction: Direction,
    /// The seeds of each search.
    pub searches: Vec<Vec<u32>>,
    /// How many input edges start at each node. An undirected one starts at only one of its ends.
    input_edges: Vec<u32>,
}

impl Workload {
    pub fn directed(graph: Graph, direction: Direction, seeds: Vec<u32>) -> Self {
        let starts =
            graph.edges().map(|edge| if direction == Direction::Forward { edge.from } else { edge.to });
        Self { input_edges: tally(graph.node_count(), starts), graph, direction, searches: vec![seeds] }
    }

    /// Repeated edges are stored once, which Graph500 allows and petgraph's `Csr` needs. They still count.
    fn undirected(nodes: u32, mut edges: Vec<(u32, u32)>, roots: Vec<u32>) -> Result<Self> {
        let input_edges = tally(nodes, edges.iter().map(|edge| edge.0));
        edges.iter_mut().for_each(|edge| *edge = (edge.0.min(edge.1), edge.0.max(edge.1)));
        edges.sort_unstable_by_key(|&(low, high)| u64::from(low) << 32 | u64::from(high));
        edges.dedup();
        let backs = edges.iter().filter(|(low, high)| low != high).map(|&(low, high)| (high, low));
        let graph = Graph::from_edges(nodes, backs.chain(edges.iter().copied()))?;
        let searches = roots.into_iter().map(|root| vec![root]).collect();
        Ok(Self { graph, direction: Direction::Forward, searches, input_edges })
    }

    /// As Graph500 counts them: the input edges within what was reached.
    pub fn traversed_edges(&self, reached: &NodeSet) -> u64 {
        reached.iter().map(|node| u64::from(self.input_edges[node as usize])).sum()
    }
}

fn tally(nodes: u32, starts: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut counts = vec![0; nodes as usize];
    starts.for_each(|node| counts[node as usize] += 1);
    counts
}

pub fn sqlite_vdbe() -> Result<Graph> {
    Ok(GraphFile::read(SQLITE_VDBE)?.into_graph())
}

/// Every function of SQLite, and their entries.
pub fn sqlite_all(folder: &Path) -> Result<(Graph, Vec<u32>)> {
    let path = folder.join("sqlite-all.functions");
    let entry = |line: &str| {
        let entry = line.split_whitespace().next().and_then(|entry| entry.parse().ok());
        entry.ok_or_else(|| format!("{}: `{line}` is not `entry size name`", path.display()))
    };
    let entries = fs::read_to_string(&path)
        .map_err(at(&path))?
        .lines()
        .map(entry)
        .collect::<std::result::Result<_, _>>()?;
    Ok((read(&folder.join("sqlite-all.edges"))?, entries))
}

pub fn debian(folder: &Path) -> Result<Graph> {
    read(&folder.join("debian-deps.edges"))
}

fn read(path: &Path) -> Result<Graph> {
    let file = GraphFile::read(File::open(path).map_err(at(path))?);
    Ok(file.map_err(|error| format!("{}: {error}", path.display()))?.into_graph())
}

/// Graph500's Kronecker graph of `2^scale` nodes, searched from nodes that have an edge to another.
pub fn rmat(scale: u32) -> Result<Workload> {
    let (nodes, mut random) = (1 << scale, SplitMix64::new(500));
    let numbers = shuffled(nodes);
    let [a, b, c] = QUADRANTS;
    let [past_a, past_b, past_c] = [a, a + b, a + b + c].map(|sum| (sum * u64::MAX as f64) as u64);
    let edge = || {
        let (row, column) = (0..scale).fold((0, 0), |(row, column), _| {
            let draw = random.draw();
            let quadrant =
                usize::from(draw >= past_a) + usize::from(draw >= past_b) + usize::from(draw >= past_c);
            (2 * row + quadrant / 2, 2 * column + quadrant % 2)
        });
        (numbers[row], numbers[column])
    };
    let edges: Vec<_> = std::iter::repeat_with(edge).take(EDGE_FACTOR << scale).collect();
    let degrees =
        tally(nodes, edges.iter().filter(|(from, to)| from != to).flat_map(|&(from, to)| [from, to]));
    // The numbers are shuffled, so the first ones are a random sample.
    let roots = (0..nodes).filter(|&node| degrees[node as usize] > 0).take(RMAT_ROOTS).collect();
    Workload::undirected(nodes, edges, roots)
}

/// Each node is joined to its four neighbours, and the search starts in a corner.
pub fn grid(side: u32) -> Result<Workload> {
    let numbers = shuffled(side * side);
    let across = numbers.chunks(side as usize).flat_map(|row| row.windows(2).map(|pair| (pair[0], pair[1])));
    let down = numbers.iter().copied().zip(numbers[side as usize..].iter().copied());
    Workload::undirected(side * side, across.chain(down).collect(), vec![numbers[0]])
}

pub fn path(nodes: u32) -> Result<Workload> {
    let numbers = shuffled(nodes);
    let graph = Graph::from_edges(nodes, numbers.windows(2).map(|pair| (pair[0], pair[1])))?;
    Ok(Workload::directed(graph, Direction::Forward, vec![numbers[0]]))
}

/// In order, one round in place could run the length of a path.
fn shuffled(nodes: u32) -> Vec<u32> {
    let (mut numbers, mut random) = (Vec::from_iter(0..nodes), SplitMix64::new(nodes.into()));
    (1..numbers.len())
        .rev()
        .for_each(|last| numbers.swap(last, (random.draw() % (last as u64 + 1)) as usize));
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_edges(workload: &Workload) -> u64 {
        let nodes = workload.graph.node_count();
        workload.traversed_edges(&NodeSet::from_nodes(nodes, 0..nodes).unwrap())
    }

    #[test]
    fn an_undirected_edge_is_stored_twice_and_counts_once() {
        let grid = grid(10).unwrap();
        assert_eq!((grid.graph.edge_count(), all_edges(&grid)), (360, 180));
        assert_eq!(grid.graph.edges_from(grid.searches[0][0]).count(), 2);
    }

    #[test]
    fn rmat_is_skewed_and_counts_its_repeated_edges() {
        let rmat = rmat(10).unwrap();
        assert_eq!(all_edges(&rmat), 16 * 1024);
        // The hub starts an edge with a chance of 0.76^10, so 1,053 are expected, give or take 31.
        assert!((900..1200).contains(rmat.input_edges.iter().max().unwrap()));
        assert_eq!(rmat.searches.len(), RMAT_ROOTS);
        assert!(
            rmat.searches.iter().all(|seeds| rmat.graph.edges_from(seeds[0]).any(|edge| edge.to != seeds[0]))
        );
    }
}
