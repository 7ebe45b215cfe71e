//! Walks over trees of any depth, with no recursion.

use crate::expr::Expr;
use crate::node::{Kind, Node};
use crate::program::Program;

/// One moment in a walk over statements.
#[derive(Clone, Copy)]
pub(crate) enum Visit<'a> {
    /// A statement begins. Its first block, if it has one, follows.
    Enter(&'a Node),
    /// This `if` goes on to its `else` block, which is not empty.
    Else(&'a Node, &'a [Node]),
    /// A statement with blocks ends.
    Leave(&'a Node),
}

/// Visits statements in the order of their text.
pub(crate) fn walk(nodes: &[Node]) -> impl Iterator<Item = Visit<'_>> {
    let mut rest = nodes.iter();
    // For each open statement: what follows it, and its `else` block if that is still to come.
    let mut open: Vec<(&Node, std::slice::Iter<'_, Node>, &[Node])> = Vec::new();
    std::iter::from_fn(move || {
        if let Some(node) = rest.next() {
            if let Some(block) = node.block(0) {
                open.push((node, std::mem::replace(&mut rest, block.iter()), node.block(1).unwrap_or(&[])));
            }
            return Some(Visit::Enter(node));
        }
        let (owner, _, otherwise) = open.last_mut()?;
        let otherwise = std::mem::take(otherwise);
        if !otherwise.is_empty() {
            rest = otherwise.iter();
            return Some(Visit::Else(owner, otherwise));
        }
        let (node, following, _) = open.pop()?;
        rest = following;
        Some(Visit::Leave(node))
    })
}

/// Whether an `else` block is one `if`, and so an `else if`.
pub(crate) fn is_else_if(otherwise: &[Node]) -> bool {
    matches!(otherwise, [Node::Statement(only)] if only.kind == Kind::If)
}

fn statements(nodes: &[Node]) -> impl Iterator<Item = &Node> {
    walk(nodes).filter_map(|visit| if let Visit::Enter(node) = visit { Some(node) } else { None })
}

impl Program {
    /// Every statement, in the order of the text.
    ///
    /// ```
    /// use twinlane_ir::{Expr, ExprKind, Node, Program};
    ///
    /// let program: Program = "kernel k(a: read_write u32[]) workgroup(1) {
    ///     if a[0] > 0 { a[0] = a[a[1]]; }
    /// }"
    /// .parse()?;
    /// let exprs = program.walk().flat_map(Node::operands).flat_map(Expr::walk);
    /// assert_eq!(exprs.filter(|expr| matches!(expr.kind(), ExprKind::Load { .. })).count(), 3);
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    pub fn walk(&self) -> impl Iterator<Item = &Node> {
        statements(self.body())
    }
}

impl Node {
    /// This statement and then all within it, in the order of the text.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        statements(std::slice::from_ref(self))
    }

    /// Its blocks: the body of a loop or a region, or both arms of an `if`, even if they are empty.
    pub fn blocks(&self) -> impl Iterator<Item = &[Self]> {
        (0..).map_while(|index| self.block(index))
    }
}

impl Expr {
    /// This expression and all within it, each before its operands, from left to right.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        self.walk_with_depth().map(|(_, expr)| expr)
    }

    pub(crate) fn walk_with_depth(&self) -> impl Iterator<Item = (usize, &Self)> {
        let mut pending = vec![(0, self)];
        std::iter::from_fn(move || {
            let (depth, expr) = pending.pop()?;
            pending.extend(expr.operands().iter().rev().map(|operand| (depth + 1, operand)));
            Some((depth, expr))
        })
    }
}
