//! The twinlane kernel IR: [`Program`] and its builder, the `.lane` text form, and the verifier.
//!
//! Most users reach this as `twinlane::ir`.
//!
//! | To | Use |
//! |---|---|
//! | write a kernel with Rust's types | [`Program::build`], with [`Builder`], [`Val`], [`Var`] and [`Array`] |
//! | generate one as a tree | [`Program::wrapped`], with [`BufferDecl`], [`Node`] and [`Expr`] |
//! | read and print `.lane` text | [`Program::parse`], `FromStr` and `Display` |
//! | check one | [`Program::verify`], and [`Error`] |
//! | look into one | [`Program::walk`], [`Node::kind`] and [`Expr::kind`] |
//! | change one | [`Program::rewrite_exprs`], [`Program::rewrite_nodes`], or a [`Rewriter`] |
//! | put one into another | [`Program::compose`] |

mod argument;
mod assign_op;
mod build;
mod collective;
mod compose;
mod dependence;
mod effects;
mod error;
mod eval;
mod expr;
mod float_format;
mod floats;
mod function;
mod grid;
mod ident;
mod index;
mod limits;
mod literal;
mod location;
mod math;
mod node;
mod op;
mod origin;
mod program;
mod raw;
mod rewrite;
mod scopes;
mod signature;
mod standard_library;
mod step;
mod suggest;
mod summary;
mod table;
mod text;
mod tile;
mod tree;
mod types;
mod verified;
mod verify;
mod view;
mod walk;

pub use argument::{BufferAccess, BufferDecl, ParamDecl};
pub use assign_op::AssignOp;
pub use build::api::*;
pub use collective::{CollectiveOp, CommGroup};
pub use compose::Composition;
pub use error::{Error, ErrorKind};
pub use expr::Expr;
pub use floats::Floats;
pub use function::{FnParam, Function, Passing};
pub use ident::Ident;
pub use node::{Node, Unroll};
pub use op::{AtomicKind, OpKind};
pub use program::Program;
pub use rewrite::Rewriter;
pub use table::Table;
pub use text::api::*;
pub use tile::{TileOp, TileType};
pub use types::DataType;
pub use view::*;

/// What twinlane's other crates share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::collective::{Collective, CollectiveKind};
    pub use crate::effects::Effects;
    pub use crate::eval::fma_f32;
    pub use crate::expr::Head;
    pub use crate::float_format::FloatFormat;
    pub use crate::index::*;
    pub use crate::literal::{Constant, Literal};
    pub use crate::location::{Call, Location};
    pub use crate::node::Kind;
    pub use crate::op::{AtomicOp, Builtin, Class, Op, OpInfo, Slot, Syntax};
    pub use crate::origin::line_starts;
    pub use crate::signature::{
        Buffer, DefaultGrid, LaunchExpr, LaunchFault, LaunchTerm, NoDefaultGrid, Signature,
    };
    pub use crate::step::Step;
    pub use crate::suggest::nearest;
    pub use crate::text::internal::*;
    pub use crate::types::{Type, TypeKind};
    pub use crate::verified::*;
    pub use crate::verify::{locate, verify, verify_with_positions};

    pub mod math {
        pub use crate::math::{definition, file, kernel_of};
    }

    pub mod raw {
        pub use crate::raw::*;
    }
}
