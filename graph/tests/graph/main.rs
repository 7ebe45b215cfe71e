//! The tests of `twinlane-graph` that need no backend.

mod files;
mod inputs;
