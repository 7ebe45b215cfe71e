//! The CPU target: a module becomes machine code, through Cranelift.
//!
//! One thread runs a whole workgroup. `schedule` cuts the code at its barriers into *stages*, each of which
//! is a loop over the invocations. A round of that loop takes a *gang* of 1, 4, 8 or 16 neighbours, in SIMD
//! lanes. `emit` writes that as Cranelift's IR, and [`Native`] holds the machine code.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

mod emit;
mod frame;
mod jit;
mod listing;
mod locks;
mod native;
mod passes;
mod schedule;
mod target;

pub use frame::FRAME_ALIGNMENT;
pub use jit::check_host;
pub use listing::listing;
pub use native::{Launch, Native};
pub use target::{Cpu, SUBGROUP_SIZE};
