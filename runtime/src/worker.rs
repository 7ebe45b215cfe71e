//! A thread that does jobs in order.
//!
//! It starts with its first job, and lasts as long as its owner, since wgpu keeps a record of each thread
//! that it sees.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use crate::host::lock;
use crate::{Error, Result};

type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Worker {
    jobs: Mutex<Option<Sender<Job>>>,
    load: Arc<AtomicUsize>,
}

impl Worker {
    /// The job counts as ended by the time that `then` has its result.
    pub fn add<T>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
        then: impl FnOnce(Result<T>) + Send + 'static,
    ) -> Result<()> {
        let mut jobs = lock(&self.jobs);
        let queue = jobs.take().map_or_else(start, Ok)?;
        let load = Arc::clone(&self.load);
        load.fetch_add(1, Ordering::SeqCst);
        let job = Box::new(move || {
            let result = guarded(job);
            load.fetch_sub(1, Ordering::SeqCst);
            then(result);
        });
        jobs.insert(queue).send(job).map_err(|_| Error::device("host", "a thread died"))
    }

    /// Whether all of its jobs have ended.
    pub fn is_idle(&self) -> bool {
        self.load.load(Ordering::SeqCst) == 0
    }

    /// Waits for the jobs that have been added so far.
    pub fn catch_up(&self) -> Result<()> {
        if !self.is_idle() {
            let (sender, reached) = channel();
            self.add(|| Ok(()), move |_| _ = sender.send(()))?;
            _ = reached.recv();
        }
        Ok(())
    }
}

fn start() -> Result<Sender<Job>> {
    let (sender, queue) = channel::<Job>();
    spawn(move || queue.iter().for_each(|job| _ = catch_unwind(AssertUnwindSafe(job)))).map(|()| sender)
}

pub fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let thread = std::thread::Builder::new().name("twinlane".into()).spawn(work);
    thread.map(drop).map_err(|error| Error::out_of_memory("host", format!("starting a thread: {error}")))
}

/// Runs work for which another thread waits, and would wait for ever after a panic.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::device("host", "the work panicked")))
}
