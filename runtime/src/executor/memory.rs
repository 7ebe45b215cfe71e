//! Resident, transient and staging memory.

use std::sync::Arc;

use super::pool::{Lease, Pool, size_class};
use super::{Device, OnDevice};
use crate::host::lock;
use crate::telemetry::Counters;
use crate::{Buffer, Error};

/// A device's staging memory, whose end is counted.
pub struct Staging<D: Device> {
    pub memory: D::Staging,
    counters: Arc<Counters>,
}

impl<D: Device> Drop for Staging<D> {
    fn drop(&mut self) {
        self.counters.record(|count| count.frees += 1);
    }
}

impl<D: Device> OnDevice<D> {
    pub(super) fn new_buffer(&self, bytes: usize, zeroed: bool) -> Result<Buffer, Error> {
        let padded = bytes.max(1).next_multiple_of(D::COPY_ALIGNMENT);
        let memory = self.making_room(|| self.device.allocate(padded, zeroed))?;
        Ok(Buffer::new(memory, bytes, &self.counters, None))
    }

    /// A buffer of at least this size, with any contents: its user overwrites or zeroes all that it shows.
    pub(super) fn transient(&self, bytes: usize) -> Result<Lease<Buffer>, Error> {
        self.lease(&self.transients, bytes, D::EXACT_SIZES, |size| self.new_buffer(size, false))
    }

    pub(super) fn staging(&self, bytes: usize) -> Result<Lease<Staging<D>>, Error> {
        self.lease(&self.stagings, bytes, false, |size| {
            let memory = self.making_room(|| self.device.allocate_staging(size))?;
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
