//! Comparing, hashing and dropping trees of any depth, with no recursion.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::expr::{Expr, Term};
use crate::ident::Ident;
use crate::node::{Block, CollectiveOp, CommGroup, Kind, Node};
use crate::walk::{Visit, walk};

/// All of a statement but its operands and blocks.
#[derive(PartialEq, Eq, Hash)]
enum Label<'a> {
    Region(&'a Ident, &'a Option<Ident>),
    AllGather(&'a Ident, &'a Ident, CommGroup),
    ReduceScatter(&'a Ident, &'a Ident, CollectiveOp, CommGroup),
    AllReduce(&'a Ident, CollectiveOp, CommGroup),
    Broadcast(&'a Ident, u32, CommGroup),
    Statement(&'a Kind),
}

fn label(node: &Node) -> Label<'_> {
    match node {
        Node::Region { generator, source_region, .. } => Label::Region(generator, source_region),
        Node::AllGather { input, output, group } => Label::AllGather(input, output, *group),
        Node::ReduceScatter { input, output, op, group } => Label::ReduceScatter(input, output, *op, *group),
        Node::AllReduce { buffer, op, group } => Label::AllReduce(buffer, *op, *group),
        Node::Broadcast { buffer, root, group } => Label::Broadcast(buffer, *root, *group),
        Node::Statement(statement) => Label::Statement(&statement.kind),
    }
}

/// Compares two forests. `same` compares two roots, and queues their children.
fn forests_equal<'a, T>(
    left: &'a [T],
    right: &'a [T],
    same: impl Fn(&'a T, &'a T, &mut Vec<(&'a [T], &'a [T])>) -> bool,
) -> bool {
    let mut pending = Vec::new();
    let mut next = Some((left, right));
    while let Some((left, right)) = next {
        let is_shared = std::ptr::eq(left, right);
        if !is_shared
            && (left.len() != right.len() || !left.iter().zip(right).all(|(a, b)| same(a, b, &mut pending)))
        {
            return false;
        }
        next = pending.pop();
    }
    true
}

fn nodes_equal(left: &[Node], right: &[Node]) -> bool {
    forests_equal(left, right, |a, b, pending| {
        pending.extend((0..2).filter_map(|index| a.block(index).zip(b.block(index))));
        label(a) == label(b) && a.operands() == b.operands()
    })
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        forests_equal(std::slice::from_ref(self), std::slice::from_ref(other), |a, b, pending| {
            pending.push((a.operands(), b.operands()));
            a.head() == b.head()
        })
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
        hash_nodes(std::slice::from_ref(self), state);
    }
}

impl Hash for Block {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_nodes(&self.0, state);
    }
}

fn hash_nodes(nodes: &[Node], state: &mut impl Hasher) {
    nodes.len().hash(state);
    for visit in walk(nodes).take(HASHED_NODES) {
        if let Visit::Enter(node) = visit {
            (label(node), node.operands()).hash(state);
        }
    }
}

impl<Operands: AsMut<[Expr]> + ?Sized> Drop for Term<Operands> {
    fn drop(&mut self) {
        let detach = |operands: &mut [Expr], pending: &mut Vec<Expr>| {
            let inner = operands.iter_mut().filter(|operand| !operand.operands().is_empty());
            pending.extend(inner.map(|operand| std::mem::replace(operand, Expr::InvocationId { axis: 0 })));
        };
        let mut pending = Vec::new();
        detach(self.operands.as_mut(), &mut pending);
        while let Some(mut expr) = pending.pop() {
            if let Expr::Term(term) = &mut expr
                && let Some(term) = Arc::get_mut(term)
            {
                detach(&mut term.operands, &mut pending);
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let take = |nodes: &mut Arc<Vec<Node>>| Arc::get_mut(nodes).map(std::mem::take).unwrap_or_default();
        let mut pending = take(&mut self.0);
        while let Some(node) = pending.pop() {
            match node {
                Node::Region { body, .. } => pending.extend(Arc::into_inner(body).unwrap_or_default()),
                Node::Statement(mut statement) => {
                    statement.blocks.iter_mut().for_each(|block| pending.append(&mut take(&mut block.0)));
                }
                _ => {}
            }
        }
    }
}
