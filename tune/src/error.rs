//! Why tuning gave no winner.

use crate::Settings;

/// Why tuning gave no winner.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The values to try make no combinations, or too many, or name something twice.
    #[error("{problem}")]
    #[non_exhaustive]
    Choices {
        /// What is wrong, and how to mend it.
        problem: String,
    },

    /// Every combination was refused, or failed.
    #[error("{cause}\nnote: that is with {settings}, and no other combination ran either")]
    #[non_exhaustive]
    NoneRan {
        /// The first combination.
        settings: Settings,
        /// Its error.
        cause: Box<twinlane_runtime::Error>,
    },

    /// Two combinations take different arguments, or give different results.
    #[error("{second} does not agree with {first}: {difference}")]
    #[non_exhaustive]
    Disagreement {
        /// The combination that the others are held against.
        first: Settings,
        /// The one that differs.
        second: Settings,
        /// The first place where it does.
        difference: String,
    },

    /// The device was lost.
    #[error("with {settings}: {cause}")]
    #[non_exhaustive]
    Device {
        /// The combination that was running.
        settings: Settings,
        /// The backend's error.
        cause: Box<twinlane_runtime::Error>,
    },
}
