//! A thread that does jobs in order.
//!
//! It starts with its first job, and lasts as long as its owner, since wgpu keeps a record of each thread
//! that it sees.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use crate::Error;
use crate::host::lock;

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
        job: impl FnOnce() -> Result<T, Error> + Send + 'static,
        then: impl FnOnce(Result<T, Error>) + Send + 'static,
    ) -> Result<(), Error> {
        let mut jobs = lock(&self.jobs);
        if jobs.is_none() {
            let (sender, queue) = channel::<Job>();
            let serve = move || queue.iter().for_each(|job| _ = catch_unwind(AssertUnwindSafe(job)));
            let thread = std::thread::Builder::new().name("twinlane".into()).spawn(serve);
            thread.map_err(|error| Error::out_of_memory("host", format!("starting a thread: {error}")))?;
            *jobs = Some(sender);
        }
        let load = Arc::clone(&self.load);
        load.fetch_add(1, Ordering::SeqCst);
        let job = Box::new(move || {
            let result = guarded(job);
            load.fetch_sub(1, Ordering::SeqCst);
            then(result);
        });
        jobs.as_ref()
            .and_then(|jobs| jobs.send(job).ok())
            .ok_or_else(|| Error::device("host", "a thread died"))
    }

    /// The jobs that have not ended.
    pub fn load(&self) -> usize {
        self.load.load(Ordering::SeqCst)
    }

    /// Waits for the jobs that have been added so far.
    pub fn catch_up(&self) -> Result<(), Error> {
        if self.load() > 0 {
            let (sender, reached) = channel();
            self.add(|| Ok(()), move |_| _ = sender.send(()))?;
            _ = reached.recv();
        }
        Ok(())
    }
}

/// Runs work for which another thread waits, and would wait for ever after a panic.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::device("host", "the work panicked")))
}
