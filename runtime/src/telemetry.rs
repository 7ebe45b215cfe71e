//! Counts of what a backend has done.

use std::sync::Mutex;

use crate::engine::lock;

/// What a backend has done since its counters were last reset.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Telemetry {
    /// Copies from the host to a buffer on the device, a buffer of parameters included.
    pub host_upload_operations: u64,
    /// The bytes of those copies, padding aside.
    pub host_upload_bytes: u64,
    /// The bytes of parameters and lengths sent, in a buffer or with a launch.
    pub param_upload_bytes: u64,
    /// The bytes of the buffers allocated for single dispatches, with padding and staging buffers.
    pub transient_allocation_bytes_requested: u64,
    /// Copies from a buffer on the device to the host.
    pub downloads: u64,
    /// The bytes of those copies, padding aside.
    pub download_bytes: u64,
    /// Kernel launches. A program with grid-wide points may take several, and an empty grid none.
    pub launches: u64,
    /// Programs compiled for the device.
    pub compilations: u64,
}

/// A backend's running [`Telemetry`].
#[derive(Debug, Default)]
pub struct Counters(Mutex<Telemetry>);

impl Counters {
    /// Records something that has just happened.
    pub fn record(&self, change: impl FnOnce(&mut Telemetry)) {
        change(&mut lock(&self.0));
    }

    pub(crate) fn snapshot(&self) -> Telemetry {
        *lock(&self.0)
    }
}
