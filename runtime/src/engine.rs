//! What all of our own backends do alike: verify, check, bind, and keep a pipeline's variants.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use twinlane_ir::Program;
use twinlane_ir::internal::Verified;
use twinlane_lower::{Options, check_collectives};

use crate::binding::Binding;
use crate::telemetry::Counters;
use crate::{Capabilities, DispatchConfig, Error, Pending, Pipeline};

/// How many sets of compile options a pipeline keeps code for.
const KEPT_VARIANTS: usize = 8;

/// The part of a backend that differs: the reference, or the executor of plans. Clones share all.
pub trait Engine: Clone + Send + Sync + 'static {
    /// What has been compiled so far for one [`Kernel`].
    type Code: Default + Send + Sync;

    fn name(&self) -> &str;
    fn capabilities(&self) -> &Capabilities;
    fn counters(&self) -> &Counters;
    /// Compiles whatever a dispatch over this grid would otherwise have to.
    fn compile(&self, kernel: &Kernel<Self>, grid: [u32; 3]) -> Result<(), Error>;
    fn start(&self, kernel: &Kernel<Self>, binding: &Binding<'_>) -> Result<Pending, Error>;
}

/// A program that the device can take, at one workgroup size and one set of options.
pub struct Kernel<E: Engine> {
    pub program: Verified,
    pub options: Options,
    pub code: E::Code,
}

impl<E: Engine> Kernel<E> {
    fn new(engine: &E, program: &Program, config: &DispatchConfig) -> Result<Self, Error> {
        let program = verify(program, config)?;
        engine.capabilities().check(&program)?;
        Ok(Self { program, options: config.options().clone(), code: E::Code::default() })
    }

    fn start(&self, engine: &E, inputs: &[&[u8]], config: &DispatchConfig) -> Result<Pending, Error> {
        engine.start(self, &Binding::new(&self.program, inputs, config, engine.capabilities())?)
    }
}

/// Makes every check that needs no device, at the configuration's workgroup size.
pub fn verify(program: &Program, config: &DispatchConfig) -> Result<Verified, Error> {
    let resized = config.workgroup_size().map(|size| {
        let mut program = program.clone();
        program.workgroup_size = size;
        program
    });
    let verified = twinlane_ir::internal::verify(resized.as_ref().unwrap_or(program))?;
    check_collectives(&verified)?;
    Ok(verified)
}

pub fn start<E: Engine>(
    engine: &E,
    program: &Program,
    inputs: &[&[u8]],
    config: &DispatchConfig,
) -> Result<Pending, Error> {
    Kernel::new(engine, program, config)?.start(engine, inputs, config)
}

pub fn pipeline<E: Engine>(
    engine: &E,
    program: &Program,
    config: &DispatchConfig,
) -> Result<Pipeline<'static>, Error> {
    let variants = Variants { engine: engine.clone(), program: program.clone(), kernels: Mutex::default() };
    engine.compile(&*variants.kernel(config)?, config.grid().unwrap_or([1; 3]))?;
    Ok(Pipeline::new(move |inputs, config| variants.kernel(config)?.start(&variants.engine, inputs, config)))
}

struct Variants<E: Engine> {
    engine: E,
    program: Program,
    /// The one last used comes last.
    kernels: Mutex<Vec<Arc<Kernel<E>>>>,
}

impl<E: Engine> Variants<E> {
    fn kernel(&self, config: &DispatchConfig) -> Result<Arc<Kernel<E>>, Error> {
        let size = config.workgroup_size().unwrap_or(self.program.workgroup_size);
        let mut kernels = lock(&self.kernels);
        let kept = kernels.iter().position(|kernel| {
            kernel.program.signature.workgroup_size == size && kernel.options == *config.options()
        });
        let kernel = match kept {
            Some(position) => kernels.remove(position),
            None => Arc::new(Kernel::new(&self.engine, &self.program, config)?),
        };
        if kernels.len() == KEPT_VARIANTS {
            kernels.remove(0);
        }
        kernels.push(Arc::clone(&kernel));
        Ok(kernel)
    }
}

/// None of our locks guards anything that a panic could leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Zeros on the host, or an error where `vec!` would abort.
pub fn host_zeros<T: bytemuck::Zeroable>(backend: &str, length: usize) -> Result<Vec<T>, Error> {
    bytemuck::try_zeroed_vec(length).map_err(|()| {
        let bytes = length.saturating_mul(size_of::<T>());
        Error::device(backend, format!("the host is out of memory: {bytes} bytes were asked for"))
    })
}

/// The methods of `Backend`, for a type that is an [`Engine`], or has one in the given field.
macro_rules! backend_methods {
    ($($field:tt)?) => {
        fn name(&self) -> &str {
            $crate::engine::Engine::name(&(*self)$(.$field)?)
        }

        fn capabilities(&self) -> $crate::Capabilities {
            $crate::engine::Engine::capabilities(&(*self)$(.$field)?).clone()
        }

        fn dispatch(
            &self,
            program: &twinlane_ir::Program,
            inputs: &[Vec<u8>],
            config: &$crate::DispatchConfig,
        ) -> Result<Vec<Vec<u8>>, $crate::Error> {
            self.dispatch_async(program, inputs, config)?.await_result()
        }

        fn dispatch_borrowed(
            &self,
            program: &twinlane_ir::Program,
            inputs: &[&[u8]],
            config: &$crate::DispatchConfig,
        ) -> Result<Vec<Vec<u8>>, $crate::Error> {
            $crate::engine::start(&(*self)$(.$field)?, program, inputs, config)?.await_result()
        }

        fn dispatch_async(
            &self,
            program: &twinlane_ir::Program,
            inputs: &[Vec<u8>],
            config: &$crate::DispatchConfig,
        ) -> Result<$crate::Pending, $crate::Error> {
            $crate::engine::start(&(*self)$(.$field)?, program, &$crate::backend::borrow(inputs), config)
        }

        fn compile_native(
            &self,
            program: &twinlane_ir::Program,
            config: &$crate::DispatchConfig,
        ) -> Result<$crate::Pipeline<'_>, $crate::Error> {
            $crate::engine::pipeline(&(*self)$(.$field)?, program, config)
        }

        fn reset_telemetry(&self) {
            $crate::engine::Engine::counters(&(*self)$(.$field)?).record(|all| *all = Default::default());
        }

        fn telemetry_snapshot(&self) -> $crate::Telemetry {
            $crate::engine::Engine::counters(&(*self)$(.$field)?).snapshot()
        }
    };
}
pub(crate) use backend_methods;
