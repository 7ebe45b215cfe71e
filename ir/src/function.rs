//! Functions, and their parameters.

use std::sync::Arc;

use rustc_hash::FxHashSet;

#[cfg(doc)]
use crate::expr::Expr;
use crate::ident::Ident;
use crate::node::{Block, Kind, Node};
use crate::types::DataType;
use crate::walk::ExprWalk;

/// A function that kernels and other functions call, with [`Expr::call`] or [`Node::call`]. Clones share it.
///
/// A call holds the function itself, so a program needs no list of them, and none can call itself. A function
/// sees only its parameters and the built-in values. Its name is for messages and emitted text, and does
/// not count in `==`.
///
/// ```
/// use twinlane_ir::{DataType, Expr, FnParam, Function, Node};
///
/// let square = Function::new(
///     "square",
///     vec![FnParam::value("x", DataType::F32)],
///     Some(DataType::F32),
///     vec![Node::return_value(Expr::var("x") * Expr::var("x"))],
/// );
/// assert_eq!(Expr::call(&square, vec![Expr::f32(3.0)]).to_string(), "square(3.0f32)");
/// ```
#[derive(Clone)]
pub struct Function(pub(crate) Arc<Definition>);

pub(crate) struct Definition {
    pub name: Ident,
    pub generics: Vec<Ident>,
    pub params: Vec<FnParam>,
    pub result: Option<DataType>,
    pub body: Block,
    pub summary: Summary,
}

/// What callers need to know of a function's body, and of those that it calls.
#[derive(Clone, Copy, Default)]
pub(crate) struct Summary {
    /// Its statements and terms, with those of the small functions that it calls.
    pub cost: u32,
    /// The longest chain of calls from it, itself included.
    pub depth: u32,
    /// Whether a call must run each time that it appears.
    pub has_effect: bool,
}

/// A function that costs more stays a function in the emitted text, so that text follows the size of the
/// source and not that of the call tree.
const MOST_INLINED: u32 = 400;

impl Summary {
    fn of(params: &[FnParam], body: &[Node]) -> Self {
        let has_effect =
            params.iter().any(|param| matches!(param.passing, Passing::Var | Passing::ReadWrite));
        let (mut summary, mut walk) = (Self { cost: 0, depth: 1, has_effect }, ExprWalk::default());
        for node in body.iter().flat_map(Node::walk).take(crate::limits::MAX_STATEMENTS + 1) {
            let mut cost = 1;
            match crate::raw::kind(node) {
                Some(Kind::Barrier | Kind::Assert(_) | Kind::Print(_)) => summary.has_effect = true,
                // Each inlined call has private arrays of its own.
                Some(Kind::Array { count, inner, .. }) => {
                    cost = inner.iter().fold(*count, |all, &size| all.saturating_mul(size)).saturating_mul(4);
                }
                _ => {}
            }
            for root in node.operands() {
                summary.has_effect |= root.has_effect();
                for met in walk.start(root) {
                    cost = cost.saturating_add(1);
                    if let Some((callee, _)) = met.expr.as_call() {
                        summary.depth = summary.depth.max(callee.0.summary.depth.saturating_add(1));
                        cost = cost.saturating_add(if callee.is_small() { callee.0.summary.cost } else { 0 });
                    }
                }
            }
            summary.cost = summary.cost.saturating_add(cost);
        }
        summary
    }
}

/// How a function takes an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Passing {
    /// `x: T`: a constant.
    Value,
    /// `x: var T`: a variable, which starts as the argument and is written back to it on return.
    Var,
    /// `a: read T[]`: any array, by reference.
    Read,
    /// `a: read_write T[]`: any array that can be written, by reference.
    ReadWrite,
}

/// One parameter of a [`Function`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FnParam {
    pub(crate) name: Ident,
    pub(crate) passing: Passing,
    pub(crate) ty: DataType,
    pub(crate) rank: u8,
}

impl FnParam {
    #[track_caller]
    fn new(name: impl Into<Ident>, passing: Passing, ty: DataType, rank: u8) -> Self {
        Self { name: Ident::here(name), passing, ty, rank }
    }

    /// `name: ty`
    #[track_caller]
    pub fn value(name: impl Into<Ident>, ty: DataType) -> Self {
        Self::new(name, Passing::Value, ty, 0)
    }

    /// `name: var ty`
    #[track_caller]
    pub fn var(name: impl Into<Ident>, ty: DataType) -> Self {
        Self::new(name, Passing::Var, ty, 0)
    }

    /// `name: read element[]`
    #[track_caller]
    pub fn read(name: impl Into<Ident>, element: DataType) -> Self {
        Self::new(name, Passing::Read, element, 1)
    }

    /// `name: read_write element[]`
    #[track_caller]
    pub fn read_write(name: impl Into<Ident>, element: DataType) -> Self {
        Self::new(name, Passing::ReadWrite, element, 1)
    }

    /// Makes an array parameter take arrays of so many dimensions, as `f32[][]` takes those of two.
    #[must_use]
    pub fn with_rank(self, rank: u8) -> Self {
        Self { rank: if self.rank == 0 { 0 } else { rank.max(1) }, ..self }
    }

    /// The parameter's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// How it is passed.
    pub fn passing(&self) -> Passing {
        self.passing
    }

    /// Its type, or that of its elements.
    pub fn data_type(&self) -> DataType {
        self.ty
    }

    /// An array's number of dimensions, or else 0.
    pub fn rank(&self) -> u8 {
        self.rank
    }
}

impl Function {
    /// `fn name(params) -> result { body }`
    #[track_caller]
    pub fn new(
        name: impl Into<Ident>,
        params: Vec<FnParam>,
        result: Option<DataType>,
        body: Vec<Node>,
    ) -> Self {
        Self::generic(name, Vec::new(), params, result, body)
    }

    /// `fn name<generics>(params) -> result { body }`, in which [`DataType::Generic`] names a type parameter.
    #[track_caller]
    pub fn generic(
        name: impl Into<Ident>,
        generics: Vec<Ident>,
        params: Vec<FnParam>,
        result: Option<DataType>,
        body: Vec<Node>,
    ) -> Self {
        Self::define(Ident::here(name), generics, params, result, Block(Arc::new(body)))
    }

    /// The name keeps its origin.
    pub(crate) fn define(
        name: Ident,
        generics: Vec<Ident>,
        params: Vec<FnParam>,
        result: Option<DataType>,
        body: Block,
    ) -> Self {
        let summary = Summary::of(&params, &body.0);
        Self(Arc::new(Definition { name, generics, params, result, body, summary }))
    }

    /// The same function, with other statements.
    #[must_use]
    pub fn with_body(&self, nodes: Vec<Node>) -> Self {
        let Definition { name, generics, params, result, .. } = &*self.0;
        Self::define(name.clone(), generics.clone(), params.clone(), *result, Block(Arc::new(nodes)))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.name.as_str()
    }

    /// The names of its type parameters.
    pub fn generics(&self) -> &[Ident] {
        &self.0.generics
    }

    /// Its parameters.
    pub fn params(&self) -> &[FnParam] {
        &self.0.params
    }

    /// The type of its value, if it gives one.
    pub fn result(&self) -> Option<DataType> {
        self.0.result
    }

    /// Its outermost statements.
    pub fn body(&self) -> &[Node] {
        &self.0.body.0
    }

    /// What it has in common with its clones alone, for as long as one lives.
    #[doc(hidden)]
    pub fn address(&self) -> *const () {
        Arc::as_ptr(&self.0).cast()
    }

    /// Where its name is written.
    #[doc(hidden)]
    pub fn location(&self) -> crate::location::Location {
        (&self.0.name.origin).into()
    }

    /// Whether the verifier writes it out at each call, where it can.
    #[doc(hidden)]
    pub fn is_small(&self) -> bool {
        self.0.summary.cost <= MOST_INLINED
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Function").field(&self.0.name).finish()
    }
}

/// The function of each call in these statements, in order. A statement that clones share comes once.
pub(crate) fn callees(nodes: &[Node]) -> Vec<&Function> {
    let (mut found, mut walk, mut seen) = (Vec::new(), ExprWalk::default(), FxHashSet::default());
    let mut open = vec![nodes.iter()];
    while let Some(rest) = open.last_mut() {
        let Some(node) = rest.next() else {
            open.pop();
            continue;
        };
        for root in node.operands().iter().filter(|root| root.has_flow()) {
            found.extend(walk.start(root).filter_map(|met| Some(met.expr.as_call()?.0)));
        }
        let first = open.len();
        open.extend(
            node.blocks().filter(|block| !block.is_empty() && seen.insert(block.as_ptr())).map(<[_]>::iter),
        );
        open[first..].reverse();
    }
    found
}

/// The functions that these statements call, directly or not: each once, and after all that it calls.
pub(crate) fn called_by(nodes: &[Node]) -> Vec<&Function> {
    let unvisited = |nodes| callees(nodes).into_iter().rev().map(|function| (function, false));
    let (mut seen, mut order, mut pending) =
        (FxHashSet::default(), Vec::new(), Vec::from_iter(unvisited(nodes)));
    while let Some((function, is_done)) = pending.pop() {
        if is_done {
            order.push(function);
        } else if seen.insert(function.address()) {
            pending.push((function, true));
            pending.extend(unvisited(function.body()));
        }
    }
    order
}
