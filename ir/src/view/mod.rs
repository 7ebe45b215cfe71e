//! What a statement or an expression is, for users to match on.
//!
//! These types are kept apart from the compiler's own, which its crates match with no wildcard.

mod expr;
mod node;
mod rebuild;
mod types;

pub use expr::{BuiltinKind, ExprKind, LiteralValue};
pub use node::NodeKind;
pub use types::Types;
