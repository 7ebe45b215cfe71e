//! Working buffers that one call leaves for the next.

use std::collections::HashMap;

use twinlane_runtime::{Backend, Buffer};

use crate::Error;

/// The most bytes of a buffer of words that the device can hold and a kernel can index.
pub fn max_bytes(backend: &dyn Backend) -> u64 {
    backend.capabilities().max_buffer_bytes.min(4 * u64::from(u32::MAX))
}

/// Buffers by their role. They hold whatever their last use left.
#[derive(Default)]
pub struct Scratch(HashMap<&'static str, Vec<Buffer>>);

impl Scratch {
    /// Whole buffers of one size, which is at least `words`.
    pub fn whole<const N: usize>(
        &mut self,
        backend: &dyn Backend,
        role: &'static str,
        words: usize,
    ) -> Result<[Buffer; N], Error> {
        let kept = self.0.entry(role).or_default();
        if kept.len() != N || kept[0].len() < 4 * words {
            kept.clear();
            *kept = (0..N).map(|_| backend.allocate(4 * words)).collect::<Result<_, _>>()?;
        }
        Ok(std::array::from_fn(|position| kept[position].clone()))
    }

    /// Just so many words.
    pub fn part(&mut self, backend: &dyn Backend, role: &'static str, words: usize) -> Result<Buffer, Error> {
        let [buffer] = self.whole(backend, role, words)?;
        Ok(buffer.slice(..4 * words)?)
    }
}
