//! Threads for work that blocks. They are reused, since wgpu keeps a record of each thread that it sees.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::Error;
use crate::host::lock;

/// How long a thread waits for more work before it ends.
const PATIENCE: Duration = Duration::from_secs(60);

struct Waiting {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    /// Threads that are waiting for a job, or starting. There are never fewer than there are jobs.
    threads: usize,
}

static WAITING: Mutex<Waiting> = Mutex::new(Waiting { jobs: VecDeque::new(), threads: 0 });
static HAS_JOB: Condvar = Condvar::new();

/// Starts a job on an idle thread, or else on a new one. It never waits for another job.
pub fn spawn(job: impl FnOnce() + Send + 'static) -> Result<(), Error> {
    let mut waiting = lock(&WAITING);
    if waiting.threads == waiting.jobs.len() {
        let thread = std::thread::Builder::new().name("twinlane".into()).spawn(serve);
        thread.map_err(|error| Error::out_of_memory("host", format!("starting a thread: {error}")))?;
        waiting.threads += 1;
    }
    waiting.jobs.push_back(Box::new(job));
    HAS_JOB.notify_one();
    Ok(())
}

fn serve() {
    let mut waiting = lock(&WAITING);
    loop {
        let woken = HAS_JOB.wait_timeout_while(waiting, PATIENCE, |waiting| waiting.jobs.is_empty());
        (waiting, _) = woken.unwrap_or_else(PoisonError::into_inner);
        waiting.threads -= 1;
        let Some(job) = waiting.jobs.pop_front() else { return };
        drop(waiting);
        job();
        waiting = lock(&WAITING);
        waiting.threads += 1;
    }
}
