//! An engine as a backend.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use twinlane_ir::Program;
use twinlane_lower::CompileError;

use super::cache::{Cache, Variants};
use super::worker::Worker;
use super::{Dispatch, Engine, Kernel};
use crate::backend::{borrow, own};
use crate::binding::Binding;
use crate::sequence::{Work, check_destinations, with_new_vectors};
use crate::{
    Backend, Buffer, Capabilities, Destination, DispatchConfig, Error, Outcome, Pending, Pipeline, Prepared,
    Sequence, Telemetry,
};

/// The backend that an engine makes. Clones share all.
#[derive(Clone)]
pub struct Runtime<E: Engine> {
    pub(crate) engine: E,
    cache: Arc<Cache<E>>,
    worker: Arc<Worker>,
}

impl<E: Engine> Runtime<E> {
    pub(crate) fn of(engine: E) -> Self {
        Self { engine, cache: Arc::new(Cache::new()), worker: Arc::default() }
    }

    pub(crate) fn kernel(
        &self,
        program: &Program,
        config: &DispatchConfig,
    ) -> Result<(Arc<Kernel<E>>, Arc<Program>), Error> {
        let (variants, source) = self.cache.variants(program);
        Ok((variants.kernel(&self.engine, config)?, source))
    }

    pub(crate) fn pipeline_kernel(
        &self,
        pipeline: Option<&(dyn Any + Send + Sync)>,
        config: &DispatchConfig,
    ) -> Result<(Arc<Kernel<E>>, Arc<Program>), Error> {
        let pipeline = pipeline.and_then(|pipeline| pipeline.downcast_ref::<Compiled<E>>());
        let ours = pipeline.filter(|pipeline| Arc::ptr_eq(&pipeline.runtime.cache, &self.cache));
        let Compiled { variants, source, .. } = ours.ok_or(Error::Foreign { what: "pipeline" })?;
        Ok((variants.kernel(&self.engine, config)?, Arc::clone(source)))
    }

    pub(crate) fn check_size(&self, bytes: usize) -> Result<(), CompileError> {
        let limit = self.engine.capabilities().max_buffer_bytes.min(isize::MAX as u64);
        CompileError::check_limit("bytes in a buffer", bytes as u64, limit)
    }

    fn compiled(&self, program: &Program) -> Compiled<E> {
        let (variants, source) = self.cache.variants(program);
        Compiled { runtime: self.clone(), variants, source }
    }

    fn scripted(&self, sequence: &Sequence<'_>, is_kept: bool) -> Result<Arc<Scripted<E>>, Error> {
        let work = Work::check(self, sequence)?;
        let read_sizes = work.reads.iter().map(Buffer::len).collect();
        let script = Arc::new(self.engine.script(work, is_kept)?);
        Ok(Arc::new(Scripted { script, read_sizes, runtime: self.clone() }))
    }
}

impl<E: Engine> Backend for Runtime<E> {
    fn name(&self) -> &str {
        self.engine.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.engine.capabilities().clone()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        self.dispatch_borrowed(program, &borrow(inputs), config)
    }

    fn dispatch_borrowed(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        let mut outputs = Vec::new();
        self.dispatch_into(program, inputs, config, &mut outputs).map(|()| outputs)
    }

    fn dispatch_into(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        self.compiled(program).dispatch_into(inputs, config, outputs)
    }

    fn dispatch_async(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Pending, Error> {
        self.compiled(program).dispatch_async(&borrow(inputs), config)
    }

    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>, Error> {
        let compiled = self.compiled(program);
        let kernel = compiled.variants.kernel(&self.engine, config)?;
        self.engine.compile(&kernel, config.grid().unwrap_or([1; 3]))?;
        Ok(Pipeline::native(Arc::new(compiled)))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        self.check_size(bytes)?;
        self.engine.allocate(bytes)
    }

    fn run(&self, sequence: &Sequence<'_>) -> Result<Outcome, Error> {
        self.scripted(sequence, false)?.run(&sequence.data())
    }

    fn run_into(
        &self,
        sequence: &Sequence<'_>,
        reads: &mut [&mut dyn Destination],
    ) -> Result<Outcome, Error> {
        self.scripted(sequence, false)?.run_into(&sequence.data(), reads)
    }

    fn run_async(&self, sequence: &Sequence<'_>) -> Result<Pending<Outcome>, Error> {
        self.scripted(sequence, false)?.run_async(&sequence.data())
    }

    fn prepare(&self, sequence: &Sequence<'_>) -> Result<Prepared, Error> {
        Ok(Prepared::new(self.scripted(sequence, true)?, &sequence.data()))
    }

    fn reset_telemetry(&self) {
        self.engine.counters().record(|all| *all = Telemetry::default());
    }

    fn telemetry_snapshot(&self) -> Telemetry {
        self.engine.counters().snapshot()
    }
}

impl<E: Engine> fmt::Debug for Runtime<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.engine.capabilities().device.fmt(f)
    }
}

/// A [`Pipeline`] of any of our engines.
pub trait NativePipeline: Any + Send + Sync {
    fn dispatch_into(
        &self,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error>;
    fn dispatch_async(&self, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Pending, Error>;
    fn into_any(self: Arc<Self>) -> Arc<dyn Any + Send + Sync>;
}

struct Compiled<E: Engine> {
    variants: Arc<Variants<E>>,
    source: Arc<Program>,
    runtime: Runtime<E>,
}

impl<E: Engine> Compiled<E> {
    fn check(&self, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Dispatch<E>, Error> {
        let engine = &self.runtime.engine;
        let kernel = self.variants.kernel(engine, config)?;
        let sizes = inputs.iter().map(|input| input.len());
        let binding = Binding::new(&kernel.program, sizes, config, engine.capabilities())?;
        let binding = Arc::new(binding.with_grid(&kernel.program, &self.source, config)?);
        engine.compile(&kernel, binding.grid)?;
        Ok(Dispatch { kernel, source: Arc::clone(&self.source), binding, is_timed: config.is_timed() })
    }
}

impl<E: Engine> NativePipeline for Compiled<E> {
    fn dispatch_into(
        &self,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        self.runtime.engine.dispatch(self.check(inputs, config)?, inputs, outputs)
    }

    fn dispatch_async(&self, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Pending, Error> {
        let dispatch = self.check(inputs, config)?;
        if let Some(pending) = self.runtime.engine.start_dispatch(&dispatch, inputs)? {
            return Ok(pending);
        }
        let (engine, inputs) = (self.runtime.engine.clone(), own(inputs));
        self.runtime.worker.add(move || {
            let mut outputs = Vec::new();
            engine.dispatch(dispatch, &borrow(&inputs), &mut outputs).map(|()| outputs)
        })
    }

    fn into_any(self: Arc<Self>) -> Arc<dyn Any + Send + Sync> {
        self
    }
}

/// A sequence that any of our engines has made ready.
pub trait Runnable: Send + Sync {
    fn run(&self, uploads: &[&[u8]]) -> Result<Outcome, Error>;
    fn run_into(&self, uploads: &[&[u8]], reads: &mut [&mut dyn Destination]) -> Result<Outcome, Error>;
    fn run_async(self: Arc<Self>, uploads: &[&[u8]]) -> Result<Pending<Outcome>, Error>;
}

struct Scripted<E: Engine> {
    script: Arc<E::Script>,
    read_sizes: Vec<usize>,
    runtime: Runtime<E>,
}

impl<E: Engine> Scripted<E> {
    fn run_now(&self, uploads: &[&[u8]]) -> Result<Outcome, Error> {
        with_new_vectors(&self.read_sizes, |reads| self.runtime.engine.run(&self.script, uploads, reads))
    }
}

/// Nothing overtakes the worker, so sequences take effect in the order in which they were started.
impl<E: Engine> Runnable for Scripted<E> {
    fn run(&self, uploads: &[&[u8]]) -> Result<Outcome, Error> {
        self.runtime.worker.catch_up();
        self.run_now(uploads)
    }

    fn run_into(&self, uploads: &[&[u8]], reads: &mut [&mut dyn Destination]) -> Result<Outcome, Error> {
        check_destinations(&self.read_sizes, reads)?;
        self.runtime.worker.catch_up();
        self.runtime.engine.run(&self.script, uploads, reads).map(Outcome::without_reads)
    }

    fn run_async(self: Arc<Self>, uploads: &[&[u8]]) -> Result<Pending<Outcome>, Error> {
        let worker = Arc::clone(&self.runtime.worker);
        if worker.is_idle()
            && let Some(pending) = self.runtime.engine.start(&self.script, uploads)?
        {
            return Ok(pending);
        }
        let uploads = own(uploads);
        worker.add(move || self.run_now(&borrow(&uploads)))
    }
}
