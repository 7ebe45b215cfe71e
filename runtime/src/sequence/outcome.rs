//! What comes back from a sequence.

use std::time::Duration;

use bytemuck::Pod;

use super::Swaps;
use crate::error::count;
use crate::{Buffer, Error};

/// A vector that a read can refill: any `Vec` of plain data. It is sealed.
pub trait Destination: sealed::Fill {}

impl<T: Pod> Destination for Vec<T> {}

mod sealed {
    pub trait Fill {
        fn element_bytes(&self) -> usize;
        /// Makes room for this many bytes, if the host has it, and leaves the contents alone.
        fn make_room(&mut self, bytes: usize) -> bool;
        fn fill(&mut self, bytes: &[u8]);
    }

    impl<T: bytemuck::Pod> Fill for Vec<T> {
        fn element_bytes(&self) -> usize {
            size_of::<T>()
        }

        fn make_room(&mut self, bytes: usize) -> bool {
            self.try_reserve_exact((bytes / size_of::<T>()).saturating_sub(self.len())).is_ok()
        }

        fn fill(&mut self, bytes: &[u8]) {
            if let Ok(elements) = bytemuck::try_cast_slice(bytes) {
                self.clear();
                self.extend_from_slice(elements);
            } else {
                self.resize(bytes.len() / size_of::<T>(), T::zeroed());
                bytemuck::cast_slice_mut(self).copy_from_slice(bytes);
            }
        }
    }
}

/// Makes sure that reads of these sizes can fill `into`, so that filling can't fail half way.
pub fn check_destinations(sizes: &[usize], into: &mut [&mut dyn Destination]) -> Result<(), Error> {
    if sizes.len() != into.len() {
        let (reads, vectors) = (count(sizes.len(), "read"), count(into.len(), "vector"));
        return Err(Error::sequence(format!("has {reads}, but was given {vectors} to fill")));
    }
    for (&bytes, vector) in sizes.iter().zip(into) {
        let each = vector.element_bytes();
        if bytes.checked_rem(each) != Some(0) {
            let size = count(bytes, "byte");
            return Err(Error::sequence(format!(
                "reads {size}, which is no whole number of {each}-byte elements"
            )));
        }
        if !vector.make_room(bytes) {
            return Err(Error::out_of_memory("host", format!("a read needs {bytes} bytes")));
        }
    }
    Ok(())
}

/// Has `run` fill new vectors, and keeps them in the outcome.
pub fn with_new_vectors(
    sizes: &[usize],
    run: impl FnOnce(&mut [&mut dyn Destination]) -> Result<Summary, Error>,
) -> Result<Outcome, Error> {
    let mut reads: Vec<Vec<u8>> = vec![Vec::new(); sizes.len()];
    let mut into: Vec<_> = reads.iter_mut().map(|read| read as &mut dyn Destination).collect();
    check_destinations(sizes, &mut into)?;
    let summary = run(&mut into)?;
    Ok(Outcome { summary, reads })
}

/// An [`Outcome`] without its reads.
#[derive(Clone, Debug)]
pub struct Summary {
    pub rounds: u32,
    pub settled: bool,
    pub swaps: Swaps,
    pub device_time: Option<Duration>,
}

/// How a sequence went, and what it read. It keeps swapped buffers alive.
#[derive(Clone, Debug)]
pub struct Outcome {
    summary: Summary,
    reads: Vec<Vec<u8>>,
}

impl Outcome {
    /// The rounds of the repeat that ran; 0 without one.
    pub fn rounds(&self) -> u32 {
        self.summary.rounds
    }

    /// False only if [`Repeat::until_clear`](crate::Repeat::until_clear) reached its limit with no round
    /// that left the flag zero.
    pub fn is_settled(&self) -> bool {
        self.summary.settled
    }

    /// The buffer that stood for `buffer` in the last round that ran. So if each round writes `next`,
    /// `latest(&next)` holds the result.
    pub fn latest(&self, buffer: &Buffer) -> Buffer {
        self.summary.swaps.in_round(self.rounds().saturating_sub(1), buffer)
    }

    /// The time that the steps took on the device, if [asked for](crate::Sequence::with_timing) and the
    /// device has a clock.
    pub fn device_time(&self) -> Option<Duration> {
        self.summary.device_time
    }

    /// The elements of the read at this position. After `run_into` they are in your vectors, not here.
    ///
    /// # Errors
    /// If there is no such read, or it is no whole number of elements.
    pub fn get<T: Pod>(&self, read: usize) -> Result<Vec<T>, Error> {
        let Some(bytes) = self.reads.get(read) else {
            let reads = count(self.reads.len(), "read");
            return Err(Error::sequence(format!("left {reads} in its outcome, so none is number {read}")));
        };
        let mut elements = Vec::new();
        check_destinations(&[bytes.len()], &mut [&mut elements])?;
        sealed::Fill::fill(&mut elements, bytes);
        Ok(elements)
    }

    /// The bytes of every read, with no copy.
    pub fn into_reads(self) -> Vec<Vec<u8>> {
        self.reads
    }

    pub(crate) fn without_reads(summary: Summary) -> Self {
        Self { summary, reads: Vec::new() }
    }
}
