//! What a caller may decide about a launch: the order of its threads, and how long it may run.

/// The order and the budget of launches. By default, each block and warp runs in turn, with no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Control {
    /// A seed that reorders blocks, and interleaves the warps and lanes of each. Any lanes of a warp may run
    /// ahead of the others until they must wait, as PTX allows from `sm_70`.
    pub schedule: Option<u64>,
    /// The steps that are left. A thread that takes a branch backwards uses one, and a launch that needs
    /// more ends in [`ErrorKind::StepBudget`](crate::ErrorKind::StepBudget).
    pub steps: Option<u64>,
}
