//! Counts of what a backend has done.

use std::sync::Mutex;
use std::time::Duration;

use crate::host::lock;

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
    /// The bytes of transient and staging buffers that were asked for, whether or not the pool had them.
    pub transient_allocation_bytes_requested: u64,
    /// Copies from a buffer on the device to the host.
    pub downloads: u64,
    /// The bytes of those copies, padding aside.
    pub download_bytes: u64,
    /// Kernel launches. A program with grid-wide points may take several, and an empty grid none.
    /// The runtime's own small kernels count, and so do launches that the device finds to be empty. What only
    /// proves that a batch ran is in no counter.
    pub launches: u64,
    /// Programs compiled for the device.
    pub compilations: u64,
    /// What the driver made to hold commands: bind groups on `wgpu`, and graphs on `cuda`.
    pub recordings: u64,
    /// Launches of a program or a pipeline that found it compiled already.
    pub cache_hits: u64,
    /// Batches of work handed to the device. A long one counts once, also if the driver takes it in parts.
    pub submissions: u64,
    /// Times that the host waited for a batch.
    pub waits: u64,
    /// Allocations of resident, transient and staging buffers.
    pub allocations: u64,
    /// Those that were given back to the driver.
    pub frees: u64,
    /// Transient and staging buffers that the pool had.
    pub pool_hits: u64,
    /// The time on the device of the dispatches and sequences that asked for timing.
    pub device_time: Duration,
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
