//! The scripts of the last few small dispatches. One that is repeated then binds nothing and uploads only
//! its inputs, as a hand-written loop would.

use std::sync::Arc;

use super::script::Script;
use super::{Device, OnDevice};
use crate::Error;
use crate::engine::Dispatch;
use crate::host::lock;

const KEPT_SCRIPTS: usize = 16;
/// Past this many bytes of buffers, the copies cost far more than a script does.
const MOST_BYTES: usize = 4 << 20;

/// A script is idle when only this holds it.
pub type Replay<D> = (Dispatch<OnDevice<D>>, Arc<Script<D>>);

impl<D: Device> OnDevice<D> {
    /// A script for this dispatch, which nothing else is using.
    pub(super) fn dispatch_script(&self, dispatch: &Dispatch<Self>) -> Result<Arc<Script<D>>, Error> {
        self.release_abandoned();
        let script = match self.take_replay(dispatch) {
            Some(script) => script,
            None => Arc::new(Script::of_dispatch(self, dispatch)?),
        };
        if dispatch.binding.sizes.iter().fold(0, |all: usize, &size| all.saturating_add(size)) <= MOST_BYTES {
            let mut replays = lock(&self.replays);
            let evicted = (replays.len() == KEPT_SCRIPTS).then(|| replays.remove(0));
            replays.push((dispatch.clone(), Arc::clone(&script)));
            drop(replays);
            drop(evicted);
        }
        Ok(script)
    }

    /// If the kernel's idle script does not serve, its buffers go back to the pool for the one that will.
    fn take_replay(&self, wanted: &Dispatch<Self>) -> Option<Arc<Script<D>>> {
        let mut replays = lock(&self.replays);
        let is_idle = |(kept, script): &Replay<D>| {
            Arc::ptr_eq(&kept.kernel, &wanted.kernel) && Arc::strong_count(script) == 1
        };
        let position = replays.iter().rposition(is_idle)?;
        let (kept, script) = replays.remove(position);
        drop(replays);
        if kept.binding != wanted.binding || kept.is_timed != wanted.is_timed {
            return None;
        }
        self.counters.record(|count| {
            count.pool_hits += script.scratch.leases.len() as u64;
            count.transient_allocation_bytes_requested += script.scratch.requested_bytes as u64;
        });
        Some(script)
    }
}
