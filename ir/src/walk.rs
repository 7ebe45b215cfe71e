//! Walks over trees of any depth, with no recursion.

use rustc_hash::FxHashSet;

use crate::expr::{Address, Expr};
use crate::node::{Kind, Node};
use crate::program::Program;

/// One moment in a walk over statements.
#[derive(Clone, Copy)]
pub enum Visit<'a> {
    /// A statement begins. Its first block, if it has one, follows.
    Enter(&'a Node),
    /// This `if` goes on to its `else` block, which is not empty.
    Else(&'a Node, &'a [Node]),
    /// A statement with blocks ends.
    Leave(&'a Node),
}

/// Visits statements in the order of their text.
pub fn walk(nodes: &[Node]) -> impl Iterator<Item = Visit<'_>> {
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
    ///
    /// A part of more than 64 terms that clones share comes only where it first appears.
    pub fn walk(&self) -> impl Iterator<Item = &Self> {
        let mut walk = ExprWalk::default();
        walk.start(self);
        walk.filter(|met| !met.is_repeat).map(|met| met.expr)
    }
}

/// Visits expressions, each before its operands. It goes into a large one only the first time.
#[derive(Default)]
pub struct ExprWalk<'a> {
    pending: Vec<(usize, &'a Expr)>,
    seen: FxHashSet<Address>,
    skips_small: bool,
}

/// An expression, how many others it is within, and whether it is a large one that has come before.
#[allow(missing_docs)]
pub struct Met<'a> {
    pub expr: &'a Expr,
    pub depth: usize,
    pub is_repeat: bool,
}

impl<'a> ExprWalk<'a> {
    /// Goes on with another expression, and remembers those before it.
    pub fn start(&mut self, root: &'a Expr) -> &mut Self {
        self.pending.push((0, root));
        self
    }
}

impl<'a> Iterator for ExprWalk<'a> {
    type Item = Met<'a>;

    fn next(&mut self) -> Option<Met<'a>> {
        let (depth, expr) = self.pending.pop()?;
        let is_repeat = expr.recurring(depth == 0).is_some_and(|address| !self.seen.insert(address));
        if !is_repeat {
            let operands = expr.operands().iter().filter(|operand| !self.skips_small || operand.is_large());
            self.pending.extend(operands.rev().map(|operand| (depth + 1, operand)));
        }
        Some(Met { expr, depth, is_repeat })
    }
}

/// The large expressions that appear more than once among these and their parts.
#[derive(Default)]
pub(crate) struct Repeats(FxHashSet<Address>);

impl Repeats {
    pub fn among<'a>(roots: impl IntoIterator<Item = &'a Expr>) -> Self {
        let (mut walk, mut repeats) =
            (ExprWalk { skips_small: true, ..ExprWalk::default() }, Self::default());
        for root in roots.into_iter().filter(|root| root.is_large()) {
            repeats
                .0
                .extend(walk.start(root).filter(|met| met.is_repeat).filter_map(|met| met.expr.address()));
        }
        repeats
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The expression's address, if it is one of them.
    #[inline]
    pub fn find(&self, expr: &Expr) -> Option<Address> {
        expr.address().filter(|address| self.0.contains(address))
    }
}
