//! The tests of `twinlane-graph` that need no backend.

mod dot;
mod edge_lists;
mod files;
mod formats;
mod inputs;
mod names;
mod support;
