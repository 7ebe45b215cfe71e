//! A sequence, as the user puts it together.

use bytemuck::Pod;

use super::step::{Action, Repeat, Step};
use crate::Buffer;

/// Uploads, then steps and repeats in any order, then reads; any of them may be left out.
///
/// It is built in that order, and runs in that order with one submission and one wait, unless it has a
/// [`Repeat`] that is long or may settle. All of it is checked before any of it runs.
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
    pub(super) uploads: Vec<(Buffer, &'data [u8])>,
    pub(super) actions: Vec<Action>,
    pub(super) reads: Vec<Buffer>,
    pub(super) is_timed: bool,
    /// What is wrong with it.
    pub(super) fault: Option<&'static str>,
}

const OUT_OF_ORDER: &str = "must have its uploads, then steps and repeats, then reads";

impl<'data> Sequence<'data> {
    /// A sequence that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes `data` at the start of `buffer`, which may be longer. For an offset, pass a
    /// [part](Buffer::slice).
    pub fn upload<T: Pod>(mut self, buffer: &Buffer, data: &'data [T]) -> Self {
        self.fault = self.fault.or((self.actions.len() + self.reads.len() > 0).then_some(OUT_OF_ORDER));
        self.uploads.push((buffer.clone(), bytemuck::cast_slice(data)));
        self
    }

    /// Adds a step that runs once, and sees all that earlier steps wrote.
    pub fn step(mut self, step: Step) -> Self {
        self.fault = self.fault.or(step.fault).or((!self.reads.is_empty()).then_some(OUT_OF_ORDER));
        self.actions.push(step.action);
        self
    }

    /// Adds several steps.
    pub fn steps(self, steps: impl IntoIterator<Item = Step>) -> Self {
        steps.into_iter().fold(self, Self::step)
    }

    /// Adds steps that are repeated.
    pub fn repeat(self, repeat: Repeat) -> Self {
        self.step(Step::repeat(repeat))
    }

    /// Reads a buffer or a part of one at the end. Reads are numbered from 0.
    ///
    /// A [swapped](Repeat::swap) buffer means what the last swap left it meaning.
    pub fn read(mut self, buffer: &Buffer) -> Self {
        self.reads.push(buffer.clone());
        self
    }

    /// Measures the time on the device, for the [outcome](crate::Outcome::device_time) and the telemetry.
    pub fn with_timing(mut self, is_timed: bool) -> Self {
        self.is_timed = is_timed;
        self
    }

    pub(crate) fn data(&self) -> Vec<&'data [u8]> {
        self.uploads.iter().map(|(_, data)| *data).collect()
    }
}
