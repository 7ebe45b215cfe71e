//! Dispatches as sequences. The last few small ones are kept, so that one that is repeated binds nothing and
//! uploads only its inputs, as a hand-written loop would.

use std::sync::Arc;

use twinlane_ir::BufferAccess;
use twinlane_lower::host::HostAction;

use super::command::Form;
use super::context::Context;
use super::queue::Queue;
use super::script::Script;
use crate::host::lock;
use crate::sequence::{Call, Work};
use crate::{Dispatch, Result};

const KEPT_SCRIPTS: usize = 16;
/// Past this many bytes of buffers, the copies cost far more than a script does.
const MOST_BYTES: usize = 4 << 20;

impl<Q: Queue> Context<Q> {
    /// A sequence for this dispatch, which nothing else is using.
    pub fn replay(&self, dispatch: &Dispatch) -> Result<Arc<Work>> {
        self.release_abandoned();
        let replay = self.take_replay(dispatch).map_or_else(|| self.new_replay(dispatch), Ok)?;
        if dispatch.sizes().iter().fold(0, |all: usize, &size| all.saturating_add(size)) <= MOST_BYTES {
            let mut replays = lock(&self.replays);
            let evicted = (replays.len() == KEPT_SCRIPTS).then(|| replays.remove(0));
            replays.push(replay.clone());
            drop(replays);
            drop(evicted);
        }
        Ok(replay)
    }

    /// One step over transient buffers, with the inputs as uploads and the results as reads.
    fn new_replay(&self, dispatch: &Dispatch) -> Result<Arc<Work>> {
        // What can't be compiled is refused before anything is allocated for it.
        self.code(&dispatch.kernel, Some(dispatch.grid()), Form::Plain)?;
        let mut leases = Vec::new();
        let buffers = dispatch.sizes().iter().map(|&size| self.transient(size, &mut leases));
        let buffers = buffers.collect::<Result<Vec<_>, _>>()?;
        let those = |is_wanted: fn(BufferAccess) -> bool| {
            let bound = dispatch.kernel.verified.signature.buffers.iter().zip(&buffers);
            bound.filter(|(declared, _)| is_wanted(declared.access)).map(|(_, it)| it.clone()).collect()
        };
        let (uploads, reads) = (those(BufferAccess::is_input), those(BufferAccess::is_writable));
        let (tasks, calls) = (vec![HostAction::Launch(0)], vec![Call::new(dispatch.clone(), buffers)]);
        let work = Work { uploads, tasks, calls, reads, is_timed: dispatch.is_timed, ..Work::default() };
        self.write_script(&work, leases).map(|()| Arc::new(work))
    }

    /// If the kernel's idle script does not serve, its buffers go back to the pool for the one that will.
    fn take_replay(&self, wanted: &Dispatch) -> Option<Arc<Work>> {
        let mut replays = lock(&self.replays);
        let is_idle = |work: &Arc<Work>| {
            Arc::ptr_eq(&work.calls[0].dispatch.kernel, &wanted.kernel) && Arc::strong_count(work) == 1
        };
        let work = replays.iter().rposition(is_idle).map(|position| replays.remove(position))?;
        drop(replays);
        if work.calls[0].dispatch.binding != wanted.binding || work.is_timed != wanted.is_timed {
            return None;
        }
        let script = Script::<Q>::of(&work);
        self.counters.record(|count| {
            let scratch = &lock(&script.pieces)[0][0].scratch;
            let buffers = wanted.sizes().iter().map(|&size| size.max(1)).sum::<usize>();
            count.pool_hits += (script.leases.len() + scratch.leases.len()) as u64;
            count.transient_allocation_bytes_requested += (buffers + scratch.requested_bytes) as u64;
        });
        Some(work)
    }
}
