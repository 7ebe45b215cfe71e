//! The tree as heads and kinds with their children, for a tool that treats them all alike, as the reducer does.
#![allow(missing_docs)]

use crate::expr::{Expr, Head};
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::origin::Origin;
use crate::program::Program;
pub use crate::verify::expression_types;
pub use crate::walk::{ExprWalk, Met, Visit, walk};

pub fn head(expr: &Expr) -> Head {
    expr.head().into_owned()
}

pub fn term(head: Head, operands: Vec<Expr>) -> Expr {
    Expr::new(head, operands, Origin::default())
}

/// Regions and collectives have none.
pub fn kind(node: &Node) -> Option<&Kind> {
    if let Node::Statement(statement) = node { Some(&statement.kind) } else { None }
}

pub fn statement(kind: Kind, operands: Vec<Expr>, blocks: Vec<Vec<Node>>) -> Node {
    Node::new(kind, operands, blocks, Origin::default())
}

pub fn names_mut(node: &mut Node) -> Vec<&mut Ident> {
    node.names_mut()
}

pub fn operands(program: &Program) -> impl Iterator<Item = &Expr> {
    program.operands()
}

/// Whether it has a call that is listed as statements.
pub fn has_flow(program: &Program) -> bool {
    program.operands().any(Expr::has_flow)
}
