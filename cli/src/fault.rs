//! Why a command fails.

/// A refused kernel or bad data, in words for the user. Wrong usage is left to clap.
pub type Fault = Box<dyn std::error::Error>;
