//! The IR's tests: its errors, its rules, the builder, the text form and the limits.

mod builder;
mod floats;
mod grid_wide;
mod limits;
mod mutations;
mod rendering;
mod round_trip;
mod support;
mod syntax_errors;
mod uniformity;
mod verifier_errors;
