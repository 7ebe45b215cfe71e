//! Makes a host's `return`s skip the rest of the host, and not the guest that follows it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::{Taken, rename};
use super::returns::without_returns;
use crate::expr::{Expr, Head};
use crate::function::{Function, called_by};
use crate::ident::Ident;
use crate::node::{Kind, Node};
use crate::program::Program;
use crate::types::DataType;
use crate::view::NodeKind;

/// A value for one of the guest's parameters, in the scope of the host's end.
pub(super) struct Given {
    pub param: Ident,
    pub ty: DataType,
    pub value: Expr,
}

/// The host's statements, ready for a guest to follow. The values in `given` are changed to suit.
pub(super) fn make_way(
    host: &Program,
    given: &mut [Given],
    arguments: &FxHashSet<&Ident>,
    taken: &mut Taken,
) -> Vec<Node> {
    let first_return =
        host.body().iter().position(|node| node.walk().any(|it| it.kind() == NodeKind::Return));
    // The values go along, to follow the names.
    let values = given.iter().map(|given| Node::atomic(given.value.clone()));
    let with_values = host.clone().with_body(host.body().iter().cloned().chain(values).collect());
    // A name that the host does not know must stay unknown, whatever is declared below.
    for expr in given.iter().flat_map(|given| given.value.walk()) {
        taken.extend(name_in(expr).as_ref());
    }
    // Locals give way to the arguments. Where declarations will move, none may hide another either.
    let mut declared = FxHashSet::default();
    let give_way = |name: &Ident| {
        let hides = arguments.contains(name) || first_return.is_some() && !declared.insert(name.bare());
        if hides { taken.claim(name) } else { name.clone() }
    };
    let mut body = rename(&with_values, FxHashMap::default(), give_way).body().to_vec();
    for (given, node) in given.iter_mut().zip(body.split_off(host.body().len())) {
        given.value = node.operands()[0].clone();
    }
    let Some(first_return) = first_return else { return body };

    // What follows a `return` ends up in an `if`, so whatever must outlive that moves ahead of it.
    let late = body.split_off(first_return);
    let moves = movable(host, &body, &late, given);
    let is_early = |node: &Node| matches!(node.kind(), NodeKind::SharedArray { .. } | NodeKind::Table { .. });
    let (early, mut late): (Vec<Node>, Vec<Node>) = late
        .into_iter()
        .partition(|node| is_early(node) || node.declares().is_some_and(|it| moves.contains(it)));
    body.extend(early);
    let inner: FxHashSet<Ident> = late.iter().filter_map(Node::declares).cloned().collect();
    for given in given.iter_mut().filter(|given| names_in(&given.value).any(|name| inner.contains(&name))) {
        let (name, origin) = (taken.claim(&given.param), &given.param.origin);
        let zero = Expr::cast(given.ty, Expr::bool(false));
        body.push(Node::var(name.clone(), zero));
        let value = std::mem::replace(&mut given.value, Expr::var(name.clone()));
        late.push(Node::new(
            Kind::Assign { name, op: None, part: None },
            vec![value],
            Vec::new(),
            origin.clone(),
        ));
    }
    body.extend(without_returns(&host.clone().with_body(late), taken.claim(&"returned".into())));
    body
}

/// The `let`s in `late` that the given values need, and that would give the same before all of `late`.
fn movable(host: &Program, early: &[Node], late: &[Node], given: &[Given]) -> FxHashSet<Ident> {
    let inputs = host.buffers.iter().filter(|buffer| !buffer.access.is_writable()).map(|buffer| &buffer.name);
    let params = host.params.iter().map(|param| &param.name);
    let is_let = |node: &&Node| matches!(node.kind(), NodeKind::Let { .. });
    let mut fixed: FxHashSet<&Ident> =
        inputs.chain(params).chain(early.iter().filter(is_let).filter_map(Node::declares)).collect();
    let is_table = |node: &&Node| matches!(node.kind(), NodeKind::Table { .. });
    let tables: FxHashSet<&Ident> =
        early.iter().chain(late).filter(is_table).filter_map(Node::declares).collect();
    fixed.extend(&tables);
    let mut candidates = Vec::new();
    for node in late.iter().filter(is_let) {
        let is_fixed = node.operands()[0].walk().all(|expr| match &*expr.head() {
            Head::Name(name) | Head::Load(name) | Head::LoadRun(name, _) => fixed.contains(name),
            Head::Len(name) => {
                tables.contains(name) || host.buffers.iter().any(|buffer| buffer.name == *name)
            }
            Head::Apply(op) => !op.is_group(),
            Head::Call(function, _) => may_run_early(function),
            Head::Literal(_) | Head::Builtin(_) | Head::Construct(_) | Head::Reinterpret(_) => true,
            Head::Part(_) | Head::If | Head::Indices => true,
            Head::UniformLoad(_) | Head::Atomic(..) | Head::Tile(_) | Head::LoadTile(..) => false,
        });
        if let Some(name) = node.declares().filter(|_| is_fixed) {
            fixed.insert(name);
            candidates.push((name, &node.operands()[0]));
        }
    }
    let mut needed: FxHashSet<Ident> = given.iter().flat_map(|given| names_in(&given.value)).collect();
    let mut moves = FxHashSet::default();
    for (name, value) in candidates.into_iter().rev() {
        if needed.contains(name) {
            needed.extend(names_in(value));
            moves.insert(name.clone());
        }
    }
    moves
}

/// Whether a call has no effect, needs no other invocation, and surely ends.
fn may_run_early(function: &Function) -> bool {
    let functions = called_by(function.body()).into_iter().chain([function]);
    let is_group = |expr: &Expr| matches!(*expr.head(), Head::Apply(op) if op.is_group());
    !function.0.summary.has_effect
        && functions.flat_map(Function::body).flat_map(Node::walk).all(|node| {
            !matches!(node.kind(), NodeKind::While { .. })
                && !node.operands().iter().flat_map(Expr::walk).any(is_group)
        })
}

fn name_in(expr: &Expr) -> Option<Ident> {
    expr.head().into_owned().name_mut().map(|name| name.bare())
}

fn names_in(expr: &Expr) -> impl Iterator<Item = Ident> {
    expr.walk().filter_map(name_in)
}
