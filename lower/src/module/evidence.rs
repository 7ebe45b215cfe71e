//! What was known at each bounds check that could not be proved away, for telling the user why.

use twinlane_ir::internal::StepId;

use crate::plan::ArgumentSource;

/// A bounds check that range analysis could not show to pass.
#[derive(Clone, Copy, Debug)]
pub struct KeptCheck {
    /// The access.
    pub step: StepId,
    /// The least and the greatest that its index can be.
    pub range: [u32; 2],
    /// What it must be under, if that is a constant. In an array of several dimensions, each has a check.
    pub bound: Option<u32>,
    /// Whether that is surely out of bounds, so that the access is left out.
    pub is_outside: bool,
    /// A length or a parameter that the index is under.
    pub under: Option<ArgumentSource>,
}

/// Whether one test stands for a check and others, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// The test stands ahead of this step.
    Shared(StepId),
    /// There are too few to pay for a test.
    Few,
    /// Nothing bounds the value of this step, which is a part of the index.
    Unbounded(StepId),
    /// By the bounds that are known, some round or invocation is always outside.
    MayFail,
    /// The index, or the code around it, is past a limit of the pass.
    Intricate,
}
