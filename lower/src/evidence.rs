//! What was known at each bounds check that could not be proved away, for telling the user why.

use twinlane_ir::internal::StepId;

use crate::plan::ArgumentSource;

/// A bounds check that translation could not show to pass.
#[derive(Clone, Copy, Debug)]
pub struct KeptCheck {
    /// The access.
    pub step: StepId,
    /// What range analysis knew, if it ran.
    pub index: Option<IndexFacts>,
}

/// What is known of an index.
#[derive(Clone, Copy, Debug)]
pub struct IndexFacts {
    /// The least and the greatest that it can be.
    pub range: [u32; 2],
    /// Whether it is surely out of bounds, so that the access is left out.
    pub is_outside: bool,
    /// A length or a parameter that it is under.
    pub under: Option<ArgumentSource>,
}
