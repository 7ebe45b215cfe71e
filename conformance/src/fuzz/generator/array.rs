//! An array, and the role that it has between two barriers.

use twinlane::ir::DataType;
use twinlane::ir::internal::{AtomicOp, Space};

#[derive(Clone)]
pub(super) struct Array {
    /// As it is spelt.
    pub name: String,
    pub space: Space,
    pub element: DataType,
    /// In the test.
    pub length: u32,
    pub role: Role,
    /// Whether it holds only small whole floats, which add up exactly in any order.
    pub is_tally: bool,
}

#[derive(Clone)]
pub(super) enum Role {
    /// Anyone reads anywhere.
    Frozen,
    /// A private array: anything goes.
    Private,
    /// Each invocation does as it likes with its own elements.
    Owned(Slots),
    /// An invocation reads what the others of its workgroup owned.
    Peers(Slots),
    /// Anyone applies this atomic anywhere, and nobody looks.
    Accumulated(AtomicOp),
    /// Anyone stores this one value anywhere.
    Flagged(String),
    /// Old values are drawn from element 0, and their sum, which no order changes, goes to element 1.
    Tickets,
}

/// Which elements an invocation owns: `stride` in a row, placed by a one-to-one function of its number.
#[derive(Clone)]
pub(super) struct Slots {
    pub before: String,
    pub after: String,
    pub stride: u32,
}

impl Array {
    pub fn is_readable(&self) -> bool {
        matches!(self.role, Role::Frozen | Role::Private | Role::Owned(_) | Role::Peers(_))
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.role, Role::Frozen | Role::Peers(_))
    }
}
