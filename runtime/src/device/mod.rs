//! Backends that are made of a few calls: the CPU, the reference, and the user's own.

mod engine;
mod interface;

pub use engine::DeviceBackend;
pub use interface::{Device, Span};
