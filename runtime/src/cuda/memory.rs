//! Memory on the GPU, and pinned memory on the host.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::CUdeviceptr;

use super::context::{Current, Owned};
use super::driver::{Fault, api, call};
use super::shared::Shared;
use super::stream::{Fence, Operation, Stream};

pub enum Memory {
    Allocated {
        /// It comes first, so that its drop waits before the memory is freed.
        _zeroing: Option<Fence>,
        allocation: Owned<CUdeviceptr>,
    },
    /// The user's, at this address.
    Imported(CUdeviceptr, Arc<dyn Shared>),
}

impl Memory {
    /// The driver refuses a size of zero. If there is a stream, the memory is zeroed in it.
    pub fn allocate(current: &Current<'_>, bytes: usize, zero_in: Option<&Stream>) -> Result<Self, Fault> {
        let mut to = 0;
        // SAFETY: the pointer is to a live local. The executor keeps memory until its batches have ended.
        let allocation = unsafe {
            call!(cuMemAlloc_v2(&mut to, bytes))?;
            Owned::new(current, to, api::cuMemFree_v2)
        };
        let zero = |stream: &Stream| {
            stream.fenced(current, || stream.queue(current, &Operation::Zero { to, bytes }))
        };
        Ok(Self::Allocated { _zeroing: zero_in.map(zero).transpose()?.map(|(fence, ())| fence), allocation })
    }

    pub fn address(&self) -> CUdeviceptr {
        match self {
            Self::Allocated { allocation, .. } => allocation.get(),
            Self::Imported(address, _) => *address,
        }
    }

    pub fn shared(&self) -> Option<&Arc<dyn Shared>> {
        match self {
            Self::Allocated { .. } => None,
            Self::Imported(_, shared) => Some(shared),
        }
    }
}

/// Page-locked memory, to and from which copies are asynchronous.
///
/// The executor lends it to one batch at a time, and leaves it alone until that batch has ended.
pub struct Pinned {
    allocation: Owned<*mut c_void>,
    bytes: usize,
}

impl Pinned {
    pub fn allocate(current: &Current<'_>, bytes: usize) -> Result<Self, Fault> {
        let mut start = ptr::null_mut();
        // SAFETY: the pointer is to a live local, and then `start` is writable for `bytes`.
        unsafe {
            call!(cuMemHostAlloc(&mut start, bytes, 0))?;
            start.cast::<u8>().write_bytes(0, bytes);
            Ok(Self { allocation: Owned::new(current, start, api::cuMemFreeHost), bytes })
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: they are ours, they were all set in `allocate`, and no copy of them is under way.
        unsafe { std::slice::from_raw_parts_mut(self.allocation.get().cast(), self.bytes) }
    }

    /// Where a range starts, for a copy.
    pub fn place(&self, offset: usize, bytes: usize) -> *mut c_void {
        assert!(offset + bytes <= self.bytes, "the executor sizes staging for all of a batch's transfers");
        self.allocation.get().wrapping_byte_add(offset)
    }
}
