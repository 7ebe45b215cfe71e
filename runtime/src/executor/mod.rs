//! Follows plans on a device.
//!
//! A checked sequence becomes commands (`writer`, with `copies` and `control`), which the device records
//! (`script`) and runs in batches (`job`). A dispatch is a sequence of one step, over transient buffers.

mod code;
mod command;
mod control;
mod copies;
mod device;
mod job;
mod memory;
mod pool;
mod replays;
mod script;
mod writer;

use std::collections::VecDeque;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use crate::engine::{Dispatch, Engine, Kernel, Runtime};
use crate::sequence::{Summary, Work, check_destinations};
use crate::telemetry::Counters;
use crate::{Buffer, Capabilities, Destination, Error, Outcome, Pending};
use code::{Helpers, Variant};
pub use command::{Batch, Command, Download, Grid, Launch, Loaded, Span, Upload};
pub use device::{Device, generate_ptx, ptx_capabilities};
use job::{InFlight, Job};
use memory::Staging;
use pool::Pool;
use replays::Replay;
use script::Script;

/// The backend that runs programs on a [`Device`]. Clones share the device and the telemetry.
pub type Executor<D> = Runtime<OnDevice<D>>;

/// The engine that follows plans.
pub struct OnDevice<D: Device>(Arc<Shared<D>>);

pub struct Shared<D: Device> {
    /// Batches whose handles were dropped, oldest first. What they use is held until they end.
    abandoned: Mutex<VecDeque<InFlight<D>>>,
    /// The one last used comes last.
    replays: Mutex<Vec<Replay<D>>>,
    transients: Arc<Pool<Buffer>>,
    stagings: Arc<Pool<Staging<D>>>,
    helpers: Helpers<D>,
    device: D,
    capabilities: Capabilities,
    counters: Arc<Counters>,
}

impl<D: Device> Executor<D> {
    /// Makes a backend of a device.
    pub fn new(device: D) -> Self {
        Self::of(OnDevice(Arc::new(Shared {
            abandoned: Mutex::default(),
            replays: Mutex::default(),
            transients: Pool::new(),
            stagings: Pool::new(),
            helpers: Helpers::default(),
            capabilities: device.capabilities(),
            device,
            counters: Arc::default(),
        })))
    }

    /// The device that it runs on.
    pub fn device(&self) -> &D {
        &self.engine.device
    }

    /// A buffer over the user's own memory, which is aligned and padded as the device's own is. Imports
    /// of one allocation have one `identity`.
    ///
    /// # Errors
    /// If it is past the device's limit for a buffer.
    pub fn import(&self, memory: D::Memory, bytes: usize, identity: u64) -> Result<Buffer, Error> {
        self.check_size(bytes)?;
        Ok(Buffer::new(memory, bytes, &self.engine.counters, Some(identity)))
    }
}

impl<D: Device> Engine for OnDevice<D> {
    type Code = Mutex<Vec<Variant<D>>>;
    type Script = Script<D>;

    fn name(&self) -> &str {
        self.device.name()
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    fn counters(&self) -> &Arc<Counters> {
        &self.counters
    }

    fn compile(&self, kernel: &Kernel<Self>, grid: [u32; 3]) -> Result<(), Error> {
        self.code(kernel, Some(grid), false).map(drop)
    }

    fn dispatch(
        &self,
        dispatch: Dispatch<Self>,
        inputs: &[&[u8]],
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let script = self.dispatch_script(&dispatch)?;
        let (sizes, given) = (script.read_sizes(), outputs.len());
        outputs.resize_with(given.max(sizes.len()), Vec::new);
        let mut reads: Vec<_> =
            outputs[..sizes.len()].iter_mut().map(|read| read as &mut dyn Destination).collect();
        let result =
            check_destinations(&sizes, &mut reads).and_then(|()| self.run(&script, inputs, &mut reads));
        outputs.truncate(if result.is_ok() { sizes.len() } else { given });
        result.map(drop)
    }

    fn start_dispatch(&self, dispatch: &Dispatch<Self>, inputs: &[&[u8]]) -> Result<Option<Pending>, Error> {
        if D::RUNS_ON_HOST {
            return Ok(None);
        }
        let script = self.dispatch_script(dispatch)?;
        Ok(Some(Job::start(self, &script, inputs)?.into_pending(Outcome::into_reads)))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        self.release_abandoned();
        self.new_buffer(bytes, true)
    }

    fn script(&self, work: Work<Self>, is_kept: bool) -> Result<Script<D>, Error> {
        Script::new(self, work, is_kept)
    }

    fn run(
        &self,
        script: &Arc<Script<D>>,
        uploads: &[&[u8]],
        reads: &mut [&mut dyn Destination],
    ) -> Result<Summary, Error> {
        Job::start(self, script, uploads)?.finish(reads)
    }

    fn start(&self, script: &Arc<Script<D>>, uploads: &[&[u8]]) -> Result<Option<Pending<Outcome>>, Error> {
        if D::RUNS_ON_HOST || script.batch_after(0).end < script.limit {
            return Ok(None);
        }
        Ok(Some(Job::start(self, script, uploads)?.into_pending(|outcome| outcome)))
    }
}

impl<D: Device> Clone for OnDevice<D> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<D: Device> Deref for OnDevice<D> {
    type Target = Shared<D>;

    fn deref(&self) -> &Shared<D> {
        &self.0
    }
}
