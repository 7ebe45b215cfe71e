//! The executor as an engine.

use std::sync::Arc;

use twinlane_lower::{FloatFacts, TileProduct};

use super::batch::Submitted;
use super::command::Form;
use super::context::Context;
use super::job::{Job, is_one_batch};
use super::queue::Queue;
use super::script::Script;
use crate::cache::Cache;
use crate::engine::{Engine, Started};
use crate::host::lock;
use crate::pending::{Flight, Waiter};
use crate::runtime::Runtime;
use crate::sequence::{Destinations, Work, check_destinations, with_new_vectors};
use crate::{Buffer, Destination, Dispatch, Kernel, Outcome, Printed, Result};

impl Runtime {
    /// The backend that runs programs on a queue.
    pub fn on<Q: Queue>(queue: Q) -> Self {
        let context = Context::new(queue);
        let cache = Cache::new(context.capabilities.clone(), Arc::clone(&context.counters));
        Self::new(Arc::new(context), cache)
    }

    /// The queue that it was made on.
    pub fn queue<Q: Queue>(&self) -> &Q {
        &self.engine::<Arc<Context<Q>>>().queue
    }

    /// A buffer over the user's own memory, which is aligned and padded as the device's own is. Imports
    /// of one allocation have one `identity`.
    pub fn import<Q: Queue>(&self, memory: Q::Memory, bytes: usize, identity: u64) -> Result<Buffer> {
        self.check_size(bytes)?;
        Ok(Buffer::new(memory, bytes, &self.cache.counters, Some(identity)))
    }
}

impl<Q: Queue> Engine for Arc<Context<Q>> {
    fn name(&self) -> &str {
        self.queue.name()
    }

    fn float_facts(&self) -> Option<FloatFacts> {
        self.queue.float_facts()
    }

    fn compile(&self, kernel: &Kernel, grid: [u32; 3]) -> Result<()> {
        self.code(kernel, Some(grid), Form::Plain).map(drop)
    }

    fn tile_products(&self, kernel: &Kernel) -> Result<Vec<TileProduct>> {
        Ok(self.code(kernel, Some([1; 3]), Form::Plain)?.compiled.plan().tile_products.clone())
    }

    fn take_printed(&self) -> Result<Printed> {
        Ok(std::mem::take(&mut lock(&self.printed)))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer> {
        self.release_abandoned();
        self.new_buffer(bytes, true)
    }

    fn dispatch(&self, it: Dispatch, inputs: &[&[u8]], outputs: &mut Vec<Vec<u8>>) -> Result<()> {
        let work = self.replay(&it)?;
        let (wanted, given) = (work.reads.len(), outputs.len());
        outputs.resize_with(given.max(wanted), Vec::new);
        let mut into = Vec::from_iter(outputs[..wanted].iter_mut().map(|read| read as &mut dyn Destination));
        let result =
            check_destinations(&work.reads, &mut into).and_then(|()| self.run(&work, inputs, &mut into));
        outputs.truncate(if result.is_ok() { wanted } else { given });
        result.map(drop)
    }

    fn start_dispatch(&self, it: &Dispatch, inputs: &[&[u8]], waiter: &Arc<Waiter>) -> Started<Vec<Vec<u8>>> {
        let work = (!Q::RUNS_ON_HOST && !it.prints()).then(|| self.replay(it))?;
        let start = || LastBatch::start(self, work?, inputs, Outcome::into_reads);
        (!self.queue.submit_may_wait()).then(|| Ok(waiter.flying(start()?)))
    }

    fn script(&self, work: &Work) -> Result<()> {
        self.write_script(work, Vec::new())
    }

    fn run(&self, work: &Arc<Work>, uploads: &[&[u8]], into: &mut Destinations<'_>) -> Result<Outcome> {
        Job::new(self, work, uploads).run(into)
    }

    fn start(&self, work: &Arc<Work>, uploads: &[&[u8]], waiter: &Arc<Waiter>) -> Started<Outcome> {
        let start = || LastBatch::start(self, Arc::clone(work), uploads, |outcome| outcome);
        let never_waits = !Q::RUNS_ON_HOST && !self.queue.submit_may_wait();
        (never_waits && is_one_batch(&Script::<Q>::of(work).tree)).then(|| Ok(waiter.flying(start()?)))
    }
}

struct LastBatch<Q: Queue, T> {
    batch: Submitted<Q>,
    outcome: Outcome,
    work: Arc<Work>,
    convert: fn(Outcome) -> T,
}

impl<Q: Queue, T> LastBatch<Q, T> {
    fn start(
        on: &Arc<Context<Q>>,
        work: Arc<Work>,
        data: &[&[u8]],
        convert: fn(Outcome) -> T,
    ) -> Result<Self> {
        let (batch, outcome) = Job::new(on, &work, data).start()?;
        Ok(Self { batch, outcome, work, convert })
    }
}

impl<Q: Queue, T> Flight<T> for LastBatch<Q, T> {
    fn is_done(&mut self) -> Option<bool> {
        Some(self.batch.is_done())
    }

    fn wait(self: Box<Self>) -> Result<T> {
        let Self { batch, mut outcome, work, convert } = *self;
        let land = |into: &mut Destinations<'_>| {
            batch
                .land(&mut outcome, |outcome, mut data| data.fill(&work.reads, outcome, into))
                .map(|()| outcome)
        };
        with_new_vectors(&work.reads, land).map(convert)
    }
}
