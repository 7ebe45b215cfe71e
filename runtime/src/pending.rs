//! Work that has been started, and the one thread for each backend that waits on behalf of tasks.

use std::collections::VecDeque;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::task::{Context, Poll, Waker};

use crate::host::lock;
use crate::worker::{Worker, guarded, spawn};
use crate::{Error, Result};

/// A dispatch or a sequence that has been started: poll it, wait for it, or `.await` it on any executor.
///
/// It borrows nothing, and may be dropped at any time. The work goes on regardless.
#[must_use = "the results, and any error, come from `await_result` or `.await`"]
pub struct Pending<T = Vec<Vec<u8>>> {
    promise: Arc<Promise<T>>,
    /// Has another thread wait for the flight.
    watch: Option<Box<dyn FnOnce() -> Result<()> + Send>>,
    is_ready: bool,
}

/// Work that goes on with no help from the host.
pub(crate) trait Flight<T>: Send {
    /// Whether `wait` would return at once; `None` if only waiting can tell.
    fn is_done(&mut self) -> Option<bool> {
        None
    }

    fn wait(self: Box<Self>) -> Result<T>;
}

impl<T, F: FnOnce() -> Result<T> + Send> Flight<T> for F {
    fn wait(self: Box<Self>) -> Result<T> {
        self()
    }
}

struct Promise<T> {
    slot: Mutex<Slot<T>>,
    kept: Condvar,
}

struct Slot<T> {
    /// Whoever takes it waits for it.
    flight: Option<Box<dyn Flight<T>>>,
    result: Option<Result<T>>,
    waker: Option<Waker>,
}

impl<T> Promise<T> {
    /// Gives the waker of the task that waits for it, if one does.
    fn keep(&self, result: Result<T>) -> Option<Waker> {
        let mut slot = lock(&self.slot);
        slot.result = Some(result);
        self.kept.notify_all();
        slot.waker.take()
    }
}

/// A [`Promise`] of any type.
trait Land: Send + Sync {
    /// Waits for its flight, unless another thread does, and wakes its task.
    fn land(&self);
}

impl<T: Send> Land for Promise<T> {
    fn land(&self) {
        let Some(flight) = lock(&self.slot).flight.take() else { return };
        if let Some(waker) = self.keep(guarded(|| flight.wait())) {
            // One task's panic must not keep the others asleep.
            _ = catch_unwind(AssertUnwindSafe(|| waker.wake()));
        }
    }
}

/// Waits for one backend's flights, and wakes the tasks that await its work.
#[derive(Default)]
pub(crate) struct Waiter {
    thread: Worker,
    /// How many flights have started, and those that the thread has not seen.
    flights: Mutex<(u64, VecDeque<Numbered>)>,
}

type Numbered = (u64, Weak<dyn Land>);

impl Waiter {
    pub fn flying<T: Send + 'static>(self: &Arc<Self>, flight: impl Flight<T> + 'static) -> Pending<T> {
        let mut pending = Pending::of(Some(Box::new(flight)), None);
        let (started, flights) = &mut *lock(&self.flights);
        if flights.len() == flights.capacity() {
            flights.retain(|(_, promise)| promise.strong_count() > 0);
            flights.reserve(flights.len());
        }
        *started += 1;
        flights.push_back((*started, Arc::downgrade(&pending.promise) as _));
        let (waiter, number) = (Arc::clone(self), *started);
        pending.watch = Some(Box::new(move || waiter.clone().thread.add(move || waiter.land(number), drop)));
        pending
    }

    /// The device ends flights in order. Taking the earlier ones first, awaited or not, delays none.
    fn land(&self, last: u64) -> Result<()> {
        let next = || {
            let flights = &mut lock(&self.flights).1;
            (flights.front()?.0 <= last).then(|| flights.pop_front())?
        };
        std::iter::from_fn(next).filter_map(|(_, promise)| promise.upgrade()).for_each(|it| it.land());
        Ok(())
    }

    /// Has `worker` do a job. Its task is woken here, since a waker may run it, and it may wait for `worker`.
    pub fn promised<T: Send + 'static>(
        self: &Arc<Self>,
        worker: &Worker,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<Pending<T>> {
        let pending = Pending::of(None, None);
        let (waiter, promise) = (Arc::clone(self), Arc::clone(&pending.promise));
        let keep = move |result| {
            let Some(waker) = promise.keep(result) else { return };
            let sent = waker.clone();
            waiter.thread.add(|| Ok(()), |_| sent.wake()).unwrap_or_else(|_| waker.wake());
        };
        worker.add(job, keep).map(|()| pending)
    }
}

impl<T: Send + 'static> Pending<T> {
    /// Work for which `wait` blocks, and gives the results. Polling calls `wait` on a new thread, since nothing
    /// else can tell when it would return. A [`Device`](crate::Device) needs no such thread.
    pub fn new(wait: impl FnOnce() -> Result<T> + Send + 'static) -> Self {
        let pending = Self::of(Some(Box::new(wait)), None);
        let promise = Arc::clone(&pending.promise);
        Self { watch: Some(Box::new(move || spawn(move || promise.land()))), ..pending }
    }

    /// Work that has ended already.
    pub fn ready(outcome: Result<T>) -> Self {
        Self::of(None, Some(outcome))
    }

    /// Whether the work has ended, well or not. It does not block.
    pub fn is_ready(&mut self) -> bool {
        self.advance(None)
    }

    /// Blocks until the work ends, and gives its results.
    ///
    /// # Errors
    /// If an `assert` failed, or the device did.
    pub fn await_result(self) -> Result<T> {
        let mut slot = lock(&self.promise.slot);
        if let Some(flight) = slot.flight.take() {
            drop(slot);
            return flight.wait();
        }
        slot = self
            .promise
            .kept
            .wait_while(slot, |it| it.result.is_none())
            .unwrap_or_else(PoisonError::into_inner);
        slot.result.take().expect("it was waited for")
    }

    fn of(flight: Option<Box<dyn Flight<T>>>, result: Option<Result<T>>) -> Self {
        let slot = Mutex::new(Slot { flight, result, waker: None });
        Self { promise: Arc::new(Promise { slot, kept: Condvar::new() }), watch: None, is_ready: false }
    }

    /// Says whether the work has ended. If not, `waker` is woken when it does.
    fn advance(&mut self, waker: Option<&Waker>) -> bool {
        let mut slot = lock(&self.promise.slot);
        let has_result = slot.result.is_some();
        let is_done = slot.flight.as_mut().map_or(Some(has_result), |flight| flight.is_done());
        self.is_ready |= is_done == Some(true);
        if self.is_ready || waker.is_none() && is_done.is_some() {
            return self.is_ready;
        }
        slot.waker = waker.cloned().or(slot.waker.take());
        drop(slot);
        let Some(Err(error)) = self.watch.take().map(|watch| watch()) else { return false };
        *self = Self::ready(Err(error));
        true
    }
}

impl<T: Send + 'static> Future for Pending<T> {
    type Output = Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.advance(Some(context.waker())) {
            return Poll::Pending;
        }
        let spent = Self::ready(Err(Error::sequence("has given its results already")));
        Poll::Ready(std::mem::replace(&mut *self, spent).await_result())
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").finish_non_exhaustive()
    }
}
