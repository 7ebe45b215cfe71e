//! The user's own cudarc buffers.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use bytemuck::Pod;
use cudarc::driver::sys::{CUdeviceptr, CUstream};
use cudarc::driver::{CudaSlice, CudaStream, CudaViewMut, DevicePtrMut};

use super::context::Current;
use super::driver::Fault;
use super::stream::order;
use crate::host::lock;

/// A cudarc buffer that both your code and a [`CudaBackend`](super::CudaBackend) use, with no copy.
///
/// Work takes effect in the order in which it is queued, yours and the backend's alike, on the slice's own
/// stream and on any that cudarc's event tracking covers. The host does not wait for that. Clones are the
/// same buffer. A [`Pending`](crate::Pending) may not be queued yet, so wait for it first.
pub struct SharedSlice<T>(pub(super) Arc<Inner<T>>);

pub(super) struct Inner<T> {
    slice: Mutex<CudaSlice<T>>,
    /// Held by whoever is queueing work on it.
    turn: Mutex<()>,
    pub stream: Arc<CudaStream>,
    pub bytes: usize,
}

impl<T: Pod> SharedSlice<T> {
    /// Takes a slice, so that it can't be freed while a kernel uses it.
    pub fn new(slice: CudaSlice<T>) -> Self {
        let (stream, bytes) = (Arc::clone(slice.stream()), slice.num_bytes());
        Self(Arc::new(Inner { slice: Mutex::new(slice), turn: Mutex::default(), stream, bytes }))
    }

    /// Lends the buffer to your own copies and launches. A backend that needs it waits until `queue`
    /// returns, so `queue` itself must not run anything on it through a backend.
    pub fn with<R>(&self, queue: impl FnOnce(&mut CudaViewMut<'_, T>) -> R) -> R {
        let _turn = lock(&self.0.turn);
        queue(&mut lock(&self.0.slice).as_view_mut())
    }

    /// Gives the slice back.
    ///
    /// # Errors
    /// Gives `self` while a clone, an imported buffer, or work that uses one is alive.
    pub fn into_inner(self) -> Result<CudaSlice<T>, Self> {
        let inner = Arc::try_unwrap(self.0).map_err(Self)?;
        Ok(inner.slice.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner))
    }
}

impl<T> Clone for SharedSlice<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> fmt::Debug for SharedSlice<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SharedSlice").field("bytes", &self.0.bytes).finish_non_exhaustive()
    }
}

/// A [`SharedSlice`] of any type.
///
/// cudarc knows nothing of our stream, so to cudarc our work is a write in the slice's own stream, and we
/// order the two streams ourselves.
pub trait Shared: Send + Sync {
    /// Makes the slice's stream wait for every use that cudarc has tracked, and notes a write there.
    fn claim(&self, current: &Current<'_>) -> Result<CUdeviceptr, Fault>;

    /// The slice's own stream.
    fn stream(&self) -> CUstream;

    /// What is held from `acquire` to `release`, since work queued between them would be in no order.
    fn turn(&self) -> &Mutex<()>;

    /// Comes before work on the slice in `stream`.
    fn acquire(&self, current: &Current<'_>, stream: CUstream) -> Result<(), Fault> {
        self.claim(current)?;
        order(current, self.stream(), stream)
    }

    /// Comes after it.
    fn release(&self, current: &Current<'_>, stream: CUstream) -> Result<(), Fault> {
        order(current, stream, self.stream())?;
        self.claim(current).map(drop)
    }
}

impl<T> Shared for Inner<T> {
    fn claim(&self, _: &Current<'_>) -> Result<CUdeviceptr, Fault> {
        let address = lock(&self.slice).device_ptr_mut(&self.stream).0;
        // cudarc keeps the faults of its tracking for the next call to find.
        let tracked = self.stream.context().check_err();
        tracked.or_else(|error| Fault::check("cudarc's event tracking", error.0)).map(|()| address)
    }

    fn stream(&self) -> CUstream {
        self.stream.cu_stream()
    }

    fn turn(&self) -> &Mutex<()> {
        &self.turn
    }
}

/// Takes the turns of distinct slices. It waits with none in hand, since a user may nest `with` in any order.
pub fn take_turns(slices: &[Arc<dyn Shared>]) -> Vec<MutexGuard<'_, ()>> {
    loop {
        let turns = slices.iter().map(|slice| match slice.turn().try_lock() {
            Ok(turn) => Ok(turn),
            Err(TryLockError::Poisoned(turn)) => Ok(turn.into_inner()),
            Err(TryLockError::WouldBlock) => Err(slice),
        });
        match turns.collect() {
            Ok(turns) => return turns,
            Err(busy) => drop(lock(busy.turn())),
        }
    }
}
