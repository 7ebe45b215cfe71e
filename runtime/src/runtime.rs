//! What all of our backends do alike: verify, check, cache, and keep work in order.

use std::any::Any;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use twinlane_lower::CompileError;

use crate::binding::Binding;
use crate::cache::{Cache, Cached};
use crate::dispatch::Dispatch;
use crate::engine::{Engine, Script};
use crate::host::{borrow, own};
use crate::pending::Waiter;
use crate::sequence::{Work, check_destinations, with_new_vectors};
use crate::worker::Worker;
use crate::{Destination, DispatchConfig, Error, Outcome, Pending, Sequence};

/// An engine with its cache and its threads. Clones share all.
#[derive(Clone)]
pub struct Runtime {
    pub(crate) engine: Arc<dyn Engine>,
    pub(crate) cache: Arc<Cache>,
    /// Runs, in order, the work that can't be left to a device.
    worker: Arc<Worker>,
    waiter: Arc<Waiter>,
}

impl Runtime {
    pub(crate) fn new(engine: impl Engine, cache: Cache) -> Self {
        Self {
            engine: Arc::new(engine),
            cache: Arc::new(cache),
            worker: Arc::default(),
            waiter: Arc::default(),
        }
    }

    pub(crate) fn engine<E: Engine>(&self) -> &E {
        (&*self.engine as &dyn Any).downcast_ref().expect("a backend has one type of engine")
    }

    pub(crate) fn check_size(&self, bytes: usize) -> Result<(), CompileError> {
        let limit = self.cache.capabilities.max_buffer_bytes.min(isize::MAX as u64);
        CompileError::check_limit("bytes in a buffer", bytes as u64, limit)
    }

    fn check(&self, program: &Cached, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Dispatch, Error> {
        let (kernel, source) = (self.cache.kernel(program, config)?, Arc::clone(&program.source));
        let sizes = inputs.iter().map(|input| input.len());
        let binding = Binding::new(&kernel, sizes, config, &self.cache.capabilities)?;
        let binding = binding.with_grid(&kernel, &source, config)?;
        Ok(Dispatch { kernel, source, binding, is_timed: config.is_timed() })
    }

    pub(crate) fn dispatch_cached(
        &self,
        program: &Cached,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        self.engine.dispatch(self.check(program, inputs, config)?, inputs, outputs)
    }

    pub(crate) fn start_cached(
        &self,
        program: &Cached,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Pending, Error> {
        let dispatch = self.check(program, inputs, config)?;
        self.engine.start_dispatch(&dispatch, inputs, &self.waiter).unwrap_or_else(|| {
            self.engine.compile(&dispatch.kernel, dispatch.grid())?;
            let (engine, inputs) = (Arc::clone(&self.engine), own(inputs));
            self.waiter.promised(&self.worker, move || {
                let mut outputs = Vec::new();
                engine.dispatch(dispatch, &borrow(&inputs), &mut outputs).map(|()| outputs)
            })
        })
    }
}

// All that an engine changes is behind locks, none of which a panic leaves half changed.
impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cache.capabilities.device.fmt(f)
    }
}

/// A sequence that is ready to run. Nothing overtakes the worker, so sequences take effect in the order in
/// which they were started.
#[derive(Clone)]
pub struct Scripted {
    script: Script,
    pub work: Arc<Work>,
    pub runtime: Runtime,
}

impl Scripted {
    pub fn new(runtime: &Runtime, sequence: &Sequence<'_>, is_kept: bool) -> Result<Self, Error> {
        let work = Arc::new(Work::check(&runtime.cache, sequence)?);
        Ok(Self { script: runtime.engine.script(&work, is_kept)?, work, runtime: runtime.clone() })
    }

    pub fn run(&self, uploads: &[&[u8]]) -> Result<Outcome, Error> {
        self.runtime.worker.catch_up()?;
        self.run_now(uploads)
    }

    pub fn run_into(&self, uploads: &[&[u8]], reads: &mut [&mut dyn Destination]) -> Result<Outcome, Error> {
        check_destinations(&self.work.read_sizes(), reads)?;
        self.runtime.worker.catch_up()?;
        self.runtime.engine.run(&self.work, &self.script, uploads, reads)
    }

    pub fn run_async(&self, uploads: &[&[u8]]) -> Result<Pending<Outcome>, Error> {
        let Runtime { engine, worker, waiter, .. } = &self.runtime;
        let started = (worker.load() == 0).then(|| engine.start(&self.work, &self.script, uploads, waiter));
        started.flatten().unwrap_or_else(|| {
            let (this, uploads) = (self.clone(), own(uploads));
            waiter.promised(worker, move || this.run_now(&borrow(&uploads)))
        })
    }

    fn run_now(&self, uploads: &[&[u8]]) -> Result<Outcome, Error> {
        let Self { script, work, runtime } = self;
        with_new_vectors(&work.read_sizes(), |reads| runtime.engine.run(work, script, uploads, reads))
    }
}
