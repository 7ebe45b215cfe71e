//! The products that a target's matrix units take.

use super::layout::Bits;
use super::lowering::Lowering;
use crate::module::{Function, Globals, Value};
use crate::plan::Plainly;
use crate::target::Target;

pub(super) struct Units;

impl Units {
    pub fn plan(_: &Function, _: &Globals<'_>, _: &dyn Target) -> Self {
        Self
    }

    /// The spread of a product's sum, or why it is left to plain code.
    pub fn spread(&self, _: Value) -> Result<Bits, Plainly> {
        Err(Plainly::NoUnits)
    }
}

/// Lowers the instructions from this one on, if the units take them, and gives the next.
pub(super) fn write(_: &mut Lowering<'_, '_>, _: Value) -> Option<Value> {
    None
}
