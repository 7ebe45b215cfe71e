//! A name in scope, and what is promised of its value.

use twinlane::ir::internal::Type;

/// What is promised of a value, or of the conditions under which a statement runs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Traits {
    /// The same in all of a workgroup.
    pub uniform: bool,
    /// Can be worked out again after a grid-wide point.
    pub replayable: bool,
}

impl Traits {
    pub const ALL: Self = Self { uniform: true, replayable: true };
    pub const REPLAYABLE: Self = Self { uniform: false, replayable: true };

    pub fn includes(self, other: Self) -> bool {
        (self.uniform || !other.uniform) && (self.replayable || !other.replayable)
    }

    pub fn is_none(self) -> bool {
        !self.uniform && !self.replayable
    }
}

#[derive(Clone)]
pub(super) struct Local {
    /// As it is spelt.
    pub name: String,
    pub ty: Type,
    pub traits: Traits,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Constant,
    Variable,
    /// Relied on for termination or to avoid races, so never assigned at random, nor shadowed.
    Protected,
    /// Left behind at a grid-wide point. It still hides what it shadowed.
    Stale,
}
