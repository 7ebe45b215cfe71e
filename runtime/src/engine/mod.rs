//! What all of our own backends do alike: verify, check, cache, and keep work in order.

mod cache;
mod runtime;
mod worker;

use std::sync::Arc;

use twinlane_ir::Program;
use twinlane_ir::internal::Verified;
use twinlane_lower::{Options, check_collectives};

use crate::binding::Binding;
use crate::sequence::{Summary, Work};
use crate::telemetry::Counters;
use crate::{Buffer, Capabilities, Destination, DispatchConfig, Error, Outcome, Pending};
pub use runtime::{NativePipeline, Runnable, Runtime};

/// The part of a backend that differs: the reference, or the executor of plans. Clones share all.
/// Whatever it is given has been checked.
pub trait Engine: Clone + Send + Sync + 'static {
    /// What has been compiled so far for one [`Kernel`].
    type Code: Default + Send + Sync;
    /// A sequence, ready to run any number of times, though from one thread at a time.
    type Script: Send + Sync;

    fn name(&self) -> &str;
    fn capabilities(&self) -> &Capabilities;
    fn counters(&self) -> &Arc<Counters>;

    /// Compiles whatever a dispatch over this grid would otherwise have to.
    fn compile(&self, kernel: &Kernel<Self>, grid: [u32; 3]) -> Result<(), Error>;

    /// Runs one dispatch to its end, and then refills `outputs`.
    fn dispatch(
        &self,
        dispatch: Dispatch<Self>,
        inputs: &[&[u8]],
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error>;

    /// Starts a dispatch, unless it needs a thread of the host to run on.
    fn start_dispatch(&self, _: &Dispatch<Self>, _inputs: &[&[u8]]) -> Result<Option<Pending>, Error> {
        Ok(None)
    }

    /// A resident buffer of zeros.
    fn allocate(&self, bytes: usize) -> Result<Buffer, Error>;

    /// Does all for a sequence that can be done before it runs.
    fn script(&self, work: Work<Self>, is_kept: bool) -> Result<Self::Script, Error>;

    /// Runs a sequence to its end, and then fills `reads`.
    fn run(
        &self,
        script: &Arc<Self::Script>,
        uploads: &[&[u8]],
        reads: &mut [&mut dyn Destination],
    ) -> Result<Summary, Error>;

    /// Starts a sequence, unless it needs a thread of the host to run on or to keep it going.
    fn start(&self, _: &Arc<Self::Script>, _uploads: &[&[u8]]) -> Result<Option<Pending<Outcome>>, Error> {
        Ok(None)
    }
}

/// A program that the device can take, at one workgroup size and one set of options.
pub struct Kernel<E: Engine> {
    pub program: Verified,
    pub options: Options,
    pub code: E::Code,
}

impl<E: Engine> Kernel<E> {
    pub fn new(engine: &E, program: &Program, config: &DispatchConfig) -> Result<Self, Error> {
        let program = verify(program, config)?;
        engine.capabilities().check(&program)?;
        Ok(Self { program, options: config.options().clone(), code: E::Code::default() })
    }
}

/// One dispatch, but for its inputs.
#[derive(Clone)]
pub struct Dispatch<E: Engine> {
    pub kernel: Arc<Kernel<E>>,
    /// The caller's own program. The kernel may come from an equal one that was written elsewhere.
    pub source: Arc<Program>,
    pub binding: Arc<Binding>,
    pub is_timed: bool,
}

/// Makes every check that needs no device, at the configuration's workgroup size.
pub fn verify(program: &Program, config: &DispatchConfig) -> Result<Verified, Error> {
    let resized = config.workgroup_size().map(|size| {
        let mut program = program.clone();
        program.workgroup_size = size;
        program
    });
    let verified = twinlane_lower::verify_for(resized.as_ref().unwrap_or(program), config.options())?;
    check_collectives(&verified)?;
    Ok(verified)
}
