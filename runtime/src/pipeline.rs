//! A program that has been compiled once, to be dispatched many times.

use std::fmt;
use std::sync::Arc;

use crate::cache::Cached;
use crate::host::{borrow, refill};
use crate::runtime::Runtime;
use crate::sequence::Code;
use crate::{Buffer, DispatchConfig, Pending, Result, Step};

type Start<'a> = dyn Fn(&[&[u8]], &DispatchConfig) -> Result<Pending> + Send + Sync + 'a;

/// A program compiled for one backend. Clones share the compiled code.
///
/// A dispatch means just what the backend's own would mean with the same configuration. So if that
/// has another workgroup size or other compile options than before, the program is compiled for
/// them too, and the pipeline keeps the last few such variants.
///
/// To keep a pipeline beside its backend, or for longer, [`detach`](Self::detach) it.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let double: Program = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let (backend, config) = (ReferenceBackend::acquire()?, DispatchConfig::default());
/// let pipeline = backend.compile_native(&double, &config)?;
/// let once = pipeline.dispatch(&[5u32.to_le_bytes().into()], &config)?;
/// assert_eq!(pipeline.dispatch(&once, &config)?, [20u32.to_le_bytes()]);
/// assert_eq!(backend.telemetry_snapshot().compilations, 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Pipeline<'backend>(Kind<'backend>);

#[derive(Clone)]
enum Kind<'backend> {
    Native(Cached, Runtime),
    Owned(Arc<Start<'static>>),
    Borrowing(Arc<Start<'backend>>),
}

impl<'backend> Pipeline<'backend> {
    /// A pipeline whose dispatches are started by `start`.
    pub fn new(start: impl Fn(&[&[u8]], &DispatchConfig) -> Result<Pending> + Send + Sync + 'static) -> Self {
        Self(Kind::Owned(Arc::new(start)))
    }

    /// The same, for a `start` that borrows its backend. Such a pipeline can't be detached.
    pub fn borrowing(
        start: impl Fn(&[&[u8]], &DispatchConfig) -> Result<Pending> + Send + Sync + 'backend,
    ) -> Self {
        Self(Kind::Borrowing(Arc::new(start)))
    }

    /// Ends the borrow of the backend; the pipeline itself then keeps the device alive.
    ///
    /// It works for all of twinlane's backends. It gives `None` for a pipeline that does borrow its
    /// backend, as one from the default [`compile_native`](crate::Backend::compile_native) does.
    pub fn detach(self) -> Option<Pipeline<'static>> {
        match self.0 {
            Kind::Native(cached, runtime) => Some(Pipeline::native(runtime, cached)),
            Kind::Owned(start) => Some(Pipeline(Kind::Owned(start))),
            Kind::Borrowing(_) => None,
        }
    }

    /// As [`Step::launch`], for a sequence on the backend that made this pipeline.
    pub fn step<'a>(&self, buffers: impl IntoIterator<Item = &'a Buffer>) -> Step {
        let cached = if let Kind::Native(cached, _) = &self.0 { Some(cached.clone()) } else { None };
        Step::of_code(Code::Pipeline(cached), buffers.into_iter().cloned().collect())
    }

    pub(crate) fn native(runtime: Runtime, cached: Cached) -> Self {
        Self(Kind::Native(cached, runtime))
    }

    fn start(&self, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Pending> {
        match &self.0 {
            Kind::Native(cached, runtime) => runtime.start_cached(cached, inputs, config),
            Kind::Owned(start) => start(inputs, config),
            Kind::Borrowing(start) => start(inputs, config),
        }
    }

    /// Runs the program and waits for its results.
    ///
    /// # Errors
    /// As [`Backend::dispatch`](crate::Backend::dispatch).
    pub fn dispatch(&self, inputs: &[Vec<u8>], config: &DispatchConfig) -> Result<Vec<Vec<u8>>> {
        self.dispatch_borrowed(&borrow(inputs), config)
    }

    /// Dispatches with borrowed inputs.
    ///
    /// # Errors
    /// As [`dispatch`](Self::dispatch).
    pub fn dispatch_borrowed(&self, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Vec<Vec<u8>>> {
        let mut outputs = Vec::new();
        self.dispatch_into(inputs, config, &mut outputs).map(|()| outputs)
    }

    /// Dispatches with borrowed inputs, and refills `outputs` with the results.
    ///
    /// # Errors
    /// As [`dispatch`](Self::dispatch); `outputs` is then untouched.
    pub fn dispatch_into(
        &self,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        match &self.0 {
            Kind::Native(cached, runtime) => runtime.dispatch_cached(cached, inputs, config, outputs),
            _ => self.start(inputs, config)?.await_result().map(|results| refill(outputs, results)),
        }
    }

    /// Starts a dispatch.
    ///
    /// # Errors
    /// As [`Backend::dispatch_async`](crate::Backend::dispatch_async).
    pub fn dispatch_async(&self, inputs: &[Vec<u8>], config: &DispatchConfig) -> Result<Pending> {
        self.start(&borrow(inputs), config)
    }
}

impl fmt::Debug for Pipeline<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipeline").finish_non_exhaustive()
    }
}
