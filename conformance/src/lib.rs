//! Runs twinlane cases on every backend and compares the results.
