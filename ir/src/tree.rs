//! Comparing, hashing and dropping trees of any depth, with no recursion but on small expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::expr::{Address, Expr, SMALL, Term};
use crate::node::{Block, Node};

/// All of a statement but its operands and blocks.
fn label(node: &Node) -> impl Eq + Hash {
    match node {
        Node::Statement(statement) => (Some(&statement.kind), None, None),
        Node::Region { generator, source_region, .. } => (None, Some((generator, source_region)), None),
        _ => (None, None, node.collective()),
    }
}

#[derive(Default)]
struct Comparison<'a> {
    pending: Vec<(&'a Expr, &'a Expr)>,
    /// The pairs of large expressions that are equal, unless something else that was compared is not.
    seen: FxHashSet<[Option<Address>; 2]>,
}

impl<'a> Comparison<'a> {
    fn exprs(&mut self, left: &'a [Expr], right: &'a [Expr]) -> bool {
        self.pending.extend(left.iter().zip(right));
        while let Some((a, b)) = self.pending.pop() {
            let pair = [a.address(), b.address()];
            let may_recur = a.recurring(false).or(b.recurring(false)).is_some();
            if pair[0].is_some() && pair[0] == pair[1] || may_recur && !self.seen.insert(pair) {
                continue;
            }
            if a.size() != b.size() || a.head() != b.head() {
                return false;
            }
            self.pending.extend(a.operands().iter().zip(b.operands()));
        }
        left.len() == right.len()
    }
}

fn nodes_equal(left: &[Node], right: &[Node]) -> bool {
    let (mut comparison, mut pending) = (Comparison::default(), Vec::new());
    let mut next = Some((left, right));
    while let Some((left, right)) = next {
        let is_equal = std::ptr::eq(left, right)
            || left.len() == right.len()
                && left.iter().zip(right).all(|(a, b)| {
                    pending.extend(a.blocks().zip(b.blocks()));
                    label(a) == label(b) && comparison.exprs(a.operands(), b.operands())
                });
        if !is_equal {
            return false;
        }
        next = pending.pop();
    }
    true
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Comparison::default().exprs(std::slice::from_ref(self), std::slice::from_ref(other))
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        nodes_equal(std::slice::from_ref(self), std::slice::from_ref(other))
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        nodes_equal(&self.0, &other.0)
    }
}

impl Eq for Expr {}
impl Eq for Node {}
impl Eq for Block {}

/// Hashes look at this many nodes only, since shared subtrees can make a small tree endless to walk.
const HASHED_NODES: usize = 256;

impl Hash for Expr {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let mut pending = vec![self];
        for _ in 0..HASHED_NODES {
            let Some(expr) = pending.pop() else { break };
            expr.head().hash(state);
            pending.extend(expr.operands());
        }
    }
}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_nodes(self.walk(), state);
    }
}

impl Hash for Block {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
        hash_nodes(self.0.iter().flat_map(Node::walk), state);
    }
}

fn hash_nodes<'a>(nodes: impl Iterator<Item = &'a Node>, state: &mut impl Hasher) {
    nodes.take(HASHED_NODES).for_each(|node| (label(node), node.operands()).hash(state));
}

impl<Operands: AsMut<[Expr]> + ?Sized> Drop for Term<Operands> {
    #[inline]
    fn drop(&mut self) {
        if self.size > SMALL {
            drop_large(self.operands.as_mut());
        }
    }
}

fn drop_large(operands: &mut [Expr]) {
    let detach = |operands: &mut [Expr], pending: &mut Vec<Expr>| {
        let large = operands.iter_mut().filter(|operand| operand.is_large());
        pending.extend(large.map(|operand| std::mem::replace(operand, Expr::InvocationId { axis: 0 })));
    };
    let mut pending = Vec::new();
    detach(operands, &mut pending);
    while let Some(mut expr) = pending.pop() {
        if let Expr::Term(term) = &mut expr
            && let Some(term) = Arc::get_mut(term)
        {
            detach(&mut term.operands, &mut pending);
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let take = |nodes: &mut Arc<Vec<Node>>| Arc::get_mut(nodes).map(std::mem::take);
        let (mut next, mut pending) = (take(&mut self.0), Vec::new());
        while let Some(mut nodes) = next {
            for node in &mut nodes {
                if let Node::Region { body, .. } = node {
                    pending.extend(take(body));
                } else if let Node::Statement(statement) = node {
                    statement.blocks.iter_mut().for_each(|block| pending.extend(take(&mut block.0)));
                }
            }
            next = pending.pop();
        }
    }
}
