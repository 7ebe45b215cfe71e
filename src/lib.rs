//! twinlane.
