//! Functions, and their parameters.

use std::sync::Arc;

use rustc_hash::FxHashSet;

#[cfg(doc)]
use crate::expr::Expr;
use crate::ident::Ident;
use crate::location::Location;
use crate::node::{Block, Node};
use crate::summary::Summary;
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
        let summary = Summary::of(&params, result, &body.0);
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

    /// Where its name stands.
    #[doc(hidden)]
    pub fn location(&self) -> Location {
        (&self.0.name.origin).into()
    }

    /// Whether the verifier writes it out at each call, where it can.
    #[doc(hidden)]
    pub fn is_small(&self) -> bool {
        self.0.summary.is_small()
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
        for root in node.operands().iter().filter(|root| root.has_call()) {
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
