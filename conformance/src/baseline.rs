//! What no backend may turn down, so that one which turns down everything does not pass by its skips.

use twinlane::ir::internal::{Space, Verified};

// The default limits of WebGPU.
const INVOCATIONS: u32 = 256;
const WORKGROUP_DEPTH: u32 = 64;
const SHARED_BYTES: u64 = 16 << 10;
const BUFFERS: usize = 8;
const BINDINGS: u32 = 1000;
const BUFFER_BYTES: usize = 128 << 20;
/// The shared memory that a backend may take for each invocation, where it builds group operations from that.
const SCRATCH_BYTES: u64 = 32;
/// The bindings that a backend may take for arguments, assertions and the grid.
const HIDDEN_BINDINGS: u32 = 3;
/// CUDA's 4 KiB of arguments hold this many of the widest, beside the buffers.
const PARAMETERS: usize = 448;

/// Whether every device has room for the kernel, with workgroups of `size` and `bytes` in all its buffers.
pub(crate) fn fits_every_device(kernel: &Verified, size: [u32; 3], bytes: usize) -> bool {
    let buffers = &kernel.signature.buffers;
    let arrays = kernel.arrays.iter().filter(|array| matches!(array.space, Space::Shared | Space::Private));
    let array_bytes = arrays.map(|array| {
        (u64::from(array.count.unwrap_or(0)) * array.element.size_bytes().max(4) as u64).next_multiple_of(16)
    });
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    let has_scratch = kernel.uses_workgroup_operations || kernel.signature.subgroup_size.is_some();
    let scratch_bytes = if has_scratch { SCRATCH_BYTES * u64::from(invocations) } else { 0 };
    invocations <= INVOCATIONS
        && size[2] <= WORKGROUP_DEPTH
        && array_bytes.sum::<u64>() + scratch_bytes <= SHARED_BYTES
        && buffers.len() + usize::from(kernel.reports()) <= BUFFERS
        && buffers.iter().all(|buffer| buffer.binding < BINDINGS - HIDDEN_BINDINGS)
        && kernel.signature.params.len() <= PARAMETERS
        && bytes <= BUFFER_BYTES
}
