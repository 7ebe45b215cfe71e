//! A sequence that is ready to run again and again.

use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;

use crate::backend::{borrow, own};
use crate::engine::Runnable;
use crate::error::count;
use crate::{Destination, Error, Outcome, Pending};

/// A [`Sequence`](crate::Sequence) that has been checked, compiled and recorded: as CUDA graphs on `cuda`,
/// with its bind groups on `wgpu`. It keeps its backend, its buffers and a copy of its uploads.
pub struct Prepared {
    runnable: Arc<dyn Runnable>,
    uploads: Vec<Vec<u8>>,
}

impl Prepared {
    pub(crate) fn new(runnable: Arc<dyn Runnable>, uploads: &[&[u8]]) -> Self {
        Self { runnable, uploads: own(uploads) }
    }

    /// Replaces the data of the upload at this position, for all later runs.
    ///
    /// # Errors
    /// If there is no such upload, or `data` is of another size.
    pub fn set_upload<T: Pod>(&mut self, upload: usize, data: &[T]) -> Result<(), Error> {
        let (data, uploads): (&[u8], _) = (bytemuck::cast_slice(data), self.uploads.len());
        let problem = match self.uploads.get_mut(upload) {
            Some(kept) if kept.len() == data.len() => {
                kept.copy_from_slice(data);
                return Ok(());
            }
            Some(kept) => format!("has {} in upload {upload}, not {}", count(kept.len(), "byte"), data.len()),
            None => format!("has {}, so none is number {upload}", count(uploads, "upload")),
        };
        Err(Error::sequence(problem))
    }

    /// As [`Backend::run`](crate::Backend::run).
    ///
    /// # Errors
    /// If an `assert` fails, or the device does.
    pub fn run(&mut self) -> Result<Outcome, Error> {
        self.runnable.run(&borrow(&self.uploads))
    }

    /// As [`Backend::run_into`](crate::Backend::run_into).
    ///
    /// # Errors
    /// As [`run`](Self::run), or if `reads` don't fit; they are then untouched.
    pub fn run_into(&mut self, reads: &mut [&mut dyn Destination]) -> Result<Outcome, Error> {
        self.runnable.run_into(&borrow(&self.uploads), reads)
    }

    /// As [`Backend::run_async`](crate::Backend::run_async). It may be run again before this run ends.
    ///
    /// # Errors
    /// If it can't be started.
    pub fn run_async(&mut self) -> Result<Pending<Outcome>, Error> {
        Arc::clone(&self.runnable).run_async(&borrow(&self.uploads))
    }
}

impl fmt::Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").finish_non_exhaustive()
    }
}
