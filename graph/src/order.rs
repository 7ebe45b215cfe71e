//! Depth-first orders, in which facts cross most edges in a single sweep.

use crate::Graph;
use crate::kinds::counts;

/// Depth-first walks over the edges that count. It keeps its own stack, so depth is no limit.
pub(crate) struct Walk<'a> {
    graph: &'a Graph,
    mask: Option<u32>,
    is_seen: Vec<bool>,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(graph: &'a Graph, mask: Option<u32>) -> Self {
        Self { graph, mask, is_seen: vec![false; graph.node_count() as usize] }
    }

    /// The targets of a node's edges that count.
    pub(crate) fn successors(&self, node: u32) -> impl Iterator<Item = u32> + use<'a> {
        let mask = self.mask;
        self.graph.edges_from(node).filter(move |edge| counts(edge.kind, mask)).map(|edge| edge.to)
    }

    /// The nodes that the roots reach, in reverse postorder: only an edge that closes a cycle leads to
    /// an earlier one. The time follows what is reached, and not the size of the graph.
    pub(crate) fn reverse_postorder(&mut self, roots: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let (mut order, mut stack) = (Vec::new(), Vec::new());
        for root in roots {
            if self.discover(root) {
                stack.push((root, self.successors(root)));
            }
            while let Some((node, successors)) = stack.last_mut() {
                if let Some(next) = successors.find(|&next| self.discover(next)) {
                    stack.push((next, self.successors(next)));
                } else {
                    order.push(*node);
                    stack.pop();
                }
            }
        }
        for &node in &order {
            self.is_seen[node as usize] = false;
        }
        order.reverse();
        order
    }

    fn discover(&mut self, node: u32) -> bool {
        !std::mem::replace(&mut self.is_seen[node as usize], true)
    }
}
