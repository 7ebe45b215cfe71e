//! The twinlane command.
