//! Memory that stays on a device.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use crate::telemetry::Counters;
use crate::{Error, Result};

/// Bytes on a device: all of an allocation, or a [part](Self::slice) of one.
///
/// Clones and parts share the memory, which is freed when the last is dropped and no work uses it.
/// Two handles are equal when they name the same bytes.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let backend = ReferenceBackend::acquire()?;
/// let buffer = backend.upload(&[1u32, 2, 3])?;
/// backend.zero(&buffer.slice(4..8)?)?;
/// assert_eq!(backend.read::<u32>(&buffer)?, [1, 0, 3]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Buffer {
    storage: Arc<Storage>,
    offset: usize,
    len: usize,
    /// Where the bytes that anyone can see end.
    used: usize,
    /// What its offset must be a multiple of, for a kernel to be given it.
    pub(crate) alignment: usize,
}

struct Storage {
    memory: Box<dyn Any + Send + Sync>,
    /// The backend's counters, which also tell it from other backends.
    owner: Arc<Counters>,
    /// For the user's own memory: what two imports of it have in common.
    import: Option<u64>,
}

impl Drop for Storage {
    fn drop(&mut self) {
        self.owner.record(|count| count.frees += u64::from(self.import.is_none()));
    }
}

impl Buffer {
    /// A part that is bound to a kernel starts at a multiple of this many bytes, on every backend.
    /// Uploads, reads, copies and zeroing may start at any byte.
    pub const ALIGNMENT: usize = 256;

    /// Its size in bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// A range of its bytes. A kernel that is given the part sees nothing else, and `len()` is the part's.
    ///
    /// # Errors
    /// [`Error::OutOfBounds`] if the range is not within it.
    pub fn slice(&self, bytes: impl RangeBounds<usize>) -> Result<Self> {
        let start = match bytes.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match bytes.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::OutOfBounds { start, end, len: self.len });
        }
        Ok(self.at(self.offset + start, end - start))
    }

    pub(crate) fn new(
        memory: impl Any + Send + Sync,
        len: usize,
        owner: &Arc<Counters>,
        import: Option<u64>,
    ) -> Self {
        owner.record(|count| count.allocations += u64::from(import.is_none()));
        let storage = Storage { memory: Box::new(memory), owner: Arc::clone(owner), import };
        Self { storage: Arc::new(storage), offset: 0, len, used: len, alignment: Self::ALIGNMENT }
    }

    /// Another part of the same allocation, counted from the allocation's start.
    pub(crate) fn at(&self, offset: usize, len: usize) -> Self {
        Self { storage: Arc::clone(&self.storage), offset, len, used: self.used, alignment: self.alignment }
    }

    /// The first bytes of a pooled buffer, the rest of which then counts as padding.
    pub(crate) fn padded_part(&self, len: usize) -> Self {
        Self { used: len, ..self.at(0, len) }
    }

    /// It, with its start rounded down to one multiple and its end up to another.
    pub(crate) fn widened(&self, start: usize, end: usize) -> Self {
        let offset = self.offset / start * start;
        self.at(offset, self.end().next_multiple_of(end) - offset)
    }

    #[doc(hidden)]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// For tests of our PTX, which needs only aligned elements: a kernel may be given it wherever it starts.
    #[doc(hidden)]
    #[must_use]
    pub fn with_any_alignment(self) -> Self {
        Self { alignment: 1, ..self }
    }

    pub(crate) fn end(&self) -> usize {
        self.offset + self.len
    }

    /// Whether only padding follows it.
    pub(crate) fn is_last(&self) -> bool {
        self.end() == self.used
    }

    pub(crate) fn belongs_to(&self, owner: &Arc<Counters>) -> bool {
        Arc::ptr_eq(&self.storage.owner, owner)
    }

    pub(crate) fn shares_memory(&self, other: &Self) -> bool {
        self.allocation() == other.allocation()
    }

    /// Whether some byte is in both.
    pub(crate) fn meets(&self, other: &Self) -> bool {
        self.shares_memory(other) && self.offset.max(other.offset) < self.end().min(other.end())
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        self.shares_memory(other) && self.offset <= other.offset && other.end() <= self.end()
    }

    /// What tells its allocation from all others.
    fn allocation(&self) -> Result<u64, *const Storage> {
        self.storage.import.ok_or(Arc::as_ptr(&self.storage))
    }

    /// For the backend to which it [belongs](Self::belongs_to).
    #[doc(hidden)]
    pub fn memory<M: Any>(&self) -> &M {
        self.storage.memory.downcast_ref().expect("a backend has one type of memory")
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.shares_memory(other) && (self.offset, self.len) == (other.offset, other.len)
    }
}

impl Eq for Buffer {}

impl Hash for Buffer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.allocation(), self.offset, self.len).hash(state);
    }
}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer({}..{} of {:p})", self.offset, self.end(), self.storage)
    }
}
