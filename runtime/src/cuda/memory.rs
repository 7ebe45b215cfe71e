//! Memory on the GPU.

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
