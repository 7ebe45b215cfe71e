//! How passes write code: a [`Builder`] appends instructions, and a [`Rewriter`] copies a function into one.

mod builder;
mod joins;
mod rewriter;
mod term;

pub use builder::{Builder, Term};
pub use rewriter::{Rewriter, replace_each, rewrite};
