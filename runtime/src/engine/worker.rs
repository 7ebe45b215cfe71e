//! Runs, in order, the work that can't be left to a device. It holds a thread only while there is some.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Waker;

use crate::host::lock;
use crate::pending::guarded;
use crate::{Error, Pending, threads};

/// Does the work, and calls back before it hands over the result.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

#[derive(Default)]
pub struct Worker {
    queue: Mutex<Queue>,
    progress: Condvar,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    added: u64,
    ended: u64,
    has_thread: bool,
}

impl Worker {
    pub fn add<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<Pending<T>, Error> {
        let mut queue = lock(&self.queue);
        if !queue.has_thread {
            let worker = Arc::clone(self);
            threads::spawn(move || worker.serve())?;
            queue.has_thread = true;
        }
        let (pending, promise) = Pending::promised();
        queue.added += 1;
        queue.jobs.push_back(Box::new(move |on_end| {
            let result = guarded(work);
            on_end();
            promise.keep(result).into_iter().for_each(wake_elsewhere);
        }));
        Ok(pending)
    }

    pub fn is_idle(&self) -> bool {
        let queue = lock(&self.queue);
        queue.ended == queue.added
    }

    /// Waits for the work that has been added so far.
    pub fn catch_up(&self) {
        let queue = lock(&self.queue);
        let added = queue.added;
        drop(
            self.progress
                .wait_while(queue, |queue| queue.ended < added)
                .unwrap_or_else(PoisonError::into_inner),
        );
    }

    fn serve(&self) {
        while let Some(job) = self.next() {
            job(&|| {
                lock(&self.queue).ended += 1;
                self.progress.notify_all();
            });
        }
    }

    fn next(&self) -> Option<Job> {
        let mut queue = lock(&self.queue);
        let job = queue.jobs.pop_front();
        queue.has_thread = job.is_some();
        job
    }
}

/// A waker may poll its task at once, and the task may wait for the worker, or panic.
fn wake_elsewhere(waker: Waker) {
    let sent = waker.clone();
    threads::spawn(move || sent.wake()).unwrap_or_else(|_| waker.wake());
}
