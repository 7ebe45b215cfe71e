//! Lowers a verified twinlane program to kernels in structured SSA, and the plan that launches them.
//!
//! This crate serves twinlane's code generators and runtime. What `twinlane` does not re-export is
//! internal, and changes without notice.

mod builder;
mod compiled;
mod display;
mod error;
mod evidence;
mod expand;
mod fills;
mod grid;
#[doc(hidden)]
pub mod host;
mod launches;
mod lower;
mod manifest;
mod options;
mod pass;
mod passes;
mod plan;
mod promote;
mod shared_zeroing;
mod spelling;
#[doc(hidden)]
pub mod ssa;
mod target;
mod translate;
mod world;

pub use compiled::Compiled;
pub use error::CompileError;
pub use options::{OptLevel, Options};
pub use plan::{Action, Argument, ArgumentSource, COARSENING, EntryPoint, Features, GridRule, Plan, Status};
pub use world::{check_collectives, length_mismatch};
#[doc(hidden)]
pub use {
    evidence::{IndexFacts, KeptCheck},
    lower::{lower, verify_for},
    manifest::{FIRST_LINE, Language},
    pass::{Pass, PassSet},
    spelling::{
        POSITION_COMMENT, PositionComments, ascii_path, push_ascii_name, push_decimal, push_hexadecimal,
        region_comment,
    },
    target::Target,
};
