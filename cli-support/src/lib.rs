//! What the `twinlane` and `conformance` commands share: the terminal, files in and out, flags, the choice
//! of a backend, and the tests of a `.lane` file.
//!
//! This crate serves those two. Its API changes without notice.

pub mod backends;
pub mod cases;
pub mod flags;
pub mod help;
pub mod input;
pub mod lane_text;
pub mod output;
pub mod terminal;
