//! The buffers and parameters that a kernel declares.

use crate::expr::Expr;
use crate::ident::Ident;
use crate::types::DataType;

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
///
/// ```
/// use twinlane_ir::{BufferDecl, DataType, Expr};
///
/// let pairs = BufferDecl::output("pairs", 1, DataType::F32).with_length(Expr::len("x") / Expr::u32(2));
/// assert!(pairs.access().is_writable() && !pairs.access().is_input());
/// ```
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

    /// Its count or its launch expression, if it has one.
    pub fn length(&self) -> Option<&Expr> {
        self.length.as_ref()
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
