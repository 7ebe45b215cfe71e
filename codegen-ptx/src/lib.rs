//! Prints a twinlane program as PTX.
