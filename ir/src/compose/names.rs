//! Renames declarations together with their uses.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::expr::Expr;
use crate::ident::Ident;
use crate::node::Node;
use crate::program::Program;
use crate::rewrite::Rewriter;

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
    program.rewrite(&mut Renamer { choose, visible: arguments, blocks: Vec::new(), counters: Vec::new() })
}

struct Renamer<F> {
    choose: F,
    /// The new name for each old one that is in scope.
    visible: FxHashMap<Ident, Ident>,
    /// The declarations of each open block, with what they shadow.
    blocks: Vec<Vec<(Ident, Option<Ident>)>>,
    /// The new names of the open `for`s' variables.
    counters: Vec<Ident>,
}

impl<F: FnMut(&Ident) -> Ident> Renamer<F> {
    fn declare(&mut self, old: &Ident) -> Ident {
        let new = (self.choose)(old);
        let shadowed = self.visible.insert(old.bare(), new.clone());
        self.blocks.last_mut().expect("a statement stands in a block").push((old.bare(), shadowed));
        new
    }

    fn new_name(&self, old: &str) -> Option<Ident> {
        self.visible.get(&old.into()).cloned()
    }
}

impl<F: FnMut(&Ident) -> Ident> Rewriter for Renamer<F> {
    fn expr(&mut self, expr: Expr) -> Expr {
        expr.map_names(|old| self.new_name(old))
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        vec![match node.declares() {
            Some(_) if node.block(0).is_some() => node.map_names(|_| self.counters.pop()),
            Some(old) => node.map_names(|_| Some(self.declare(old))),
            None => node.map_names(|old| self.new_name(old)),
        }]
    }

    fn enter_block(&mut self, owner: Option<&Node>) {
        self.blocks.push(Vec::new());
        if let Some(old) = owner.and_then(Node::declares) {
            let new = self.declare(old);
            self.counters.push(new);
        }
    }

    fn leave_block(&mut self, nodes: Vec<Node>) -> Vec<Node> {
        for (old, shadowed) in self.blocks.pop().into_iter().flatten().rev() {
            match shadowed {
                Some(new) => self.visible.insert(old, new),
                None => self.visible.remove(&old),
            };
        }
        nodes
    }
}
