//! The runtime as a backend, and backends that hand every call to another.

use std::sync::Arc;

use twinlane_ir::Program;
use twinlane_lower::{FloatFacts, TileProduct};

use crate::host::{borrow, own};
use crate::runtime::Runtime;
use crate::{
    Backend, Buffer, Capabilities, Destination, DispatchConfig, Outcome, Pending, Pipeline, Prepared,
    Printed, Result, Sequence, Telemetry,
};

impl Backend for Runtime {
    fn name(&self) -> &str {
        self.engine.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.cache.capabilities.clone()
    }

    fn float_facts(&self) -> Option<FloatFacts> {
        self.engine.float_facts()
    }

    fn tile_products(&self, program: &Program, config: &DispatchConfig) -> Result<Vec<TileProduct>> {
        self.engine.tile_products(&*self.cache.kernel(&self.cache.find(program), config)?)
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>> {
        self.dispatch_borrowed(program, &borrow(inputs), config)
    }

    fn dispatch_borrowed(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>> {
        let mut outputs = Vec::new();
        self.dispatch_into(program, inputs, config, &mut outputs).map(|()| outputs)
    }

    fn dispatch_into(
        &self,
        program: &Program,
        inputs: &[&[u8]],
        config: &DispatchConfig,
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<()> {
        self.dispatch_cached(&self.cache.find(program), inputs, config, outputs)
    }

    fn dispatch_async(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Pending> {
        self.start_cached(&self.cache.find(program), &borrow(inputs), config)
    }

    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>> {
        let cached = self.cache.find(program);
        self.engine.compile(&*self.cache.kernel(&cached, config)?, config.grid().unwrap_or([1; 3]))?;
        Ok(Pipeline::native(self.clone(), cached))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.check_size(bytes)?;
        self.engine.allocate(bytes)
    }

    fn run(&self, sequence: &Sequence<'_>) -> Result<Outcome> {
        self.run_work(&self.script(sequence, false)?, &sequence.data())
    }

    fn run_into(&self, sequence: &Sequence<'_>, into: &mut [&mut dyn Destination]) -> Result<Outcome> {
        self.run_work_into(&self.script(sequence, false)?, &sequence.data(), into)
    }

    fn run_async(&self, sequence: &Sequence<'_>) -> Result<Pending<Outcome>> {
        self.start_work(&self.script(sequence, false)?, &sequence.data())
    }

    fn prepare(&self, sequence: &Sequence<'_>) -> Result<Prepared> {
        Ok(Prepared {
            work: self.script(sequence, true)?,
            uploads: own(&sequence.data()),
            runtime: self.clone(),
        })
    }

    fn take_printed(&self) -> Result<Printed> {
        self.engine.take_printed()
    }

    fn reset_telemetry(&self) {
        self.cache.counters.record(|all| *all = Telemetry::default());
    }

    fn telemetry_snapshot(&self) -> Telemetry {
        self.cache.counters.snapshot()
    }
}

/// Implements `Backend` for a type that holds one: `forward_backend!([] Outer, this => &this.inner)`, with any
/// generic parameters in the brackets.
#[doc(hidden)]
#[macro_export]
macro_rules! forward_backend {
    ([$($generics:tt)*] $outer:ty, $this:ident => $inner:expr) => {const _: () = {
        use $crate::{internal::{FloatFacts, Program, TileProduct}, *};

        impl<$($generics)*> Backend for $outer {
            $crate::forward_backend! { $this => $inner;
                name() -> &str;
                capabilities() -> Capabilities;
                float_facts() -> Option<FloatFacts>;
                tile_products(program: &Program, config: &DispatchConfig) -> Result<Vec<TileProduct>, Error>;
                dispatch(program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig)
                    -> Result<Vec<Vec<u8>>, Error>;
                dispatch_borrowed(program: &Program, inputs: &[&[u8]], config: &DispatchConfig)
                    -> Result<Vec<Vec<u8>>, Error>;
                dispatch_into(program: &Program, inputs: &[&[u8]], config: &DispatchConfig, outputs: &mut Vec<Vec<u8>>)
                    -> Result<(), Error>;
                dispatch_async(program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig) -> Result<Pending, Error>;
                compile_native(program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>, Error>;
                allocate(bytes: usize) -> Result<Buffer, Error>;
                run(sequence: &Sequence<'_>) -> Result<Outcome, Error>;
                run_into(sequence: &Sequence<'_>, reads: &mut [&mut dyn Destination]) -> Result<Outcome, Error>;
                run_async(sequence: &Sequence<'_>) -> Result<Pending<Outcome>, Error>;
                prepare(sequence: &Sequence<'_>) -> Result<Prepared, Error>;
                take_printed() -> Result<Printed, Error>;
                reset_telemetry() -> ();
                telemetry_snapshot() -> Telemetry;
            }
        }
    };};
    ($this:ident => $inner:expr; $($method:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($argument: $ty),*) -> $result {
            let $this = self;
            Backend::$method($inner, $($argument),*)
        }
    )*};
}

forward_backend!([B: Backend + ?Sized] Box<B>, this => &**this);
forward_backend!([B: Backend + ?Sized] Arc<B>, this => &**this);
