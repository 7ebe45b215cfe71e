//! The middle of the twinlane compiler: a verified program becomes a [`module`] in structured SSA, passes
//! optimise it, and a target legalises and prints it. `pipeline.rs` lists the passes in order.
//!
//! This crate serves twinlane's code generators and runtime. What `twinlane` does not re-export is
//! internal, and changes without notice.

#[doc(hidden)]
pub mod build;
mod compiled;
mod error;
mod facts;
mod fill;
mod formula;
#[doc(hidden)]
pub mod host;
mod interface;
mod manifest;
#[doc(hidden)]
pub mod module;
mod options;
mod pass;
mod passes;
mod pipeline;
mod plan;
mod runner;
mod spelling;
mod target;
mod translate;
mod world;

pub use compiled::Compiled;
pub use error::CompileError;
pub use facts::FloatFacts;
pub use manifest::module_manifest;
pub use options::{CooperativeMatrices, FloatMode, Options};
pub use pass::OptLevel;
pub use plan::{
    Action, Argument, ArgumentSource, COARSENING, EntryPoint, Features, GridRule, Plainly, Plan, Status,
    TileProduct,
};
pub use world::{check_collectives, length_mismatch};
#[doc(hidden)]
pub use {
    facts::{FloatFact, Probe},
    manifest::{FIRST_LINE, Language},
    pass::{Pass, PassSet},
    passes::dead_code::run as drop_dead_code,
    passes::greatest::greatest,
    passes::routine_inputs::pass_inputs,
    pipeline::{compile, compile_all, legalised, lower, verify_for},
    runner::Runner,
    spelling::{
        POSITION_COMMENT, PositionComments, ascii_path, push_ascii_name, push_decimal, push_hexadecimal,
        region_comment,
    },
    target::{MatrixUnits, Neutral, Target, TileStyle},
};
