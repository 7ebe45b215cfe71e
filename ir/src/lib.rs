//! The twinlane kernel IR: [`Program`] and its builder, the `.lane` text form, and the verifier.
//!
//! Most users reach this as `twinlane::ir`.

mod build;
mod error;
mod eval;
mod expr;
mod float_format;
mod ident;
mod literal;
mod node;
mod op;
mod origin;
mod outline;
mod program;
mod signature;
mod text;
mod tree;
mod types;
mod verified;
mod verify;

pub use build::{
    Array, Atomic, BF16, Bits, Builder, Element, F16, Float, Integer, IntoVal, Number, ShortFloat, Val,
    ValueType, Var,
};
pub use error::{Error, ErrorKind};
pub use expr::Expr;
pub use ident::Ident;
pub use node::{AssignOp, CollectiveOp, CommGroup, Node};
pub use program::{BufferAccess, BufferDecl, ParamDecl, Program};
pub use types::DataType;

/// What twinlane's other crates share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::error::Location;
    pub use crate::expr::Head;
    pub use crate::float_format::FloatFormat;
    pub use crate::literal::{Constant, Literal};
    pub use crate::node::Kind;
    pub use crate::op::{AtomicOp, Builtin, Class, Op, OpInfo, Slot, Syntax};
    pub use crate::outline::{Entry, Outline, Part};
    pub use crate::signature::{Buffer, LaunchExpr, LaunchFault, LaunchTerm, Signature};
    pub use crate::text::{LaneFile, Quoted, test_block};
    pub use crate::types::Scalar;
    pub use crate::verified::*;
    pub use crate::verify::{line_starts, locate, verify, verify_with_positions};
}
