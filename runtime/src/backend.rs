//! The one trait through which programs are run.

use std::fmt;

use twinlane_ir::Program;
use twinlane_lower::{FloatFacts, TileProduct};

use crate::host::{own, refill};
use crate::{
    Buffer, Capabilities, Destination, DispatchConfig, Error, Kernel, Outcome, Pending, Pipeline, Prepared,
    Printed, Result, Sequence, Telemetry,
};

/// Something that runs programs.
///
/// Inputs are the `read` and `read_write` buffers, and results the `read_write` and `output` ones:
/// both in declaration order, as little-endian bytes. [`BackendExt`](crate::BackendExt) takes typed
/// slices instead.
///
/// An implementation needs only the first three methods. Those for resident buffers then give
/// [`Error::Unsupported`]; to have them, implement [`Device`](crate::Device) instead. A method that is added
/// later will have a default too.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let double: Program = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let backend = ReferenceBackend::acquire()?;
/// let results = backend.dispatch(&double, &[21u32.to_le_bytes().into()], &DispatchConfig::default())?;
/// assert_eq!(results, [42u32.to_le_bytes()]);
/// # Ok::<(), Error>(())
/// ```
pub trait Backend: Send + Sync {
    /// A short name, such as `reference`, `wgpu` or `cuda`.
    fn name(&self) -> &str;

    /// The device, its features and its limits.
    fn capabilities(&self) -> Capabilities;

    /// Compiles a program, runs it and waits for its results.
    ///
    /// # Errors
    /// If the program is refused, the inputs or parameters don't fit it, an `assert` fails, or the
    /// device does.
    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>>;

    /// On `wgpu`, which of the device's own float operations exact kernels use. They are not among the
    /// capabilities, since finding out runs a probe on the device, once, and waits for it. Other backends need
    /// no probe, and give `None`.
    fn float_facts(&self) -> Option<FloatFacts> {
        None
    }

    /// How the code for this device does each `mma`. It is not part of the API.
    #[doc(hidden)]
    fn tile_products(&self, _program: &Program, _config: &DispatchConfig) -> Result<Vec<TileProduct>> {
        Ok(Vec::new())
    }

    /// Dispatches with borrowed inputs.
    ///
    /// # Errors
    /// As [`dispatch`](Self::dispatch).
    fn dispatch_borrowed(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>> {
        self.dispatch(program, &own(inputs), config)
    }

    /// Dispatches with borrowed inputs, and refills `outputs` with the results.
    ///
    /// # Errors
    /// As [`dispatch`](Self::dispatch); `outputs` is then untouched.
    fn dispatch_into(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        self.dispatch_borrowed(program, inputs, config).map(|results| refill(outputs, results))
    }

    /// Starts a dispatch. twinlane's backends return without waiting for it; by default it runs at once.
    ///
    /// # Errors
    /// If it can't be started. What goes wrong later comes from [`Pending::await_result`].
    fn dispatch_async(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Pending> {
        self.dispatch(program, inputs, config).map(|results| Pending::ready(Ok(results)))
    }

    /// Compiles a program once, to dispatch many times. The inputs and parameters come later.
    ///
    /// By default it only verifies the program, and the pipeline calls this backend each time.
    ///
    /// # Errors
    /// If the program is refused.
    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>> {
        Kernel::new(program, config, None)?;
        let program = program.clone();
        Ok(Pipeline::borrowing(move |inputs, config| {
            self.dispatch_borrowed(&program, inputs, config).map(|results| Pending::ready(Ok(results)))
        }))
    }

    /// Allocates a buffer of zeros that stays on the device. It may be empty.
    ///
    /// # Errors
    /// If it is past the device's limit for a buffer, or the device is out of memory.
    fn allocate(&self, _bytes: usize) -> Result<Buffer> {
        Err(Error::unsupported(self.name(), "resident buffers"))
    }

    /// Runs a sequence and waits for it. It sees all that sequences started before it do.
    ///
    /// # Errors
    /// If any part of it is refused, and then nothing has run. If an `assert` fails or the device does,
    /// the buffers that it writes hold unspecified bytes.
    fn run(&self, _sequence: &Sequence<'_>) -> Result<Outcome> {
        Err(Error::unsupported(self.name(), "sequences"))
    }

    /// Runs a sequence, and refills one vector for each of its reads, as in `&mut [&mut ranks, &mut count]`.
    ///
    /// # Errors
    /// As [`run`](Self::run), or if the vectors don't fit the reads; they are then untouched.
    fn run_into(&self, _sequence: &Sequence<'_>, _reads: &mut [&mut dyn Destination]) -> Result<Outcome> {
        Err(Error::unsupported(self.name(), "sequences"))
    }

    /// Starts a sequence, which then runs to its end whatever becomes of the handle.
    ///
    /// # Errors
    /// If any part of it is refused. What goes wrong later comes from the handle.
    fn run_async(&self, sequence: &Sequence<'_>) -> Result<Pending<Outcome>> {
        self.run(sequence).map(|outcome| Pending::ready(Ok(outcome)))
    }

    /// Checks, compiles and records a sequence, to run it many times. Nothing runs yet.
    ///
    /// # Errors
    /// If any part of it is refused, or the device fails.
    fn prepare(&self, _sequence: &Sequence<'_>) -> Result<Prepared> {
        Err(Error::unsupported(self.name(), "prepared sequences"))
    }

    /// What kernels have printed on this backend and its clones since the last call, in runs that failed too.
    ///
    /// # Errors
    /// Never on twinlane's backends. By default, it gives [`Error::Unsupported`].
    fn take_printed(&self) -> Result<Printed> {
        Err(Error::unsupported(self.name(), "printed lines"))
    }

    /// Sets every counter to zero.
    fn reset_telemetry(&self) {}

    /// What this backend and its pipelines have done since the last reset. By default, all zeros.
    fn telemetry_snapshot(&self) -> Telemetry {
        Telemetry::default()
    }
}

impl fmt::Debug for dyn Backend + '_ {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Backend").field(&self.name()).finish()
    }
}
