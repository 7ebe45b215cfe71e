//! Why a file could not be read.

use std::io;

use twinlane_tables::{Error, Place};

/// What is wrong with a file, and where if it is text.
#[derive(Debug)]
pub struct Fault {
    /// Where it is, in a text.
    pub place: Option<Place>,
    /// What is wrong, and how to mend it.
    pub message: String,
}

impl From<String> for Fault {
    fn from(message: String) -> Self {
        Self { place: None, message }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { place: Some(error.place), message: error.message }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        format!("cannot read: {error}").into()
    }
}
