//! How long a reduction may take.

use std::time::Duration;

/// When to stop short of a fixed point.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most candidates that the failing backend or validator is given.
    pub trials: usize,
    /// No trial starts after so long.
    pub time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { trials: 10_000, time: Duration::from_secs(300) }
    }
}
