//! The CPU target: its description, its own passes, and the way to machine code through Cranelift.
//!
//! This crate serves `twinlane`. What that does not re-export is internal, and changes without notice.

use std::ops::Range;

use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Options, Plan};

/// The subgroup size of a kernel that names none. It is CUDA's, so that sums have CUDA's bits.
pub const SUBGROUP_SIZE: u32 = 32;
/// What the address of a frame must be a multiple of.
pub const FRAME_ALIGNMENT: usize = 64;

/// A program as machine code for this CPU, which is freed on drop.
pub struct Native {
    plan: Plan,
}

/// What all the workgroups of a launch share.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// The address of each buffer in declaration order, and then of the status buffer if there is one.
    pub buffers: *const *mut u8,
    /// The block that [`Plan::arguments`] lays out.
    pub arguments: *const u8,
    /// The workgroups on each axis.
    pub grid: [u32; 3],
}

impl Native {
    /// Compiles a program.
    ///
    /// # Errors
    /// If it is past a limit, or this CPU is not one that the code generator knows.
    pub fn compile(_: &Verified, _: &Options) -> Result<Self, CompileError> {
        Err(CompileError::unsupported("machine code", "the CPU"))
    }

    /// How to run it.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The memory that each thread needs for shared and private arrays, and for values that cross a barrier.
    pub fn frame_bytes(&self) -> usize {
        0
    }

    /// The most stack that a call of [`run`](Self::run) takes.
    pub fn stack_bytes(&self) -> usize {
        0
    }

    /// Roughly the cycles that one workgroup of an entry point takes, if no loop's length depends on the data.
    pub fn cycles(&self, _entry: usize) -> Option<u64> {
        None
    }

    /// Runs the workgroups `x` of the row `[y, z]`, one after another.
    ///
    /// # Safety
    /// - `launch` is what the plan asks for. Each buffer has the length that the arguments give it, is aligned
    ///   for its elements, and if it is empty, has 16 bytes to read all the same.
    /// - `frame` has [`frame_bytes`](Self::frame_bytes), with anything in them, and is this thread's alone.
    /// - The stack has room for [`stack_bytes`](Self::stack_bytes).
    #[allow(unsafe_code)]
    pub unsafe fn run(
        &self,
        _entry: usize,
        _launch: &Launch,
        _frame: *mut u8,
        _x: Range<u32>,
        _row: [u32; 2],
    ) {
    }
}

/// The code of a program for this CPU, as text for people to read.
///
/// # Errors
/// As for [`Native::compile`].
pub fn listing(_: &Verified, _: &Options) -> Result<(String, Plan), CompileError> {
    Err(CompileError::unsupported("machine code", "the CPU"))
}
