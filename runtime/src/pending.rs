//! A dispatch that has been started.

use std::fmt;

use crate::Error;

type Outcome = Result<Vec<Vec<u8>>, Error>;

/// A dispatch that has been started. It borrows nothing, and may be dropped at any time.
#[must_use = "the results, and any error, come from `await_result`"]
pub struct Pending(Box<dyn FnOnce() -> Outcome + Send>);

impl Pending {
    /// A dispatch for which `wait` blocks, and gives the results.
    pub fn new(wait: impl FnOnce() -> Result<Vec<Vec<u8>>, Error> + Send + 'static) -> Self {
        Self(Box::new(wait))
    }

    /// A dispatch that has ended already.
    pub fn ready(outcome: Result<Vec<Vec<u8>>, Error>) -> Self {
        Self::new(move || outcome)
    }

    /// Blocks until the dispatch ends, and gives its results.
    ///
    /// # Errors
    /// If an `assert` failed, or the device did.
    pub fn await_result(self) -> Result<Vec<Vec<u8>>, Error> {
        self.0()
    }
}

impl fmt::Debug for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
