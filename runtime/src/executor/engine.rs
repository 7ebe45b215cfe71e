//! The executor as an engine.

use std::sync::Arc;

use super::batch::Submitted;
use super::command::Form;
use super::context::Context;
use super::job::{Job, is_one_batch};
use super::queue::Queue;
use super::script::Script;
use crate::cache::Cache;
use crate::engine::{self, Engine, Started};
use crate::pending::{Flight, Waiter};
use crate::runtime::Runtime;
use crate::sequence::{Work, check_destinations, with_new_vectors};
use crate::{Buffer, Destination, Dispatch, Error, Kernel, Outcome, Pending};

struct Executor<Q: Queue>(Arc<Context<Q>>);

impl Runtime {
    /// The backend that runs programs on a queue.
    pub fn on<Q: Queue>(queue: Q) -> Self {
        let context = Context::new(queue);
        let cache = Cache::new(context.capabilities.clone(), Arc::clone(&context.counters));
        Self::new(Executor(Arc::new(context)), cache)
    }

    /// The queue that it was made on.
    pub fn queue<Q: Queue>(&self) -> &Q {
        &self.engine::<Executor<Q>>().0.queue
    }

    /// A buffer over the user's own memory, which is aligned and padded as the device's own is. Imports
    /// of one allocation have one `identity`.
    pub fn import<Q: Queue>(&self, memory: Q::Memory, bytes: usize, identity: u64) -> Result<Buffer, Error> {
        self.check_size(bytes)?;
        Ok(Buffer::new(memory, bytes, &self.cache.counters, Some(identity)))
    }
}

impl<Q: Queue> Executor<Q> {
    fn own(script: &engine::Script) -> Arc<Script<Q>> {
        Arc::clone(script).downcast().expect("a script stays with its engine")
    }

    fn fly<T: Send + 'static>(
        &self,
        (work, script): (&Work, &Arc<Script<Q>>),
        data: &[&[u8]],
        waiter: &Arc<Waiter>,
        convert: fn(Outcome) -> T,
    ) -> Result<Pending<T>, Error> {
        let (batch, outcome) = Job::new(&self.0, work, script, data)?.start()?;
        Ok(waiter.flying(LastBatch { batch, outcome, reads: work.reads.clone(), convert }))
    }
}

impl<Q: Queue> Engine for Executor<Q> {
    fn name(&self) -> &str {
        self.0.queue.name()
    }

    fn compile(&self, kernel: &Kernel, grid: [u32; 3]) -> Result<(), Error> {
        self.0.code(kernel, Some(grid), Form::Plain).map(drop)
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        self.0.release_abandoned();
        self.0.new_buffer(bytes, true)
    }

    fn dispatch(
        &self,
        dispatch: Dispatch,
        inputs: &[&[u8]],
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let (work, script) = self.0.replay(&dispatch)?;
        let (sizes, given) = (work.read_sizes(), outputs.len());
        outputs.resize_with(given.max(sizes.len()), Vec::new);
        let mut reads: Vec<_> =
            outputs[..sizes.len()].iter_mut().map(|read| read as &mut dyn Destination).collect();
        let result = check_destinations(&sizes, &mut reads)
            .and_then(|()| Job::new(&self.0, &work, &script, inputs)?.run(&mut reads));
        outputs.truncate(if result.is_ok() { sizes.len() } else { given });
        result.map(drop)
    }

    fn start_dispatch(&self, it: &Dispatch, inputs: &[&[u8]], waiter: &Arc<Waiter>) -> Started<Vec<Vec<u8>>> {
        (!Q::RUNS_ON_HOST).then(|| {
            let (work, script) = self.0.replay(it)?;
            self.fly((&work, &script), inputs, waiter, Outcome::into_reads)
        })
    }

    fn script(&self, work: &Work, is_kept: bool) -> Result<engine::Script, Error> {
        Ok(Arc::new(Script::new(&self.0, work, is_kept)?))
    }

    fn run(
        &self,
        work: &Work,
        script: &engine::Script,
        uploads: &[&[u8]],
        reads: &mut [&mut dyn Destination],
    ) -> Result<Outcome, Error> {
        Job::new(&self.0, work, &Self::own(script), uploads)?.run(reads)
    }

    fn start(
        &self,
        work: &Work,
        script: &engine::Script,
        uploads: &[&[u8]],
        waiter: &Arc<Waiter>,
    ) -> Started<Outcome> {
        let script = Self::own(script);
        (!Q::RUNS_ON_HOST && is_one_batch(&script))
            .then(|| self.fly((work, &script), uploads, waiter, |it| it))
    }
}

struct LastBatch<Q: Queue, T> {
    batch: Submitted<Q>,
    outcome: Outcome,
    reads: Vec<Buffer>,
    convert: fn(Outcome) -> T,
}

impl<Q: Queue, T> Flight<T> for LastBatch<Q, T> {
    fn is_done(&mut self) -> Option<bool> {
        Some(self.batch.is_done())
    }

    fn wait(self: Box<Self>) -> Result<T, Error> {
        let Self { batch, mut outcome, reads, convert } = *self;
        let land = |into: &mut [&mut dyn Destination]| {
            batch.land(&mut outcome, |outcome, mut data| data.fill(&reads, outcome, into)).map(|()| outcome)
        };
        with_new_vectors(&Vec::from_iter(reads.iter().map(Buffer::len)), land).map(convert)
    }
}
