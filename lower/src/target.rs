//! What lowering needs to know of a target.

use twinlane_ir::internal::{Op, Type};

use crate::pass::PassSet;

/// What a target does by itself. Lowering spells out the rest.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    /// The most workgroups of one launch on each axis.
    pub grid_limit: [u32; 3],
    /// Whether shared memory starts as zeros.
    pub zeroes_shared_memory: bool,
    /// The subgroup size, if it is the same on every device.
    pub subgroup_size: Option<u32>,
    /// The passes that pay on it, and whose results the generator can print.
    pub passes: PassSet,
    /// Whether the generator prints this operation at this `T`. It is asked only about those that
    /// `expand` has a recipe for, and does not always use.
    pub prints: &'a dyn Fn(Op, Type) -> bool,
}

impl Target<'_> {
    /// A target that asks for as little lowering as any can, for showing the lowered form.
    pub const NEUTRAL: Target<'static> = Target {
        grid_limit: [u32::MAX; 3],
        zeroes_shared_memory: true,
        subgroup_size: None,
        passes: PassSet::TIDYING,
        prints: &|_, _| true,
    };
}
