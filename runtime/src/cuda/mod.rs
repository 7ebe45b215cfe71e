//! The backend for NVIDIA GPUs, through the CUDA driver.

mod device;
#[allow(unsafe_code)]
mod driver;
#[allow(unsafe_code)]
mod handles;

use crate::engine::backend_methods;
use crate::executor::Executor;
use crate::{Backend, Error};
use device::CudaDevice;

const NAME: &str = "cuda";

/// Runs programs as PTX on an NVIDIA GPU, from `sm_75` (Turing) on. It needs the driver, which it
/// loads at run time, and no toolkit. Clones share the device and the telemetry.
#[derive(Clone, Debug)]
pub struct CudaBackend(Executor<CudaDevice>);

impl CudaBackend {
    /// Opens the first GPU that is new enough, in its primary context. `CUDA_VISIBLE_DEVICES` chooses
    /// among several.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if there is no driver or no such GPU, or the driver is too old.
    pub fn acquire() -> Result<Self, Error> {
        let device = CudaDevice::open().map_err(|reason| Error::unavailable(NAME, reason))?;
        Ok(Self(Executor::new(device)))
    }
}

impl Backend for CudaBackend {
    backend_methods!(0);
}
