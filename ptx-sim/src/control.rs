//! What a caller may decide about a launch: its dynamic shared memory, the order of its threads, how long it
//! may run, and what is counted.

use crate::traffic::Traffic;

/// The order and the budget of launches. By default, each block and warp runs in turn, with no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Control {
    /// The size of the `.extern .shared` arrays, which all start at one address.
    pub dynamic_shared_bytes: u32,
    /// A seed that reorders blocks, and interleaves the warps and lanes of each. Any lanes of a warp may run
    /// ahead of the others until they must wait, as PTX allows from `sm_70`.
    pub schedule: Option<u64>,
    /// The steps that are left. A thread that calls or takes a branch backwards uses one, and a launch that
    /// needs more ends in [`ErrorKind::StepBudget`](crate::ErrorKind::StepBudget).
    pub steps: Option<u64>,
    /// Counts that each launch adds to. Without a schedule, the lanes of a warp run together wherever they
    /// can; a schedule parts them, which makes more requests.
    pub traffic: Option<Traffic>,
}
