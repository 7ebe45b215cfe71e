//! An array, and the role that it has between two barriers.

use twinlane::ir::DataType;
use twinlane::ir::internal::{AtomicOp, Space};

#[derive(Clone)]
pub(super) struct Array {
    /// As it is spelt.
    pub name: String,
    pub space: Space,
    pub element: DataType,
    /// In the test, on `axis`.
    pub length: u32,
    /// The axis that roles and chosen indices are about. On the others any index will do.
    pub axis: usize,
    pub other_dimensions: Vec<u32>,
    pub role: Role,
    /// Whether it holds only small whole floats, which add up exactly in any order.
    pub is_tally: bool,
    /// Whether it is a function's parameter, whose length may be another at each call.
    pub is_borrowed: bool,
    pub is_read_only: bool,
    /// Whether it is a table that functions see too.
    pub is_of_the_file: bool,
}

#[derive(Clone, PartialEq)]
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
#[derive(Clone, PartialEq)]
pub(super) struct Slots {
    pub before: String,
    pub after: String,
    pub stride: u32,
}

impl Array {
    /// One that has one dimension, and is only read.
    pub fn new(name: String, space: Space, element: DataType, length: u32) -> Self {
        Self {
            name,
            space,
            element,
            length,
            axis: 0,
            other_dimensions: Vec::new(),
            role: Role::Frozen,
            is_tally: false,
            is_borrowed: false,
            is_read_only: !space.is_writable(),
            is_of_the_file: false,
        }
    }

    pub fn dimensions(&self) -> Vec<u32> {
        let mut dimensions = self.other_dimensions.clone();
        dimensions.insert(self.axis, self.length);
        dimensions
    }

    /// Whether `axis` comes before the last.
    pub fn is_sliced_early(&self) -> bool {
        self.axis < self.other_dimensions.len()
    }

    /// Whether `len` of it is `length`.
    pub fn has_known_len(&self) -> bool {
        !self.is_borrowed && self.other_dimensions.is_empty()
    }

    /// Whether an invocation may read and write some elements as it likes.
    pub fn is_own(&self) -> bool {
        matches!(self.role, Role::Owned(_) | Role::Private) && !self.is_tally
    }

    pub fn is_readable(&self) -> bool {
        matches!(self.role, Role::Frozen | Role::Private | Role::Owned(_) | Role::Peers(_))
    }

    pub fn is_writable(&self) -> bool {
        !matches!(self.role, Role::Frozen | Role::Peers(_))
    }
}
