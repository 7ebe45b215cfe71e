//! The backend that runs machine code on the host's own cores.
//!
//! It is a [`Device`](crate::Device) (`device`), which follows a kernel's host actions (`code`) on resident
//! `memory` or on the caller's own (`dispatch`). The calling thread starts on each piece of work. If that is
//! long, it is cut into `ranges`, and the `crew` joins in. `thread` gives code the stack and floats that it needs.

#[allow(unsafe_code)]
mod code;
#[allow(unsafe_code)]
mod crew;
#[allow(unsafe_code)]
mod device;
#[allow(unsafe_code)]
mod dispatch;
#[allow(unsafe_code)]
mod memory;
mod ranges;
#[allow(unsafe_code)]
mod thread;

use std::num::NonZeroUsize;

use crate::{DeviceBackend, Error, Result};
use device::Cpu;

const NAME: &str = "cpu";

/// Runs programs as machine code on the CPU's cores. It needs no driver. Clones share the threads and the telemetry.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let double: Program = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let results = CpuBackend::acquire()?.dispatch_typed(&double, &[&[21u32]], &DispatchConfig::default())?;
/// assert_eq!(results.get::<u32>("x")?, [42]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CpuBackend(DeviceBackend<Cpu>);

impl CpuBackend {
    /// A backend with as many threads as `RAYON_NUM_THREADS` says, or else one for each core.
    ///
    /// # Errors
    /// [`Error::Unavailable`] unless the CPU is an x86-64 with SSE4.2, or a little-endian AArch64.
    pub fn acquire() -> Result<Self> {
        let asked = std::env::var("RAYON_NUM_THREADS").ok().and_then(|number| number.parse().ok());
        let threads = asked.or_else(|| std::thread::available_parallelism().ok());
        Self::with_threads(threads.map_or(1, NonZeroUsize::get).min(rayon::max_num_threads()))
    }

    /// A backend that runs a launch on up to so many threads, of which the caller's is one. The others start when
    /// work is first long enough for them.
    ///
    /// # Errors
    /// [`Error::Setting`] for no threads, or more than rayon can have; else as [`acquire`](Self::acquire).
    pub fn with_threads(threads: usize) -> Result<Self> {
        twinlane_codegen_cpu::check_host().map_err(|error| Error::unavailable(NAME, error.to_string()))?;
        let most = rayon::max_num_threads();
        if !(1..=most).contains(&threads) {
            let message = format!("the number of threads must be from 1 to {most}, not {threads}");
            return Err(Error::Setting { message });
        }
        Ok(Self(DeviceBackend::new(Cpu::new(threads))))
    }

    /// The most threads that run a launch.
    pub fn threads(&self) -> usize {
        self.0.device().crew.threads
    }
}

crate::forward_backend!([] CpuBackend, this => &this.0);
