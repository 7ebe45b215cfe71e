//! Makes each `return` skip only the rest of the statements that it stands among.
//!
//! A `return` sets a flag, and leaves its loops by `break`s. Outside loops, what follows is put under an
//! `if`. One loop around it all would be simpler, but a divergent exit from that would taint every barrier.

use crate::expr::{Expr, Head};
use crate::function::Function;
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::op::Op;
use crate::origin::Origin;
use crate::program::Program;
use crate::rewrite::Rewriter;
use crate::view::NodeKind;

/// The body of a valid program, with no `return`. `flag` is a name that nothing has.
pub(super) fn without_returns(program: &Program, flag: Ident) -> Vec<Node> {
    let mut pass = Returns { flag, times_set: 0, blocks: Vec::new() };
    let mut nodes = program.rewrite(&mut pass).body().to_vec();
    if pass.times_set > 0 {
        nodes.insert(0, Node::var(pass.flag, Expr::bool(false)));
    }
    nodes
}

struct Returns {
    flag: Ident,
    times_set: usize,
    blocks: Vec<Block>,
}

#[derive(Default)]
struct Block {
    in_loop: bool,
    may_return: bool,
    /// Whether a block of the statement at hand may return.
    statement_may_return: bool,
    /// How many statements it has so far.
    length: usize,
    /// The positions of the empty `if`s that are to take all that follows them.
    guards: Vec<usize>,
}

fn is_loop(node: &Node) -> bool {
    matches!(node.kind(), NodeKind::For { .. } | NodeKind::While { .. })
}

fn if_then(condition: Expr, then: Vec<Node>, origin: &Origin) -> Node {
    Node::new(Kind::If, vec![condition], vec![then, Vec::new()], origin.clone())
}

fn unless(condition: Expr, origin: &Origin) -> Node {
    if_then(Expr::new(Head::Apply(Op::Not), vec![condition], origin.clone()), Vec::new(), origin)
}

impl Rewriter for Returns {
    fn enter_function(&mut self, _: &Function) -> bool {
        false
    }

    fn keeps_results(&mut self) -> bool {
        true
    }

    fn node(&mut self, node: Node) -> Vec<Node> {
        let is_outermost = self.blocks.len() == 1;
        let block = self.blocks.last_mut().expect("a statement stands in a block");
        let is_return = node.kind() == NodeKind::Return;
        if !(std::mem::take(&mut block.statement_may_return) || is_return) {
            block.length += 1;
            return vec![node];
        }
        // What is added takes the place of the statement that calls for it, in errors too.
        let origin = &node.origin().clone();
        let statement = |kind, operands| Node::new(kind, operands, Vec::new(), origin.clone());
        let flag = Expr::Name(self.flag.written_at(origin.clone()));
        let set =
            statement(Kind::Assign { name: self.flag.clone(), op: None, part: None }, vec![Expr::bool(true)]);
        let leave = statement(Kind::Break, Vec::new());
        self.times_set += usize::from(is_return);
        let nodes = match node.kind() {
            NodeKind::Return if block.in_loop => vec![set, leave],
            NodeKind::Return => vec![set, unless(flag, origin)],
            _ if block.in_loop && is_loop(&node) => vec![node, if_then(flag, vec![leave], origin)],
            _ if block.in_loop => vec![node],
            // The usual `if c { ...; return; }` needs no flag, so `c` still bounds accesses and the grid.
            NodeKind::If { condition, then: [work @ .., last], otherwise: [], .. }
                if is_outermost && *last == set && !work.iter().flat_map(Node::walk).any(|it| *it == set) =>
            {
                self.times_set -= 1;
                let mut guard = unless(condition.clone(), origin);
                guard.set_block(1, work.to_vec());
                vec![guard]
            }
            _ => vec![node, unless(flag, origin)],
        };
        block.may_return = true;
        block.length += nodes.len();
        block.guards.extend((!block.in_loop).then_some(block.length - 1));
        nodes
    }

    fn enter_block(&mut self, owner: Option<&Node>) {
        let in_loop = owner.is_some_and(is_loop) || self.blocks.last().is_some_and(|outer| outer.in_loop);
        self.blocks.push(Block { in_loop, ..Block::default() });
    }

    fn leave_block(&mut self, mut nodes: Vec<Node>) -> Vec<Node> {
        let block = self.blocks.pop().unwrap_or_default();
        if let Some(outer) = self.blocks.last_mut() {
            outer.statement_may_return |= block.may_return;
        }
        for &guard in block.guards.iter().rev() {
            let rest = nodes.split_off(guard + 1);
            if rest.is_empty() && nodes[guard].operands() == [!Expr::var(&self.flag)] {
                nodes.pop();
            } else {
                nodes[guard].set_block(0, rest);
            }
        }
        nodes
    }
}
