//! Work that has been started.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use crate::host::lock;
use crate::{Error, threads};

/// A dispatch or a sequence that has been started: poll it, wait for it, or `.await` it on any executor.
///
/// It borrows nothing, and may be dropped at any time. The work goes on regardless.
#[must_use = "the results, and any error, come from `await_result` or `.await`"]
pub struct Pending<T = Vec<Vec<u8>>>(State<T>);

enum State<T> {
    /// No thread is waiting for it yet.
    Flying(Box<dyn Flight<T>>),
    Promised(Arc<Promise<T>>),
    Ended(Result<T, Error>),
}

/// Work that goes on with no help from the host.
pub(crate) trait Flight<T>: Send {
    /// Whether `wait` would return at once; `None` if only waiting can tell.
    fn is_done(&mut self) -> Option<bool>;
    fn wait(self: Box<Self>) -> Result<T, Error>;
}

impl<T, F: FnOnce() -> Result<T, Error> + Send> Flight<T> for F {
    fn is_done(&mut self) -> Option<bool> {
        None
    }

    fn wait(self: Box<Self>) -> Result<T, Error> {
        self()
    }
}

/// Where another thread leaves a result.
pub(crate) struct Promise<T> {
    slot: Mutex<Slot<T>>,
    kept: Condvar,
}

struct Slot<T> {
    result: Option<Result<T, Error>>,
    waker: Option<Waker>,
}

impl<T> Promise<T> {
    /// Gives the waker of the task that waits for it, if one does.
    #[must_use]
    pub(crate) fn keep(&self, result: Result<T, Error>) -> Option<Waker> {
        let Slot { waker, .. } =
            std::mem::replace(&mut *lock(&self.slot), Slot { result: Some(result), waker: None });
        self.kept.notify_all();
        waker
    }

    fn take(&self, waker: Option<&Waker>) -> Option<Result<T, Error>> {
        let mut slot = lock(&self.slot);
        if waker.is_some() {
            slot.waker = waker.cloned();
        }
        slot.result.take()
    }

    fn wait(&self) -> Result<T, Error> {
        let mut slot = lock(&self.slot);
        loop {
            match slot.result.take() {
                Some(result) => return result,
                None => slot = self.kept.wait(slot).unwrap_or_else(PoisonError::into_inner),
            }
        }
    }
}

/// Runs work for which another thread waits, and would wait for ever after a panic.
pub(crate) fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::device("host", "the work panicked")))
}

impl<T: Send + 'static> Pending<T> {
    /// Work for which `wait` blocks, and gives the results. Polling calls `wait` on another thread.
    pub fn new(wait: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Self {
        Self::flying(wait)
    }

    /// Work that has ended already.
    pub fn ready(outcome: Result<T, Error>) -> Self {
        Self(State::Ended(outcome))
    }

    /// Whether the work has ended, well or not. It does not block.
    pub fn is_ready(&mut self) -> bool {
        self.advance(None)
    }

    /// Blocks until the work ends, and gives its results.
    ///
    /// # Errors
    /// If an `assert` failed, or the device did.
    pub fn await_result(self) -> Result<T, Error> {
        match self.0 {
            State::Flying(flight) => flight.wait(),
            State::Promised(promise) => promise.wait(),
            State::Ended(result) => result,
        }
    }

    pub(crate) fn flying(flight: impl Flight<T> + 'static) -> Self {
        Self(State::Flying(Box::new(flight)))
    }

    pub(crate) fn promised() -> (Self, Arc<Promise<T>>) {
        let promise =
            Arc::new(Promise { slot: Mutex::new(Slot { result: None, waker: None }), kept: Condvar::new() });
        (Self(State::Promised(Arc::clone(&promise))), promise)
    }

    /// Says whether the work has ended. If not, `waker` is woken when it does.
    fn advance(&mut self, waker: Option<&Waker>) -> bool {
        if let State::Flying(flight) = &mut self.0 {
            match (flight.is_done(), waker) {
                (Some(true), _) => return true,
                (Some(false), None) => return false,
                _ => *self = self.take().watched(),
            }
        }
        if let State::Promised(promise) = &self.0 {
            let Some(result) = promise.take(waker) else { return false };
            self.0 = State::Ended(result);
        }
        true
    }

    /// Has another thread do the waiting.
    fn watched(self) -> Self {
        let (pending, promise) = Self::promised();
        let watch = move || promise.keep(guarded(|| self.await_result())).into_iter().for_each(Waker::wake);
        threads::spawn(watch).map_or_else(|error| Self::ready(Err(error)), |()| pending)
    }

    fn take(&mut self) -> Self {
        std::mem::replace(self, Self::ready(Err(Error::sequence("has given its results already"))))
    }
}

impl<T> Unpin for Pending<T> {}

impl<T: Send + 'static> Future for Pending<T> {
    type Output = Result<T, Error>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if self.advance(Some(context.waker())) {
            Poll::Ready(self.take().await_result())
        } else {
            Poll::Pending
        }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
