//! Runs twinlane programs on CUDA, wgpu and a reference interpreter.
//!
//! Most users reach this through the `twinlane` crate.

mod backend;
mod binding;
mod buffer;
mod capabilities;
mod config;
#[cfg(feature = "cuda")]
mod cuda;
mod engine;
mod error;
mod executor;
mod pending;
mod pipeline;
mod reference;
mod sequence;
mod telemetry;
mod typed;
mod value;
#[cfg(feature = "wgpu")]
mod wgpu;

pub use backend::Backend;
pub use buffer::Buffer;
pub use capabilities::Capabilities;
pub use config::DispatchConfig;
#[cfg(feature = "cuda")]
pub use cuda::CudaBackend;
pub use error::Error;
pub use pending::Pending;
pub use pipeline::Pipeline;
pub use reference::ReferenceBackend;
pub use sequence::{Destination, Outcome, Prepared, Repeat, Sequence, Step};
pub use telemetry::Telemetry;
pub use typed::{BackendExt, Elements, Outputs};
pub use value::Value;

#[cfg(feature = "wgpu")]
pub use self::wgpu::{WgpuBackend, WgpuSettings};

/// What twinlane's other crates share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use twinlane_ir::Program;

    pub use crate::executor::{
        Batch, Command, Device, Download, Executor, Grid, Launch, Loaded, Span, Upload, ptx_capabilities,
    };
    #[cfg(feature = "wgpu")]
    pub use crate::wgpu::wgpu_device;
}

/// The best backend that works here: `cuda`, else `wgpu`, else `reference`.
///
/// It passes over a driver that stops long loops.
pub fn best_backend() -> Box<dyn Backend> {
    #[cfg(feature = "cuda")]
    if let Ok(backend) = CudaBackend::acquire() {
        return Box::new(backend);
    }
    #[cfg(feature = "wgpu")]
    if let Ok(backend) = WgpuBackend::acquire_sound() {
        return Box::new(backend);
    }
    Box::new(ReferenceBackend::default())
}
