//! The backend for NVIDIA GPUs, through the CUDA driver.

#[allow(unsafe_code)]
mod context;
mod device;
#[allow(unsafe_code)]
mod driver;
#[allow(unsafe_code)]
mod memory;
#[allow(unsafe_code)]
mod module;
mod shared;
#[allow(unsafe_code)]
mod stream;

use std::sync::Arc;

use bytemuck::Pod;
use cudarc::driver::CudaStream;

use crate::executor::Executor;
use crate::{Backend, Buffer, Error};
use device::CudaDevice;
use driver::Driver;
use memory::Memory;
use shared::Shared;
pub use shared::SharedSlice;

const NAME: &str = "cuda";
/// `CU_STREAM_PER_THREAD`.
const PER_THREAD_STREAM: usize = 2;

/// Runs programs as PTX on an NVIDIA GPU, from `sm_75` (Turing) on. It needs a driver for CUDA 11.4 or
/// later, which it loads at run time, and no toolkit. Clones share the device and the telemetry.
///
/// All its work goes to one stream, and it leaves each thread's current context as it found it. A prepared
/// sequence is a CUDA graph. While `prepare` captures one, the driver refuses other threads a wait for the
/// whole context; they may do anything else.
#[derive(Clone, Debug)]
pub struct CudaBackend(Executor<CudaDevice>);

/// Any reason for which a device can't be had.
fn with_driver<T>(action: impl FnOnce(&Driver) -> Result<T, String>) -> Result<T, Error> {
    Driver::load().and_then(|driver| action(&driver)).map_err(|reason| Error::unavailable(NAME, reason))
}

impl CudaBackend {
    /// Opens the first GPU that is new enough, in its primary context.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is no driver or no such GPU, or the driver is too old.
    pub fn acquire() -> Result<Self, Error> {
        with_driver(|driver| {
            let mut refusals = Vec::new();
            for ordinal in 0..driver.gpu_count()? {
                match Self::open(driver, ordinal as usize, None) {
                    Ok(backend) => return Ok(backend),
                    Err(reason) => refusals.push(format!("GPU {ordinal}: {reason}")),
                }
            }
            Err(if refusals.is_empty() { "NVIDIA's driver found no GPU".into() } else { refusals.join("; ") })
        })
    }

    /// The name and architecture of each GPU, by its ordinal. `CUDA_VISIBLE_DEVICES` hides and reorders them.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is no driver or no GPU, or the driver is too old.
    pub fn devices() -> Result<Vec<String>, Error> {
        with_driver(|driver| (0..driver.gpu_count()?).map(|ordinal| Ok(driver.gpu(ordinal)?.name)).collect())
    }

    /// Opens the GPU at this position in [`devices`](Self::devices), in its primary context.
    ///
    /// # Errors
    /// As for [`acquire`](Self::acquire).
    pub fn from_ordinal(ordinal: usize) -> Result<Self, Error> {
        with_driver(|driver| Self::open(driver, ordinal, None))
    }

    /// Works in your own stream and its context, in order with what you queue there; but wait for a
    /// [`Pending`](crate::Pending) before your own work touches its buffers, since it may be queued later.
    /// Don't use the backend while you are capturing that stream.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if the GPU or the driver is too old, or for the per-thread stream.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self, Error> {
        if stream.cu_stream().addr() == PER_THREAD_STREAM {
            let reason = "the per-thread stream is a different one on each thread; pass any other stream";
            return Err(Error::unavailable(NAME, reason));
        }
        with_driver(|driver| Self::open(driver, stream.context().ordinal(), Some(stream)))
    }

    fn open(driver: &Driver, ordinal: usize, stream: Option<Arc<CudaStream>>) -> Result<Self, String> {
        CudaDevice::open(driver, ordinal, stream).map(|device| Self(Executor::new(device)))
    }

    /// Makes a buffer of your own memory, with no copy. It may be of any stream of this backend's context.
    ///
    /// # Errors
    /// [`Error::Foreign`] if it is of another context, and [`Error::Misaligned`] if its address is not a
    /// multiple of [`Buffer::ALIGNMENT`].
    pub fn import<T: Pod>(&self, slice: &SharedSlice<T>) -> Result<Buffer, Error> {
        let (context, slice) = (&self.0.device().context, Arc::clone(&slice.0));
        if slice.stream.context().cu_ctx() != context.handle() {
            return Err(Error::Foreign { what: "buffer" });
        }
        let (address, bytes) = (slice.claim(&context.enter()?)?, slice.bytes);
        let (offset, alignment) = (address as usize % Buffer::ALIGNMENT, Buffer::ALIGNMENT);
        if offset != 0 {
            return Err(Error::Misaligned { subject: "an imported slice".into(), offset, alignment });
        }
        self.0.import(Memory::Imported(address, slice), bytes, address)
    }
}

impl Backend for CudaBackend {
    crate::backend_methods!(0);
}
