//! Buffers that are kept for reuse, within bounds.

use std::sync::{Arc, Mutex};

use crate::Buffer;
use crate::host::lock;

const KEPT_BUFFERS: usize = 256;
const KEPT_BYTES: usize = 1 << 30;

/// Idle buffers, the one idle for longest first. They hold whatever was left in them.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Buffer>>);

/// The size to allocate for so many bytes, which serves others that are near it. At most an eighth is
/// wasted of a large one.
pub fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

impl Pool {
    /// An idle buffer of just this size.
    pub fn take(&self, bytes: usize) -> Option<Buffer> {
        let mut idle = lock(&self.0);
        idle.iter().rposition(|buffer| buffer.len() == bytes).map(|position| idle.remove(position))
    }

    /// Frees every idle buffer, and says whether there was one.
    pub fn empty(&self) -> bool {
        let idle = std::mem::take(&mut *lock(&self.0));
        !idle.is_empty()
    }

    /// Gives back what no longer fits, to be freed outside the lock.
    fn put(&self, buffer: Buffer) -> Vec<Buffer> {
        let mut idle = lock(&self.0);
        idle.push(buffer);
        let totals = idle.iter().rev().take(KEPT_BUFFERS).scan(0, |total, buffer| {
            *total += buffer.len();
            Some(*total)
        });
        let surplus = idle.len() - totals.take_while(|&total| total <= KEPT_BYTES).count();
        idle.drain(..surplus).collect()
    }
}

/// A buffer that goes back to its pool when this is dropped.
pub struct Lease {
    pub buffer: Buffer,
    pub pool: Arc<Pool>,
    /// If not, it is freed instead.
    pub is_reusable: bool,
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_reusable && self.buffer.len() <= KEPT_BYTES {
            drop(self.pool.put(self.buffer.clone()));
        }
    }
}
