//! The runtime as a backend, and backends that hand every call to another.

use std::sync::Arc;

use twinlane_ir::Program;

use crate::host::borrow;
use crate::runtime::{Runtime, Scripted};
use crate::{
    Backend, Buffer, Capabilities, Destination, DispatchConfig, Error, Outcome, Pending, Pipeline, Prepared,
    Sequence, Telemetry,
};

impl Backend for Runtime {
    fn name(&self) -> &str {
        self.engine.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.cache.capabilities.clone()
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
        self.dispatch_cached(&self.cache.find(program), inputs, config, outputs)
    }

    fn dispatch_async(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Pending, Error> {
        self.start_cached(&self.cache.find(program), &borrow(inputs), config)
    }

    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>, Error> {
        let cached = self.cache.find(program);
        self.engine.compile(&*self.cache.kernel(&cached, config)?, config.grid().unwrap_or([1; 3]))?;
        Ok(Pipeline::native(self.clone(), cached))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        self.check_size(bytes)?;
        self.engine.allocate(bytes)
    }

    fn run(&self, sequence: &Sequence<'_>) -> Result<Outcome, Error> {
        Scripted::new(self, sequence, false)?.run(&sequence.data())
    }

    fn run_into(
        &self,
        sequence: &Sequence<'_>,
        reads: &mut [&mut dyn Destination],
    ) -> Result<Outcome, Error> {
        Scripted::new(self, sequence, false)?.run_into(&sequence.data(), reads)
    }

    fn run_async(&self, sequence: &Sequence<'_>) -> Result<Pending<Outcome>, Error> {
        Scripted::new(self, sequence, false)?.run_async(&sequence.data())
    }

    fn prepare(&self, sequence: &Sequence<'_>) -> Result<Prepared, Error> {
        Ok(Prepared::new(Scripted::new(self, sequence, true)?, &sequence.data()))
    }

    fn reset_telemetry(&self) {
        self.cache.counters.record(|all| *all = Telemetry::default());
    }

    fn telemetry_snapshot(&self) -> Telemetry {
        self.cache.counters.snapshot()
    }
}

/// Every method of `Backend`, for a type that holds one: `backend_methods!(this => &this.inner)`.
#[doc(hidden)]
#[macro_export]
macro_rules! backend_methods {
    ($this:ident => $inner:expr) => {
        $crate::backend_methods! { $this => $inner;
            name() -> &str;
            capabilities() -> $crate::Capabilities;
            dispatch(program: &$crate::internal::Program, inputs: &[Vec<u8>], config: &$crate::DispatchConfig)
                -> Result<Vec<Vec<u8>>, $crate::Error>;
            dispatch_borrowed(program: &$crate::internal::Program, inputs: &[&[u8]], config: &$crate::DispatchConfig)
                -> Result<Vec<Vec<u8>>, $crate::Error>;
            dispatch_into(
                program: &$crate::internal::Program,
                inputs: &[&[u8]],
                config: &$crate::DispatchConfig,
                outputs: &mut Vec<Vec<u8>>
            ) -> Result<(), $crate::Error>;
            dispatch_async(program: &$crate::internal::Program, inputs: &[Vec<u8>], config: &$crate::DispatchConfig)
                -> Result<$crate::Pending, $crate::Error>;
            compile_native(program: &$crate::internal::Program, config: &$crate::DispatchConfig)
                -> Result<$crate::Pipeline<'_>, $crate::Error>;
            allocate(bytes: usize) -> Result<$crate::Buffer, $crate::Error>;
            run(sequence: &$crate::Sequence<'_>) -> Result<$crate::Outcome, $crate::Error>;
            run_into(sequence: &$crate::Sequence<'_>, reads: &mut [&mut dyn $crate::Destination])
                -> Result<$crate::Outcome, $crate::Error>;
            run_async(sequence: &$crate::Sequence<'_>) -> Result<$crate::Pending<$crate::Outcome>, $crate::Error>;
            prepare(sequence: &$crate::Sequence<'_>) -> Result<$crate::Prepared, $crate::Error>;
            reset_telemetry() -> ();
            telemetry_snapshot() -> $crate::Telemetry;
        }
    };
    ($this:ident => $inner:expr; $($method:ident($($argument:ident: $ty:ty),*) -> $result:ty;)*) => {$(
        fn $method(&self, $($argument: $ty),*) -> $result {
            let $this = self;
            $crate::Backend::$method($inner, $($argument),*)
        }
    )*};
}

impl<B: Backend + ?Sized> Backend for Box<B> {
    backend_methods!(this => &**this);
}

impl<B: Backend + ?Sized> Backend for Arc<B> {
    backend_methods!(this => &**this);
}
