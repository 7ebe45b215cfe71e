//! A batch that has been submitted.

use std::sync::Arc;

use super::pool::Lease;
use super::queue::Queue;
use super::script::Script;
use crate::Error;
use crate::telemetry::Counters;

/// A device's staging memory, whose end is counted.
pub struct Staging<Q: Queue> {
    pub memory: Q::Staging,
    pub counters: Arc<Counters>,
}

impl<Q: Queue> Drop for Staging<Q> {
    fn drop(&mut self) {
        self.counters.record(|count| count.frees += 1);
    }
}

/// The fields drop in this order, so the batch never outlives what it uses.
pub struct InFlight<Q: Queue> {
    pub submission: Q::Submission,
    pub staging: Option<Lease<Staging<Q>>>,
    pub has_downloads: bool,
    pub _script: Arc<Script<Q>>,
}

impl<Q: Queue> InFlight<Q> {
    /// Shows what a batch that has been waited for brought back. Its staging can then be used again.
    pub fn bring_back(mut self, queue: &Q, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        match self.staging.as_mut().filter(|_| self.has_downloads) {
            Some(staging) => queue.read_staging(&mut staging.memory, visit)?,
            None => visit(&[]),
        }
        self.staging.iter_mut().for_each(|staging| staging.is_reusable = true);
        Ok(())
    }
}
