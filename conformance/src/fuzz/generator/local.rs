//! A name in scope, and what is promised of its value.

use twinlane::ir::internal::Type;

/// A set of invocations that do something alike.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Span {
    #[default]
    Invocation,
    Subgroup,
    Workgroup,
}

/// What is promised of a value, or of the conditions under which a statement runs.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Traits {
    pub same_in: Span,
    /// Can be worked out again after a grid-wide point.
    pub replayable: bool,
}

impl Traits {
    pub const ALL: Self = Self { same_in: Span::Workgroup, replayable: true };
    pub const REPLAYABLE: Self = Self { same_in: Span::Invocation, replayable: true };

    pub fn includes(self, other: Self) -> bool {
        self.same_in >= other.same_in && self.replayable >= other.replayable
    }

    pub fn varies(self) -> bool {
        self.same_in == Span::Invocation
    }

    pub fn is_none(self) -> bool {
        self == Self::default()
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

impl Local {
    /// Whether it may be given any value, anywhere.
    pub fn is_free(&self) -> bool {
        self.kind == Kind::Variable && self.traits.is_none()
    }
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
