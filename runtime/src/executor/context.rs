//! A device, with its resident, transient and staging memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use super::flight::{InFlight, Staging};
use super::pool::{Lease, Pool, size_class};
use super::queue::Queue;
use super::script::Script;
use crate::host::lock;
use crate::sequence::Work;
use crate::telemetry::Counters;
use crate::{Buffer, Capabilities, Error, Kernel};

/// A dispatch as a sequence. Its script is idle when only this holds it.
pub type Replay<Q> = (Arc<Work>, Arc<Script<Q>>);

pub struct Context<Q: Queue> {
    /// Batches whose handles were dropped, oldest first. What they use is held until they end.
    pub abandoned: Mutex<VecDeque<InFlight<Q>>>,
    /// The one last used comes last.
    pub replays: Mutex<Vec<Replay<Q>>>,
    transients: Arc<Pool<Buffer>>,
    stagings: Arc<Pool<Staging<Q>>>,
    /// The executor's own kernels, each made when it is first needed.
    pub helpers: [OnceLock<Arc<Kernel>>; 3],
    pub queue: Q,
    pub capabilities: Capabilities,
    pub counters: Arc<Counters>,
}

impl<Q: Queue> Context<Q> {
    pub fn new(queue: Q) -> Self {
        Self {
            abandoned: Mutex::default(),
            replays: Mutex::default(),
            transients: Pool::new(),
            stagings: Pool::new(),
            helpers: Default::default(),
            capabilities: queue.capabilities(),
            queue,
            counters: Arc::default(),
        }
    }

    /// Lets go of the abandoned batches that have ended.
    pub fn release_abandoned(&self) {
        let next_ended = || {
            let mut abandoned = lock(&self.abandoned);
            let has_ended = self.queue.is_done(&mut abandoned.front_mut()?.submission);
            has_ended.then(|| abandoned.pop_front())?
        };
        while let Some(mut flight) = next_ended() {
            // No one is left to tell of a fault; the staging is then freed, and not pooled.
            _ = self
                .queue
                .wait(&mut flight.submission)
                .and_then(|_| flight.bring_back(&self.queue, &mut |_| {}));
        }
    }

    pub fn new_buffer(&self, bytes: usize, zeroed: bool) -> Result<Buffer, Error> {
        let padded = bytes.max(1).next_multiple_of(Q::COPY_ALIGNMENT);
        let memory = self.making_room(|| self.queue.allocate(padded, zeroed))?;
        Ok(Buffer::new(memory, bytes, &self.counters, None))
    }

    /// A buffer of at least this size, with any contents: its user overwrites or zeroes all that it shows.
    pub fn transient(&self, bytes: usize) -> Result<Lease<Buffer>, Error> {
        self.lease(&self.transients, bytes, Q::EXACT_SIZES, |size| self.new_buffer(size, false))
    }

    pub fn staging(&self, bytes: usize) -> Result<Lease<Staging<Q>>, Error> {
        self.lease(&self.stagings, bytes, false, |size| {
            let memory = self.making_room(|| self.queue.allocate_staging(size))?;
            self.counters.record(|count| count.allocations += 1);
            Ok(Staging { memory, counters: Arc::clone(&self.counters) })
        })
    }

    fn lease<T>(
        &self,
        pool: &Arc<Pool<T>>,
        bytes: usize,
        is_exact: bool,
        allocate: impl FnOnce(usize) -> Result<T, Error>,
    ) -> Result<Lease<T>, Error> {
        let class = size_class(bytes);
        let size = if is_exact || class as u64 > self.capabilities.max_buffer_bytes { bytes } else { class };
        let idle = pool.take(size);
        self.counters.record(|count| {
            count.transient_allocation_bytes_requested += bytes as u64;
            count.pool_hits += u64::from(idle.is_some());
        });
        idle.map_or_else(|| Ok(pool.adopt(size, allocate(size)?)), Ok)
    }

    /// Says whether there was any.
    fn free_idle_memory(&self) -> bool {
        let replays = std::mem::take(&mut *lock(&self.replays));
        drop(replays);
        self.transients.empty() | self.stagings.empty()
    }

    /// Tries once more if the pools were holding memory.
    fn making_room<T>(&self, allocate: impl Fn() -> Result<T, Error>) -> Result<T, Error> {
        match allocate() {
            Err(Error::OutOfMemory { .. }) if self.free_idle_memory() => allocate(),
            result => result,
        }
    }
}
