//! How one thing fared in one column.

/// How one thing fared in one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// All is as it should be.
    Passed,
    /// What went wrong.
    Failed(FailureKind, String),
    /// Why it was not tried.
    Skipped(String),
    /// No verdict, but the accesses that fell out of bounds.
    Noted(String),
}

/// The ways to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FailureKind {
    /// A result is wrong, or came where an error was expected.
    Mismatch,
    /// The reference found a race.
    Race,
    /// The reference's result changes with its schedule.
    Order,
    /// The reference's result changes with the subgroup size.
    SubgroupSize,
    /// The kernel does what unchecked code must not.
    Unchecked,
    /// An interpreter ran out of steps.
    Budget,
    /// An error came that the test does not expect.
    Refused,
    /// A backend panicked, its process died, or its device failed.
    Crashed,
    /// A backend gave no answer in time.
    Hung,
    /// A validator refused the emitted text.
    Invalid,
    /// The file can't be read, or its kernel or its test is ill-formed.
    Malformed,
    /// A snapshot is missing or differs.
    Snapshot,
    /// A column that was needed does not work, or nothing ran.
    NotRun,
}

impl FailureKind {
    /// One word for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mismatch => "mismatch",
            Self::Race => "race",
            Self::Order => "order",
            Self::SubgroupSize => "subgroup-size",
            Self::Unchecked => "unchecked",
            Self::Budget => "budget",
            Self::Refused => "refused",
            Self::Crashed => "crashed",
            Self::Hung => "hung",
            Self::Invalid => "invalid",
            Self::Malformed => "malformed",
            Self::Snapshot => "snapshot",
            Self::NotRun => "not-run",
        }
    }
}
