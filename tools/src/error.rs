//! What can go wrong with a tool.

use std::fmt::Display;

/// Why a tool gave no result. `tool` is its name as `TWINLANE_REQUIRE` spells it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// The tool is not installed, or not where it was looked for.
    #[error(
        "{tool} is missing: {reason}; run `scripts/install-tools`, then use `scripts/with-tools COMMAND`"
    )]
    Missing {
        /// The tool's name.
        tool: &'static str,
        /// Where it was looked for.
        reason: String,
    },
    /// The tool ran, and found fault with its input.
    #[error("{tool} refused its input:\n{message}")]
    Refused {
        /// The tool's name.
        tool: &'static str,
        /// The tool's own words.
        message: String,
    },
    /// The tool is there, but gave no verdict: it did not start, crashed or took too long.
    #[error("{tool} failed to run: {reason}")]
    Failed {
        /// The tool's name.
        tool: &'static str,
        /// What happened.
        reason: String,
    },
}

impl ToolError {
    pub(crate) fn missing(tool: &'static str, reason: impl Display) -> Self {
        Self::Missing { tool, reason: reason.to_string() }
    }

    pub(crate) fn refused(tool: &'static str, message: &str) -> Self {
        Self::Refused { tool, message: message.trim_end().to_owned() }
    }

    pub(crate) fn failed(tool: &'static str, reason: impl Display) -> Self {
        Self::Failed { tool, reason: reason.to_string() }
    }
}
