//! The part of a backend that differs.
//!
//! There are two engines. The one in `device` walks a sequence on the host, and calls a device for each step.
//! The one in `executor` records commands, and submits them in batches to a GPU's queue.

use std::any::Any;
use std::sync::Arc;

use twinlane_lower::{FloatFacts, TileProduct};

use crate::pending::Waiter;
use crate::sequence::{Destinations, Work};
use crate::{Buffer, Dispatch, Kernel, Outcome, Pending, Printed, Result};

/// Whatever it is given has been checked.
pub trait Engine: Any + Send + Sync {
    fn name(&self) -> &str;

    fn float_facts(&self) -> Option<FloatFacts> {
        None
    }

    /// Compiles whatever a dispatch over this grid would otherwise have to.
    fn compile(&self, kernel: &Kernel, grid: [u32; 3]) -> Result<()>;

    fn tile_products(&self, _: &Kernel) -> Result<Vec<TileProduct>> {
        Ok(Vec::new())
    }

    fn take_printed(&self) -> Result<Printed>;

    /// A resident buffer of zeros.
    fn allocate(&self, bytes: usize) -> Result<Buffer>;

    /// Runs one dispatch to its end, and then refills `outputs`.
    fn dispatch(&self, it: Dispatch, inputs: &[&[u8]], outputs: &mut Vec<Vec<u8>>) -> Result<()>;

    /// Starts a dispatch, unless it needs a thread of the host to run on.
    fn start_dispatch(&self, _: &Dispatch, _: &[&[u8]], _: &Arc<Waiter>) -> Started<Vec<Vec<u8>>> {
        None
    }

    /// Does all for a sequence that can be done before it runs.
    fn script(&self, work: &Work) -> Result<()>;

    /// Runs a sequence to its end, and then fills `into`. Its launches may have changed since it was scripted.
    fn run(&self, work: &Arc<Work>, uploads: &[&[u8]], into: &mut Destinations<'_>) -> Result<Outcome>;

    /// Starts a sequence, unless it needs a thread of the host to run on or to keep it going.
    fn start(&self, _: &Arc<Work>, _uploads: &[&[u8]], _: &Arc<Waiter>) -> Started<Outcome> {
        None
    }
}

/// `None` for work that needs a thread.
pub type Started<T> = Option<Result<Pending<T>>>;
