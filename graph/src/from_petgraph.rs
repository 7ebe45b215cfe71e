//! Graphs from petgraph's.

use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, NodeIndexable};

use crate::csr::check_counts;
use crate::{Error, Graph};

/// With the feature `petgraph-0_8`. For any other version, give its edges to [`Graph::from_edges`].
impl Graph {
    /// Copies a petgraph graph, whose node indices become the node numbers. `kind` gives each edge's kind.
    /// An undirected edge becomes one in each direction, and a removed node's index a node with no edges.
    ///
    /// # Errors
    /// If it is too large.
    pub fn from_petgraph<G>(graph: G, mut kind: impl FnMut(G::EdgeRef) -> u32) -> Result<Self, Error>
    where
        G: IntoEdgeReferences + NodeIndexable + GraphProp,
    {
        check_counts(graph.node_bound(), 0)?;
        let edges = graph.edge_references().flat_map(|edge| {
            let [from, to] = [edge.source(), edge.target()].map(|node| graph.to_index(node) as u32);
            let (kind, goes_back) = (kind(edge), !graph.is_directed() && from != to);
            std::iter::once((from, to, kind)).chain(goes_back.then_some((to, from, kind)))
        });
        Self::from_edges(graph.node_bound() as u32, edges)
    }
}
