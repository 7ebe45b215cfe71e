//! Comparing, hashing and dropping trees of any depth, with no recursion but on small expressions.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::expr::{Address, Expr, SMALL, Term};
use crate::function::{Definition, Function, callees};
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
    exprs: Vec<(&'a Expr, &'a Expr)>,
    blocks: Vec<(&'a [Node], &'a [Node])>,
    /// The pairs of large expressions, and of functions, that are equal unless something else is not.
    seen: FxHashSet<[Option<Address>; 2]>,
}

impl<'a> Comparison<'a> {
    fn exprs(&mut self, left: &'a [Expr], right: &'a [Expr]) -> bool {
        self.exprs.extend(left.iter().zip(right));
        while let Some((a, b)) = self.exprs.pop() {
            let pair = [a.address(), b.address()];
            let may_recur = a.recurring(false).or(b.recurring(false)).is_some();
            if pair[0].is_some() && pair[0] == pair[1] || may_recur && !self.seen.insert(pair) {
                continue;
            }
            let is_same_head = match (a.as_call(), b.as_call()) {
                (Some(a), Some(b)) => a.1 == b.1 && self.functions(a.0, b.0),
                _ => a.head() == b.head(),
            };
            if a.size() != b.size() || a.operands().len() != b.operands().len() || !is_same_head {
                return false;
            }
            self.exprs.extend(a.operands().iter().zip(b.operands()));
        }
        left.len() == right.len()
    }

    /// Compares their headers, and leaves their bodies for later.
    fn functions(&mut self, a: &'a Function, b: &'a Function) -> bool {
        let is_new = self.seen.insert([Some(a.address()), Some(b.address())]);
        self.blocks.extend(is_new.then_some((a.body(), b.body())));
        (a.generics().len(), a.params(), a.result()) == (b.generics().len(), b.params(), b.result())
    }

    fn nodes(&mut self, left: &'a [Node], right: &'a [Node]) -> bool {
        std::ptr::eq(left, right)
            || left.len() == right.len()
                && left.iter().zip(right).all(|(a, b)| {
                    self.blocks.extend(a.blocks().zip(b.blocks()));
                    label(a) == label(b) && self.exprs(a.operands(), b.operands())
                })
    }

    /// Whether `first` holds, and all that it leaves for later.
    fn holds(first: impl FnOnce(&mut Self) -> bool) -> bool {
        let mut comparison = Self::default();
        let mut is_equal = first(&mut comparison);
        while is_equal && let Some((left, right)) = comparison.blocks.pop() {
            is_equal = comparison.nodes(left, right);
        }
        is_equal
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        Comparison::holds(|it| it.exprs(std::slice::from_ref(self), std::slice::from_ref(other)))
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        Comparison::holds(|it| it.nodes(std::slice::from_ref(self), std::slice::from_ref(other)))
    }
}

impl PartialEq for Block {
    fn eq(&self, other: &Self) -> bool {
        Comparison::holds(|it| it.nodes(&self.0, &other.0))
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        Comparison::holds(|it| it.functions(self, other))
    }
}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.params(), self.result(), self.body().len()).hash(state);
    }
}

impl Eq for Function {}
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

impl Drop for Definition {
    fn drop(&mut self) {
        // Its callees outlive its body, so that each is dropped here, and not within its caller.
        let detach = |definition: &mut Self, pending: &mut Vec<Function>| {
            if std::mem::take(&mut definition.summary.depth) > 1 {
                pending.extend(callees(&definition.body.0).into_iter().cloned());
                definition.body = Block::empty();
            }
        };
        let mut pending = Vec::new();
        detach(self, &mut pending);
        while let Some(callee) = pending.pop() {
            Arc::into_inner(callee.0).iter_mut().for_each(|callee| detach(callee, &mut pending));
        }
    }
}
