//! A whole kernel.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::argument::{BufferDecl, ParamDecl};
use crate::error::Error;
use crate::expr::Expr;
use crate::floats::Floats;
use crate::function::{Function, called_by};
use crate::ident::Ident;
use crate::node::{Block, Node};
use crate::types::DataType;

/// A kernel: its arguments, its launch shape and its statements.
///
/// It prints as `.lane` text, and parses from it. Clones share their statements.
///
/// ```
/// use twinlane_ir::{BufferDecl, DataType, Expr, Node, Program};
///
/// let program = Program::wrapped(
///     vec![
///         BufferDecl::read("input", 0, DataType::U32),
///         BufferDecl::output("out", 1, DataType::U32).with_length(Expr::len("input")),
///     ],
///     [256, 1, 1],
///     vec![Node::store("out", Expr::gid_x(), Expr::load("input", Expr::gid_x()) + Expr::u32(1))],
/// );
/// assert_eq!(program.to_string().parse::<Program>()?, program);
/// # Ok::<(), twinlane_ir::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Program {
    /// The buffers, in the order in which inputs are passed and results come back.
    pub buffers: Vec<BufferDecl>,
    /// The invocations of one workgroup on each axis.
    pub workgroup_size: [u32; 3],
    pub(crate) name: Ident,
    pub(crate) params: Vec<ParamDecl>,
    pub(crate) threads: Option<[Expr; 3]>,
    pub(crate) subgroup_size: Option<u32>,
    pub(crate) floats: Floats,
    pub(crate) body: Block,
    pub(crate) misuse: Misuse,
}

/// Why a builder wrote a name that it never declared, for the verifier to report instead.
///
/// That name alone makes the program invalid, so this never tells two programs apart.
#[derive(Clone, Default)]
pub(crate) struct Misuse(pub Option<Error>);

impl PartialEq for Misuse {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Misuse {}

impl Hash for Misuse {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

impl Program {
    /// A kernel named `main`, with no parameters.
    #[track_caller]
    pub fn wrapped(buffers: Vec<BufferDecl>, workgroup_size: [u32; 3], nodes: Vec<Node>) -> Self {
        let body = Block(Arc::new(nodes));
        let (name, misuse) = (Ident::here("main"), Misuse::default());
        Self {
            buffers,
            workgroup_size,
            name,
            params: Vec::new(),
            threads: None,
            subgroup_size: None,
            floats: Floats::Exact,
            body,
            misuse,
        }
    }

    /// Names the kernel.
    #[must_use]
    #[track_caller]
    pub fn with_name(mut self, name: impl Into<Ident>) -> Self {
        self.name = Ident::here(name);
        self
    }

    /// Adds a scalar parameter, which is set at each dispatch.
    #[must_use]
    #[track_caller]
    pub fn with_param(mut self, name: impl Into<Ident>, ty: DataType) -> Self {
        self.params.push(ParamDecl { name: Ident::here(name), ty });
        self
    }

    /// Sets how many invocations the default grid covers on x, with one on y and z.
    #[must_use]
    pub fn with_threads(self, x: Expr) -> Self {
        self.with_threads_3d([x, one_thread(), one_thread()])
    }

    /// Sets how many invocations the default grid covers on each axis.
    #[must_use]
    pub fn with_threads_3d(mut self, threads: [Expr; 3]) -> Self {
        self.threads = Some(threads);
        self
    }

    /// `subgroup(size)`: gives it subgroups of so many consecutive invocations, on every backend.
    #[must_use]
    pub fn with_subgroup_size(mut self, size: u32) -> Self {
        self.subgroup_size = Some(size);
        self
    }

    /// `floats(native)`, or the default.
    #[must_use]
    pub fn with_floats(mut self, floats: Floats) -> Self {
        self.floats = floats;
        self
    }

    /// Replaces the statements.
    #[must_use]
    pub fn with_body(mut self, nodes: Vec<Node>) -> Self {
        self.body = Block(Arc::new(nodes));
        self
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The scalar parameters, in declaration order.
    pub fn params(&self) -> &[ParamDecl] {
        &self.params
    }

    /// What the default grid covers on each axis, if that was set.
    pub fn threads(&self) -> Option<&[Expr; 3]> {
        self.threads.as_ref()
    }

    /// The size of its subgroups, if it asks for one.
    pub fn subgroup_size(&self) -> Option<u32> {
        self.subgroup_size
    }

    /// What it asks of its floats.
    pub fn floats(&self) -> Floats {
        self.floats
    }

    /// The functions that it calls, directly or not: each once, and after all that it calls.
    pub fn functions(&self) -> Vec<&Function> {
        called_by(self.body())
    }

    pub(crate) fn argument_names(&self) -> impl Iterator<Item = &Ident> + Clone {
        self.buffers.iter().map(|buffer| &buffer.name).chain(self.params.iter().map(|param| &param.name))
    }

    /// The expressions of the header and of every statement, in the order of the text.
    pub(crate) fn operands(&self) -> impl Iterator<Item = &Expr> {
        let header =
            self.buffers.iter().flat_map(|buffer| &buffer.length).chain(self.threads.iter().flatten());
        header.chain(self.walk().flat_map(Node::operands))
    }

    /// The outermost statements. [`walk`](Self::walk) reaches all.
    pub fn body(&self) -> &[Node] {
        &self.body.0
    }
}

/// What `threads` has on an axis that it leaves out.
pub(crate) fn one_thread() -> Expr {
    Expr::count(1)
}
