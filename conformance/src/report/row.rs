//! One outcome, and what it is of.

use crate::column::Column;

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

/// One outcome, and what it is of. What it does not concern is `None`.
#[derive(Clone, Debug)]
pub struct Row {
    /// The file's name.
    pub file: Option<String>,
    /// The test's name.
    pub test: Option<String>,
    /// The backend or validator. A verdict on a test itself, such as a race, has none.
    pub column: Option<String>,
    /// How it fared.
    pub outcome: Outcome,
}

impl Row {
    pub(crate) fn new(file: &str, test: Option<&str>, column: Option<&Column>, outcome: Outcome) -> Self {
        let column = column.map(|column| column.name.clone());
        Self { file: Some(file.to_owned()), test: test.map(str::to_owned), column, outcome }
    }

    /// The kind of failure and its detail, if it is one.
    pub fn failure(&self) -> Option<(FailureKind, &str)> {
        if let Outcome::Failed(kind, detail) = &self.outcome { Some((*kind, detail)) } else { None }
    }

    /// The file, the test and the column, on one line.
    pub fn title(&self) -> String {
        let file = self.file.as_ref().map(|file| file.replace(char::is_control, "\u{fffd}"));
        let test = self.test.as_ref().map(|test| format!("{test:?}"));
        let column = self.column.as_ref().map(|column| format!("[{column}]"));
        let parts: Vec<String> = [file, test, column].into_iter().flatten().collect();
        if parts.is_empty() { "the run".to_owned() } else { parts.join(" ") }
    }

    /// The title, with `detail` indented under it.
    pub(super) fn paragraph(&self, detail: &str) -> String {
        format!("{}\n    {}", self.title(), detail.replace('\n', "\n    "))
    }
}
