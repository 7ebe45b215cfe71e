//! Runs twinlane programs on CUDA, wgpu and a reference interpreter.
//!
//! Depend on `twinlane`, not on this crate. What that does not re-export changes without notice.

mod backend;
mod binding;
mod buffer;
mod capabilities;
mod config;
#[cfg(feature = "cuda")]
#[cfg_attr(not(feature = "cudarc-0_19"), allow(dead_code, reason = "nothing can be borrowed"))]
mod cuda;
mod engine;
mod error;
mod executor;
mod finding;
mod forward;
mod host;
mod pending;
mod pipeline;
mod reference;
mod sequence;
#[cfg(feature = "sim")]
mod sim;
mod telemetry;
mod threads;
mod typed;
mod value;
#[cfg(feature = "wgpu")]
mod webgpu;

pub use backend::Backend;
pub use buffer::Buffer;
pub use capabilities::Capabilities;
pub use config::DispatchConfig;
#[cfg(feature = "cuda")]
pub use cuda::CudaBackend;
#[cfg(feature = "cudarc-0_19")]
pub use cuda::SharedSlice;
/// The version of cudarc whose streams and slices [`CudaBackend`] takes.
#[cfg(feature = "cudarc-0_19")]
pub use cudarc;
pub use error::Error;
pub use finding::{Access, AccessKind, OutOfBoundsEntry, OutOfBoundsList, Site};
pub use pending::Pending;
pub use pipeline::Pipeline;
pub use reference::ReferenceBackend;
pub use sequence::{Destination, Outcome, Prepared, Repeat, Sequence, Step};
#[cfg(feature = "sim")]
pub use sim::SimBackend;
pub use telemetry::Telemetry;
pub use typed::{BackendExt, Elements, Outputs};
pub use value::Value;

#[cfg(feature = "wgpu")]
pub use self::webgpu::{WgpuBackend, WgpuSettings};
/// The version of wgpu whose devices and buffers [`WgpuBackend`] takes.
#[cfg(feature = "wgpu-31")]
pub use wgpu;

/// What twinlane's other crates share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use twinlane_ir::Program;

    pub use crate::executor::{
        Batch, Command, Device, Download, Executor, Grid, Launch, Loaded, Span, Upload, generate_ptx,
        ptx_capabilities,
    };
    #[cfg(feature = "wgpu")]
    pub use crate::webgpu::{ShaderSettings, wgpu_device};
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
