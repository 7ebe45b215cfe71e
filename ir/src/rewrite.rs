//! Rewrites trees of any depth from their leaves up, with no recursion.

use std::mem::take;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::expr::{Address, Expr, Head};
use crate::function::{Function, called_by};
use crate::ident::Ident;
use crate::node::{Block, Node};
use crate::program::Program;
use crate::walk::{Visit, walk};

/// A pass over a program's statements, for [`Program::rewrite`]. By default each method changes nothing.
///
/// The calls come in the order of the text, each part before its whole. For one statement they are:
/// [`expr`](Self::expr) for all within its operands; for each of its blocks
/// [`enter_block`](Self::enter_block), the calls for the statements there, and
/// [`leave_block`](Self::leave_block); and last [`node`](Self::node). What a method gives is not visited.
///
/// The functions that the program calls come before its body: each once, and after those that it calls. A call
/// that the pass meets holds the function as the pass has left it.
///
/// An expression of more than 64 terms that clones share is visited only where it first appears in a
/// statement, as for [`Expr::rewrite`].
///
/// ```
/// use twinlane_ir::{Node, NodeKind, Program, Rewriter};
///
/// /// Drops what follows a `return` in its block.
/// struct Unreachable;
///
/// impl Rewriter for Unreachable {
///     fn leave_block(&mut self, mut nodes: Vec<Node>) -> Vec<Node> {
///         if let Some(exit) = nodes.iter().position(|node| node.kind() == NodeKind::Return) {
///             nodes.truncate(exit + 1);
///         }
///         nodes
///     }
/// }
///
/// let program: Program = "kernel k() workgroup(1) { return; barrier(); }".parse()?;
/// assert_eq!(program.rewrite(&mut Unreachable).body(), [Node::return_early()]);
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
pub trait Rewriter {
    /// Gives what takes the place of an expression, whose operands are rewritten already.
    fn expr(&mut self, expr: Expr) -> Expr {
        expr
    }

    /// The same, for a pass that needs the expression as it was before, as [`Types::of`](crate::Types::of) does.
    /// By default it calls [`expr`](Self::expr).
    fn expr_from(&mut self, original: &Expr, expr: Expr) -> Expr {
        let _ = original;
        self.expr(expr)
    }

    /// Whether [`expr`](Self::expr) would give the same now as in the statements before. It is asked as each
    /// statement begins, and `true` saves visiting again the large expressions that it shares with those.
    fn keeps_results(&mut self) -> bool {
        false
    }

    /// Gives what takes the place of a statement, whose operands and blocks are rewritten already.
    fn node(&mut self, node: Node) -> Vec<Node> {
        vec![node]
    }

    /// The same, for a pass that needs the statement as it was before. By default it calls [`node`](Self::node).
    fn node_from(&mut self, original: &Node, node: Node) -> Vec<Node> {
        let _ = original;
        self.node(node)
    }

    /// Whether to go into a function, whose names are its own. If not, it stays as it is, with all that it calls.
    fn enter_function(&mut self, function: &Function) -> bool {
        let _ = function;
        true
    }

    /// Gives what calls are to hold in place of a function, whose body is rewritten already.
    fn leave_function(&mut self, function: Function) -> Function {
        function
    }

    /// A block of `owner` begins, which is as it was before the pass. The body of the kernel or of a function
    /// has no owner. An `if` always has two blocks.
    fn enter_block(&mut self, owner: Option<&Node>) {
        let _ = owner;
    }

    /// The innermost open block ends. Gives what takes the place of its rewritten statements.
    fn leave_block(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        nodes
    }
}

/// What the large expressions that may appear again have become.
type Results = FxHashMap<Address, Expr>;

/// What the functions that a pass went into have become.
type Functions = FxHashMap<Address, Function>;

/// A pass made of a function for expressions and one for statements.
struct Replacing<E, N>(E, N);

impl<E: FnMut(&Expr, Expr) -> Expr, N: FnMut(Node) -> Vec<Node>> Rewriter for Replacing<E, N> {
    fn expr_from(&mut self, original: &Expr, expr: Expr) -> Expr {
        self.0(original, expr)
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        self.1(node)
    }

    fn keeps_results(&mut self) -> bool {
        true
    }
}

fn rewrite_callees(body: &[Node], rewriter: &mut (impl Rewriter + ?Sized)) -> Functions {
    let mut functions = Functions::default();
    for old in called_by(body) {
        let new = rewrite_function(old, &functions, rewriter);
        functions.extend(new.map(|new| (old.address(), new)));
    }
    functions
}

fn rewrite_function(
    old: &Function,
    functions: &Functions,
    rewriter: &mut (impl Rewriter + ?Sized),
) -> Option<Function> {
    let body = rewriter.enter_function(old).then(|| rewrite_body(old.body(), functions, rewriter))?;
    Some(rewriter.leave_function(old.with_body(body)))
}

fn rewrite_body(body: &[Node], functions: &Functions, rewriter: &mut (impl Rewriter + ?Sized)) -> Vec<Node> {
    // Each open statement, after those before it in its block.
    let mut open: Vec<(Vec<Node>, Node)> = Vec::new();
    let (mut nodes, mut results) = (Vec::new(), Results::default());
    rewriter.enter_block(None);
    for visit in walk(body) {
        let (old, finished) = match visit {
            Visit::Enter(old) => {
                if !rewriter.keeps_results() {
                    results = Results::default();
                }
                let node = old.map_operands(|root| {
                    root.rewrite_with(&mut results, functions, |old, new| rewriter.expr_from(old, new))
                });
                if old.block(0).is_some() {
                    open.push((take(&mut nodes), node));
                    rewriter.enter_block(Some(old));
                } else {
                    nodes.extend(rewriter.node_from(old, node));
                }
                continue;
            }
            Visit::Else(old, _) | Visit::Leave(old) => (old, rewriter.leave_block(take(&mut nodes))),
        };
        let (before, mut node) = open.pop().expect("a walk leaves only what it entered");
        match (visit, old.block(1)) {
            (Visit::Else(..), _) => {
                node.set_block(0, finished);
                open.push((before, node));
                rewriter.enter_block(Some(old));
                continue;
            }
            (_, None) => node.set_block(0, finished),
            // A walk passes over an empty `else`.
            (_, Some([])) => {
                node.set_block(0, finished);
                rewriter.enter_block(Some(old));
                node.set_block(1, rewriter.leave_block(Vec::new()));
            }
            (_, Some(_)) => node.set_block(1, finished),
        }
        nodes = before;
        nodes.extend(rewriter.node_from(old, node));
    }
    rewriter.leave_block(nodes)
}

impl Function {
    /// The function as a pass leaves it and those that it calls, as for [`Program::rewrite`].
    #[must_use]
    pub fn rewrite(&self, rewriter: &mut (impl Rewriter + ?Sized)) -> Self {
        let functions = rewrite_callees(self.body(), rewriter);
        rewrite_function(self, &functions, rewriter).unwrap_or_else(|| self.clone())
    }
}

impl Program {
    /// The program as a pass leaves it. The header stays as it is, and the result is not verified.
    ///
    /// What is kept remembers where it was written, and what the pass builds has the pass's call site.
    #[must_use]
    pub fn rewrite(&self, rewriter: &mut (impl Rewriter + ?Sized)) -> Self {
        let functions = rewrite_callees(self.body(), rewriter);
        self.clone().with_body(rewrite_body(self.body(), &functions, rewriter))
    }

    /// [`rewrite`](Self::rewrite) with a pass that only replaces expressions, each after its operands.
    /// A large one that clones share is visited once in the kernel, and once in each function.
    #[must_use]
    pub fn rewrite_exprs(&self, mut replace: impl FnMut(Expr) -> Expr) -> Self {
        self.rewrite_exprs_from(|_, expr| replace(expr))
    }

    /// The same, and `replace` is first given the expression as it was before, whose [type](Self::types) is known.
    #[must_use]
    pub fn rewrite_exprs_from(&self, replace: impl FnMut(&Expr, Expr) -> Expr) -> Self {
        self.rewrite(&mut Replacing(replace, |node| vec![node]))
    }

    /// [`rewrite`](Self::rewrite) with a pass that only replaces statements, each after those within it.
    ///
    /// ```
    /// use twinlane_ir::{NodeKind, Program};
    ///
    /// let program: Program = r#"kernel k(n: u32) workgroup(1) { assert(n > 0, "none"); }"#.parse()?;
    /// let trusting = program.rewrite_nodes(|node| match node.kind() {
    ///     NodeKind::Assert { .. } => vec![],
    ///     _ => vec![node],
    /// });
    /// assert!(trusting.body().is_empty());
    /// # Ok::<(), twinlane_ir::Error>(())
    /// ```
    #[must_use]
    pub fn rewrite_nodes(&self, replace: impl FnMut(Node) -> Vec<Node>) -> Self {
        self.rewrite(&mut Replacing(|_: &Expr, expr| expr, replace))
    }
}

/// The name that `rename` gives for this one, if it gives any, in the same place.
fn apply_renaming(name: &mut Ident, rename: impl FnOnce(&str) -> Option<Ident>) {
    if let Some(new) = rename(name.as_str()) {
        *name = new.written_at(name.origin.clone());
    }
}

impl Node {
    pub(crate) fn set_block(&mut self, index: usize, nodes: Vec<Node>) {
        match self {
            Self::Statement(statement) => statement.blocks[index] = Block(Arc::new(nodes)),
            Self::Region { body, .. } => *body = Arc::new(nodes),
            _ => unreachable!("only statements and regions have blocks"),
        }
    }

    /// The same statement, with each of its [`operands`](Self::operands) replaced.
    #[must_use]
    pub fn map_operands(&self, mut replace: impl FnMut(&Expr) -> Expr) -> Self {
        let mut node = self.clone();
        if let Self::Statement(statement) = &mut node {
            // A type is known only for the original, and not for its clone.
            statement.operands.iter_mut().zip(self.operands()).for_each(|(new, old)| *new = replace(old));
        }
        node
    }

    /// The same statement, with each of its [`blocks`](Self::blocks) replaced.
    #[must_use]
    pub fn map_blocks(&self, mut replace: impl FnMut(&[Self]) -> Vec<Self>) -> Self {
        let mut node = self.clone();
        self.blocks().enumerate().for_each(|(index, block)| node.set_block(index, replace(block)));
        node
    }

    /// The same statement, with the names that it declares or writes to, or a collective's buffers,
    /// replaced where `rename` gives one. Its operands and blocks stay as they are.
    #[must_use]
    pub fn map_names(&self, mut rename: impl FnMut(&str) -> Option<Ident>) -> Self {
        let mut node = self.clone();
        node.names_mut().into_iter().for_each(|name| apply_renaming(name, &mut rename));
        node
    }
}

impl Expr {
    /// Replaces each expression within this one after its operands, from left to right, and last itself.
    ///
    /// A part of more than 64 terms that clones share is visited only where it first appears, and its result
    /// stands in each of its places. In an expression with an atomic or a `uniform_load`, whose every place
    /// counts, that holds only from 65,535 terms on. The functions that it calls stay as they are.
    #[must_use]
    pub fn rewrite(&self, mut replace: impl FnMut(Self) -> Self) -> Self {
        self.rewrite_with(&mut Results::default(), &Functions::default(), |_, expr| replace(expr))
    }

    fn rewrite_with(
        &self,
        results: &mut Results,
        functions: &Functions,
        mut replace: impl FnMut(&Self, Self) -> Self,
    ) -> Self {
        let is_written_out = self.has_effect() && self.size() < u16::MAX;
        // Each expression that is under way, with its operands so far.
        let mut open = Vec::new();
        let (mut old, mut operands) = (self, Vec::new());
        loop {
            let address = old.recurring(open.is_empty()).filter(|_| !is_written_out);
            let new = if let Some(known) = address.and_then(|address| results.get(&address)) {
                known.clone()
            } else if let Some(next) = old.operands().get(operands.len()) {
                open.push((std::mem::replace(&mut old, next), take(&mut operands)));
                continue;
            } else {
                let callee = old.as_call().and_then(|(function, types)| {
                    Some(Head::Call(functions.get(&function.address())?.clone(), types.into()))
                });
                let new = match callee {
                    Some(head) => replace(old, Self::new(head, operands, old.origin().clone())),
                    None => replace(old, old.with_operands(operands)),
                };
                results.extend(address.map(|address| (address, new.clone())));
                new
            };
            let Some(parent) = open.pop() else { return new };
            (old, operands) = parent;
            operands.push(new);
        }
    }

    /// The same expression, with each of its [`operands`](Self::operands) replaced.
    #[must_use]
    pub fn map_operands(&self, replace: impl FnMut(&Self) -> Self) -> Self {
        self.with_operands(self.operands().iter().map(replace).collect())
    }

    /// The same expression, with the value or the array that it names replaced where `rename` gives one.
    /// Its operands stay as they are.
    #[must_use]
    pub fn map_names(&self, mut rename: impl FnMut(&str) -> Option<Ident>) -> Self {
        let mut head = self.head().into_owned();
        let Some(name) = head.name_mut() else { return self.clone() };
        apply_renaming(name, &mut rename);
        if head == *self.head() {
            return self.clone();
        }
        Self::new(head, self.operands().to_vec(), self.origin().clone())
    }

    /// Shares this expression if the operands are the very ones that it has.
    fn with_operands(&self, operands: Vec<Self>) -> Self {
        let is_same = |(old, new): (&Self, &Self)| {
            old.address() == new.address()
                && (old.address().is_some() || old == new && old.origin().is(new.origin()))
        };
        if self.operands().iter().zip(&operands).all(is_same) {
            return self.clone();
        }
        Self::new(self.head().into_owned(), operands, self.origin().clone())
    }
}
