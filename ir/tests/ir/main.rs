//! The IR's tests: its errors, its rules, the builder, the text form and the limits.

mod builder;
mod call_sites;
mod census;
mod definitions;
mod files;
mod floats;
mod formatting;
mod functions;
mod grid_wide;
#[allow(unsafe_code, reason = "it counts what is allocated")]
mod huge_texts;
mod limits;
mod mutations;
mod printing;
mod rendering;
mod rewriting;
mod round_trip;
mod several_errors;
mod sharing;
mod support;
mod syntax_errors;
mod tiles;
mod typed_builder;
mod uniformity;
mod verifier_errors;
