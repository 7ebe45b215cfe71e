//! Lowers a verified twinlane program to structured SSA and a launch plan.
