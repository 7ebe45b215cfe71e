//! Pinned memory on the host.

use std::ffi::c_void;
use std::ptr;

use super::context::{Current, Handle, Owned};
use super::driver::{Fault, api, call};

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
    pub fn place(&self, offset: usize, bytes: usize) -> Handle<*mut c_void> {
        assert!(offset + bytes <= self.bytes, "the executor sizes staging for all of a batch's transfers");
        Handle(self.allocation.get().wrapping_byte_add(offset))
    }
}
