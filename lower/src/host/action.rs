//! The tree of host actions.

use std::convert::Infallible as Never;

use twinlane_ir::internal::Collective;

use crate::formula::{Formula, Values};

/// One thing for a host to do. Each is done and visible before the next starts.
///
/// The parameters say what an action holds, and are `Never` for a kind that a tree can't have. A kernel's
/// tree names buffers by position, and launches entry points. A sequence's names resident buffers, and
/// launches kernels, each of which stands for its own tree.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum HostAction<Buffer, Launch, Rounds = Never, Check = Never, Collective = Never> {
    Check(Check),
    Zero(Buffer),
    Copy { from: Buffer, to: Buffer },
    Launch(Launch),
    Collective(Collective),
    Repeat(Rounds, Vec<Self>),
}

/// An action of one kernel.
pub type KernelAction = HostAction<usize, EntryLaunch, Never, Check, Collective>;

/// What must hold, or the dispatch is refused.
#[derive(Clone, Debug)]
pub struct Check {
    /// It is zero if the check fails.
    pub holds: Formula,
    /// The manifest's name for the kind of fault.
    pub code: &'static str,
    /// The fault, for people.
    pub message: String,
}

/// A launch of one entry point.
#[derive(Clone, Debug)]
pub struct EntryLaunch {
    /// Its position in the plan.
    pub entry: usize,
    /// The blocks on each axis: the caller's grid, folded or coarsened.
    pub workgroups: [Formula; 3],
}

impl EntryLaunch {
    /// The blocks of one dispatch.
    pub fn blocks(&self, values: Values<'_>) -> [u32; 3] {
        values.grid_of(&self.workgroups).unwrap_or_default()
    }
}
