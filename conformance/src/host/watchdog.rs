//! A backend in this process, called on a thread that can be left behind.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use twinlane::ir::Program;
use twinlane::{Backend, Capabilities, DispatchConfig};

use super::{Direct, Host};
use crate::fault::{Cause, Fault};
use crate::parallel::roomy_thread;
use crate::reply::Reply;
use crate::staging::Staging;

/// A thread can't be killed, and one that hangs may hold the backend's lock. After this many hangs
/// in a row, no more is asked of the backend.
const PATIENCE: u32 = 3;

pub(crate) struct Watchdog {
    backend: Arc<Direct>,
    /// Asked for once, since a backend that hangs may hang on this too.
    capabilities: Capabilities,
    timeout: Duration,
    hangs_in_a_row: AtomicU32,
}

impl Watchdog {
    pub fn new(backend: Box<dyn Backend>, timeout: Duration) -> Self {
        let capabilities = backend.capabilities();
        Self {
            backend: Arc::new(Direct::new(backend)),
            capabilities,
            timeout,
            hangs_in_a_row: AtomicU32::new(0),
        }
    }
}

impl Host for Watchdog {
    fn name(&self) -> &str {
        self.backend.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Reply {
        self.attempt(program, inputs, config, staging).unwrap_or_else(Reply::from)
    }
}

impl Watchdog {
    fn attempt(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Result<Reply, Fault> {
        if self.hangs_in_a_row.load(Ordering::Relaxed) >= PATIENCE {
            return Err(Fault::new(Cause::Hang, format!("not tried: it hung {PATIENCE} times in a row")));
        }
        let (backend, program, inputs, config) =
            (self.backend.clone(), program.clone(), inputs.to_vec(), config.clone());
        let (sender, receiver) = mpsc::channel();
        let thread = roomy_thread()
            .spawn(move || drop(sender.send(backend.dispatch(&program, &inputs, &config, staging))))
            .map_err(|error| Fault::new(Cause::Crash, format!("cannot start a thread: {error}")))?;
        let Ok(reply) = receiver.recv_timeout(self.timeout) else {
            self.hangs_in_a_row.fetch_add(1, Ordering::Relaxed);
            return Err(Fault::new(Cause::Hang, format!("hung: no answer in {:?}", self.timeout)));
        };
        // So that the backend is dropped by its owner, and not while the process ends.
        let _ = thread.join();
        self.hangs_in_a_row.store(0, Ordering::Relaxed);
        Ok(reply)
    }
}
