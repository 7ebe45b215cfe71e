//! Renames declarations together with their uses.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::Expr;
use crate::function::Function;
use crate::ident::Ident;
use crate::node::Node;
use crate::program::Program;
use crate::rewrite::Rewriter;
use crate::scopes::{Mark, Scopes};

/// The names that are in use.
#[derive(Default)]
pub(super) struct Taken {
    names: FxHashSet<Ident>,
    /// The last number after each stem.
    numbers: FxHashMap<Ident, u32>,
}

impl Taken {
    pub fn extend<'a>(&mut self, names: impl IntoIterator<Item = &'a Ident>) {
        self.names.extend(names.into_iter().map(Ident::bare));
    }

    /// Takes `name`, with a number after it if it is in use.
    pub fn claim(&mut self, name: &Ident) -> Ident {
        let mut claimed = name.bare();
        while !self.names.insert(claimed.clone()) {
            let number = self.numbers.entry(name.bare()).and_modify(|number| *number += 1).or_insert(2);
            claimed = format!("{name}_{number}").into();
        }
        claimed
    }
}

/// Renames each declaration as `choose` says, and the uses of the arguments as `arguments` does.
pub(super) fn rename(
    program: &Program,
    arguments: FxHashMap<Ident, Ident>,
    choose: impl FnMut(&Ident) -> Ident,
) -> Program {
    let mut scopes = Scopes::default();
    arguments.into_iter().for_each(|(old, new)| scopes.declare(old, Some(new)));
    program.rewrite(&mut Renamer {
        choose,
        scopes,
        blocks: Vec::new(),
        counters: Vec::new(),
        has_closed: false,
    })
}

struct Renamer<F> {
    choose: F,
    /// The new name for each old one that is in scope.
    scopes: Scopes<Ident, Ident>,
    blocks: Vec<Mark>,
    /// The new names of the open `for`s' variables.
    counters: Vec<Ident>,
    /// Whether a name has gone out of scope since the last statement began.
    has_closed: bool,
}

impl<F: FnMut(&Ident) -> Ident> Renamer<F> {
    fn declare(&mut self, old: &Ident) -> Ident {
        let new = (self.choose)(old);
        self.scopes.declare(old.bare(), Some(new.clone()));
        new
    }

    fn new_name(&self, old: &str) -> Option<Ident> {
        self.scopes.get(&old.into()).cloned()
    }
}

impl<F: FnMut(&Ident) -> Ident> Rewriter for Renamer<F> {
    fn expr(&mut self, expr: Expr) -> Expr {
        expr.map_names(|old| self.new_name(old))
    }

    fn enter_function(&mut self, _: &Function) -> bool {
        false
    }

    fn keeps_results(&mut self) -> bool {
        !take(&mut self.has_closed) & (take(&mut self.scopes.shadowings) == 0)
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        vec![match node.declares() {
            Some(_) if node.block(0).is_some() => node.map_names(|_| self.counters.pop()),
            Some(old) => node.map_names(|_| Some(self.declare(old))),
            None => node.map_names(|old| self.new_name(old)),
        }]
    }

    fn enter_block(&mut self, owner: Option<&Node>) {
        self.blocks.push(self.scopes.mark());
        if let Some(old) = owner.and_then(Node::declares) {
            let new = self.declare(old);
            self.counters.push(new);
        }
    }

    fn leave_block(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        self.has_closed |= self.scopes.close(self.blocks.pop().unwrap_or_default());
        nodes
    }
}
