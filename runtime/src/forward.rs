//! Backends that hand every call to another.

use std::sync::Arc;

use crate::Backend;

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
