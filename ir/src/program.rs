//! A whole kernel, and the arguments that it declares.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::error::Error;
use crate::expr::Expr;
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
        Self { buffers, workgroup_size, name, params: Vec::new(), threads: None, body, misuse }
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

    /// The kernel's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The scalar parameters, in declaration order.
    pub fn params(&self) -> &[ParamDecl] {
        &self.params
    }
}

/// What `threads` has on an axis that it leaves out.
pub(crate) fn one_thread() -> Expr {
    Expr::count(1)
}

/// What a kernel may do with a buffer, and whether it is passed in and comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferAccess {
    /// `read`: an input.
    ReadOnly,
    /// `read_write`: an input that also comes back.
    ReadWrite,
    /// `output`: takes no input, starts as zeros, and comes back.
    Output,
}

impl BufferAccess {
    pub(crate) const ALL: [Self; 3] = [Self::ReadOnly, Self::ReadWrite, Self::Output];

    pub(crate) fn keyword(self) -> &'static str {
        ["read", "read_write", "output"][self as usize]
    }

    /// Whether a dispatch passes such a buffer in.
    pub fn is_input(self) -> bool {
        self != Self::Output
    }

    /// Whether the kernel may write such a buffer, which then comes back.
    pub fn is_writable(self) -> bool {
        self != Self::ReadOnly
    }
}

/// One buffer among a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BufferDecl {
    pub(crate) name: Ident,
    pub(crate) binding: u32,
    pub(crate) access: BufferAccess,
    pub(crate) element: DataType,
    pub(crate) length: Option<Expr>,
}

impl BufferDecl {
    /// A buffer with the given access.
    #[track_caller]
    pub fn storage(name: impl Into<Ident>, binding: u32, access: BufferAccess, element: DataType) -> Self {
        Self { name: Ident::here(name), binding, access, element, length: None }
    }

    /// An input, of any length unless [`with_count`](Self::with_count) fixes it.
    #[track_caller]
    pub fn read(name: impl Into<Ident>, binding: u32, element: DataType) -> Self {
        Self::storage(name, binding, BufferAccess::ReadOnly, element)
    }

    /// An input that also comes back.
    #[track_caller]
    pub fn read_write(name: impl Into<Ident>, binding: u32, element: DataType) -> Self {
        Self::storage(name, binding, BufferAccess::ReadWrite, element)
    }

    /// A result that starts as zeros. It needs a count or a length.
    #[track_caller]
    pub fn output(name: impl Into<Ident>, binding: u32, element: DataType) -> Self {
        Self::storage(name, binding, BufferAccess::Output, element)
    }

    /// Fixes the number of elements.
    #[must_use]
    pub fn with_count(self, count: u32) -> Self {
        self.with_length(Expr::count(count))
    }

    /// Gives an output a length that the host works out at each dispatch, such as `len(input)`.
    #[must_use]
    pub fn with_length(mut self, length: Expr) -> Self {
        self.length = Some(length);
        self
    }

    /// The buffer's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// The binding number that it has in WGSL.
    pub fn binding(&self) -> u32 {
        self.binding
    }

    /// What the kernel may do with it.
    pub fn access(&self) -> BufferAccess {
        self.access
    }

    /// The type of its elements.
    pub fn element(&self) -> DataType {
        self.element
    }
}

/// One scalar among a kernel's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ParamDecl {
    pub(crate) name: Ident,
    pub(crate) ty: DataType,
}

impl ParamDecl {
    /// The parameter's name.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// Its type.
    pub fn data_type(&self) -> DataType {
        self.ty
    }
}
