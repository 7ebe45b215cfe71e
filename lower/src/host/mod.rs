//! What a host does, as data: a tree of actions, and the formulas that they depend on.
//!
//! Each rule for lengths, grids, folding, zeroing and arguments is stated once, in `rules.rs` and `zeroing.rs`. The runtime
//! evaluates those statements, and the manifest writes them out for other hosts.

mod action;
mod rules;
mod zeroing;

pub use crate::formula::{Formula, Values};
pub(crate) use crate::formula::{Leaf, Term};
pub use action::{Check, EntryLaunch, HostAction, KernelAction};
pub use rules::{FOLDED_AXIS, Procedure, Requirements, default_grid, folded_grid, is_foldable, longest_axes};
