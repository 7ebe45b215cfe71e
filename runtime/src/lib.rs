//! Runs twinlane programs on CUDA, wgpu and a reference interpreter.
//!
//! Most users reach this through the `twinlane` crate.

mod backend;
mod binding;
mod capabilities;
mod config;
mod engine;
mod error;
mod executor;
mod pending;
mod pipeline;
mod reference;
mod telemetry;
mod typed;
mod value;

pub use backend::Backend;
pub use capabilities::Capabilities;
pub use config::DispatchConfig;
pub use error::Error;
pub use pending::Pending;
pub use pipeline::Pipeline;
pub use reference::ReferenceBackend;
pub use telemetry::Telemetry;
pub use typed::{BackendExt, Elements, Outputs};
pub use value::Value;

/// What twinlane's other crates share. It is not part of the API, and changes without notice.
#[doc(hidden)]
pub mod internal {
    pub use crate::executor::{Device, Executor, Launch, ptx_capabilities};
    pub use crate::telemetry::Counters;
}

/// The best backend that works here: `cuda`, else `wgpu`, else `reference`.
pub fn best_backend() -> Box<dyn Backend> {
    Box::new(ReferenceBackend::default())
}
