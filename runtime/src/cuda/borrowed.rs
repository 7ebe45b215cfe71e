//! The part of the backend's API that takes cudarc's own types.

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::CudaStream;

use super::device::CudaDevice;
use super::driver::NAME;
use super::memory::Memory;
use super::shared::Shared;
use super::{CudaBackend, SharedSlice, with_driver};
use crate::{Buffer, Error, Result};

/// `CU_STREAM_PER_THREAD`.
const PER_THREAD_STREAM: usize = 2;

/// With the feature `cudarc-0_19`.
impl CudaBackend {
    /// Works in your own stream and its context, in order with what you queue there; but wait for a
    /// [`Pending`](crate::Pending) before your own work touches its buffers, since it may be queued later.
    /// Don't use the backend while you are capturing that stream.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if the GPU or the driver is too old, or for the per-thread stream.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        if stream.cu_stream().addr() == PER_THREAD_STREAM {
            let reason = "the per-thread stream is a different one on each thread; pass any other stream";
            return Err(Error::unavailable(NAME, reason));
        }
        with_driver(|driver| Self::open(driver, stream.context().ordinal(), Some(stream)))
    }

    /// Makes a buffer of your own memory, with no copy. It may be of any stream of this backend's context.
    ///
    /// # Errors
    /// [`Error::Foreign`] if it is of another context, and [`Error::Misaligned`] if its address is not a
    /// multiple of [`Buffer::ALIGNMENT`].
    pub fn import<T: Pod>(&self, slice: &SharedSlice<T>) -> Result<Buffer> {
        let (context, slice) = (&self.0.queue::<CudaDevice>().context, Arc::clone(&slice.0));
        if slice.stream.context().cu_ctx() != context.handle() {
            return Err(Error::Foreign { what: "buffer" });
        }
        let (address, bytes) = (slice.claim(&context.enter()?)?, slice.bytes);
        let (offset, alignment) = (address as usize % Buffer::ALIGNMENT, Buffer::ALIGNMENT);
        if offset != 0 {
            return Err(Error::Misaligned { subject: "an imported slice".into(), offset, alignment });
        }
        let memory = Memory { address, _allocation: None, shared: Some(slice) };
        self.0.import::<CudaDevice>(memory, bytes, address)
    }
}
