//! A strict simulator that runs PTX text on the CPU.
//!
//! It is a test instrument, written from NVIDIA's PTX ISA manual. What the manual forbids is an [`Error`].
//! What it leaves unspecified (division by zero, unwritten registers and memory, what a
//! function left in them at its last call, a shuffle from an absent
//! lane) gives repeatable junk, `.approx` instructions use up most of their stated error, and a float
//! `mul` and `add` that name no rounding are fused.
//!
//! This crate serves `twinlane-conformance`, whose `SimBackend` is the stable way to use it. Its own API
//! changes without notice.
//!
//! ```
//! use twinlane_ptx_sim::{Memory, Module};
//!
//! let module = Module::parse(
//!     ".version 6.3
//!      .target sm_75
//!      .address_size 64
//!      .visible .entry count(.param .u64 total) {
//!          .reg .b64 %address;
//!          ld.param.u64 %address, [total];
//!          red.global.add.u32 [%address], 1;
//!      }",
//! )?;
//! let mut memory = Memory::new();
//! let total = memory.allocate(4)?;
//! memory.fill(total, 4, 0)?;
//! module.entry("count")?.launch(&mut memory, [3, 1, 1], [100, 1, 1], &[&total.to_le_bytes()])?;
//! let mut bytes = [0; 4];
//! memory.read(total, &mut bytes)?;
//! assert_eq!(u32::from_le_bytes(bytes), 300);
//! # Ok::<(), twinlane_ptx_sim::Error>(())
//! ```
//!
//! Blocks run one after another, and the warps of a block take turns; a [`Control`] reorders them by a seed,
//! limits their steps and counts their [`Traffic`]. Memory is sequentially consistent, so a missing fence
//! goes unseen.
//!
//! Matrix instructions, asynchronous copies and conversions of pairs are held to the module's `.version` and
//! `.target`; for the others that is left to ptxas. Recursion, indirect calls, the address of a function's
//! parameter, textures, `wmma` and `wgmma` are refused.

mod bits;
mod cells;
mod control;
mod entry;
mod error;
mod isa;
mod kernel;
mod launch;
mod layout;
mod memory;
mod module;
mod parse;
mod run;
mod traffic;

pub use control::Control;
pub use entry::Entry;
pub use error::{Error, ErrorKind};
pub use launch::MOST_SHARED_BYTES;
pub use memory::Memory;
pub use module::Module;
pub use traffic::Traffic;
