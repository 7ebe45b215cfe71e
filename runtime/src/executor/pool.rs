//! Buffers that are kept for reuse, within bounds.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex};

use crate::host::lock;

const KEPT_BUFFERS: usize = 256;
const KEPT_BYTES: usize = 1 << 30;

/// Idle buffers with their sizes, the one idle for longest first. They hold whatever was left in them.
pub struct Pool<T>(Mutex<Vec<(usize, T)>>);

/// The size to allocate for so many bytes, which serves others that are near it. At most an eighth is
/// wasted of a large one.
pub fn size_class(bytes: usize) -> usize {
    bytes.next_multiple_of((bytes.next_power_of_two() / 16).max(256))
}

impl<T> Pool<T> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(Mutex::default()))
    }

    /// An idle buffer of just this size.
    pub fn take(self: &Arc<Self>, bytes: usize) -> Option<Lease<T>> {
        let mut idle = lock(&self.0);
        let position = idle.iter().rposition(|(size, _)| *size == bytes)?;
        Some(self.adopt(bytes, idle.remove(position).1))
    }

    pub fn adopt(self: &Arc<Self>, bytes: usize, buffer: T) -> Lease<T> {
        Lease { buffer: Some(buffer), bytes, pool: Arc::clone(self), is_reusable: true }
    }

    /// Frees every idle buffer, and says whether there was one.
    pub fn empty(&self) -> bool {
        let idle = std::mem::take(&mut *lock(&self.0));
        !idle.is_empty()
    }

    /// Gives back what no longer fits, to be freed outside the lock.
    fn put(&self, bytes: usize, buffer: T) -> Vec<(usize, T)> {
        let mut idle = lock(&self.0);
        idle.push((bytes, buffer));
        let totals = idle.iter().rev().take(KEPT_BUFFERS).scan(0, |total, (size, _)| {
            *total += size;
            Some(*total)
        });
        let surplus = idle.len() - totals.take_while(|&total| total <= KEPT_BYTES).count();
        idle.drain(..surplus).collect()
    }
}

/// A buffer that goes back to its pool when dropped.
pub struct Lease<T> {
    /// `None` only while it is dropped.
    buffer: Option<T>,
    bytes: usize,
    pool: Arc<Pool<T>>,
    /// If not, it is freed instead.
    pub is_reusable: bool,
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.buffer.as_ref().expect("a lease has its buffer")
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.buffer.as_mut().expect("a lease has its buffer")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        if let Some(buffer) = self.buffer.take().filter(|_| self.is_reusable && self.bytes <= KEPT_BYTES) {
            drop(self.pool.put(self.bytes, buffer));
        }
    }
}
