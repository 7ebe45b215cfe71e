//! Prints a twinlane program as WGSL.
