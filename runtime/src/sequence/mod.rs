//! Work on resident buffers, as the user describes it and as it is checked.

mod check;
mod outcome;
mod prepared;
mod repeat;
mod step;

use bytemuck::Pod;

use crate::Buffer;
pub(crate) use check::{Call, Rounds, Task, Work, check_device_grid};
pub use outcome::{Destination, Outcome};
pub(crate) use outcome::{Summary, check_destinations, with_new_vectors};
pub use prepared::Prepared;
pub use repeat::Repeat;
pub(crate) use repeat::Swaps;
pub(crate) use step::GridSource;
pub use step::Step;

/// Uploads, then steps, then a repeat, then reads; any of them may be left out.
///
/// It is built in that order, and runs in that order with one submission and one wait, unless it
/// has a long [`Repeat`]. All of it is checked before any of it runs.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let double: Program = "kernel double(x: read_write u32[]) workgroup(64) { x[gid.x] *= 2; }".parse()?;
/// let backend = ReferenceBackend::acquire()?;
/// let x = backend.allocate(8)?;
/// let sequence = Sequence::new()
///     .upload(&x, &[1u32, 3])
///     .repeat(Repeat::times(4, [Step::launch(&double, [&x])]))
///     .read(&x);
/// assert_eq!(backend.run(&sequence)?.get::<u32>(0)?, [16, 48]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a sequence does nothing until a backend runs it"]
pub struct Sequence<'data> {
    uploads: Vec<(Buffer, &'data [u8])>,
    steps: Vec<Step>,
    repeat: Option<Repeat>,
    reads: Vec<Buffer>,
    is_timed: bool,
    is_out_of_order: bool,
}

impl<'data> Sequence<'data> {
    /// A sequence that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes `data` at the start of `buffer`, which may be longer. For an offset, pass a
    /// [part](Buffer::slice).
    pub fn upload<T: Pod>(mut self, buffer: &Buffer, data: &'data [T]) -> Self {
        self.is_out_of_order |= !self.steps.is_empty() || self.is_past_steps();
        self.uploads.push((buffer.clone(), bytemuck::cast_slice(data)));
        self
    }

    /// Adds a step that runs once, and sees all that earlier steps wrote.
    pub fn step(mut self, step: Step) -> Self {
        self.is_out_of_order |= self.is_past_steps();
        self.steps.push(step);
        self
    }

    /// Adds several steps.
    pub fn steps(self, steps: impl IntoIterator<Item = Step>) -> Self {
        steps.into_iter().fold(self, Self::step)
    }

    /// Adds the steps that are repeated. A sequence has at most one repeat.
    pub fn repeat(mut self, repeat: Repeat) -> Self {
        self.is_out_of_order |= self.is_past_steps();
        self.repeat = Some(repeat);
        self
    }

    /// Reads a buffer or a part of one at the end. Reads are numbered from 0.
    ///
    /// A [swapped](Repeat::swap) buffer means what it meant in the last round that ran.
    pub fn read(mut self, buffer: &Buffer) -> Self {
        self.reads.push(buffer.clone());
        self
    }

    /// Measures the time on the device, for [`Outcome::device_time`] and the telemetry.
    pub fn with_timing(mut self, is_timed: bool) -> Self {
        self.is_timed = is_timed;
        self
    }

    fn is_past_steps(&self) -> bool {
        self.repeat.is_some() || !self.reads.is_empty()
    }

    pub(crate) fn data(&self) -> Vec<&'data [u8]> {
        self.uploads.iter().map(|(_, data)| *data).collect()
    }
}
