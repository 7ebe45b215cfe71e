//! The one trait through which programs are run.

use twinlane_ir::Program;

use crate::{Capabilities, DispatchConfig, Error, Pending, Pipeline, Telemetry, engine};

/// Something that runs programs.
///
/// Inputs are the `read` and `read_write` buffers, and results the `read_write` and `output` ones:
/// both in declaration order, as little-endian bytes. [`BackendExt`](crate::BackendExt) takes typed
/// slices instead.
///
/// An implementation needs only the first three methods.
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
    ) -> Result<Vec<Vec<u8>>, Error>;

    /// Dispatches with borrowed inputs.
    ///
    /// # Errors
    /// As [`dispatch`](Self::dispatch).
    fn dispatch_borrowed(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let owned: Vec<Vec<u8>> = inputs.iter().map(|input| input.to_vec()).collect();
        self.dispatch(program, &owned, config)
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
    ) -> Result<(), Error> {
        self.dispatch_borrowed(program, inputs, config).map(|results| refill(outputs, results))
    }

    /// Starts a dispatch. `wgpu` and `cuda` return once it is submitted; by default it runs at once.
    ///
    /// # Errors
    /// If it can't be started. What goes wrong later comes from [`Pending::await_result`].
    fn dispatch_async(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Pending, Error> {
        self.dispatch(program, inputs, config).map(|results| Pending::ready(Ok(results)))
    }

    /// Compiles a program once, to dispatch many times. The inputs and parameters come later.
    ///
    /// By default it only verifies the program, and the pipeline calls this backend each time.
    ///
    /// # Errors
    /// If the program is refused.
    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>, Error> {
        engine::verify(program, config)?;
        let program = program.clone();
        Ok(Pipeline::borrowing(move |inputs, config| {
            self.dispatch_borrowed(&program, inputs, config).map(|results| Pending::ready(Ok(results)))
        }))
    }

    /// Sets every counter to zero.
    fn reset_telemetry(&self) {}

    /// What this backend and its pipelines have done since the last reset. By default, all zeros.
    fn telemetry_snapshot(&self) -> Telemetry {
        Telemetry::default()
    }
}

pub(crate) fn borrow(inputs: &[Vec<u8>]) -> Vec<&[u8]> {
    inputs.iter().map(Vec::as_slice).collect()
}

/// Keeps each of the caller's allocations that is large enough.
pub(crate) fn refill(outputs: &mut Vec<Vec<u8>>, results: Vec<Vec<u8>>) {
    outputs.resize_with(results.len(), Vec::new);
    for (output, result) in outputs.iter_mut().zip(results) {
        if output.capacity() >= result.len() {
            output.clone_from(&result);
        } else {
            *output = result;
        }
    }
}
