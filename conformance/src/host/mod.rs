//! Where a backend lives, so that its hang or crash fails one case and no more.

mod pool;
mod process;
mod serve;
mod watchdog;
mod wire;

use std::sync::{Mutex, PoisonError};

use twinlane::ir::Program;
use twinlane::ir::internal::verify;
use twinlane::{Backend, Capabilities, DispatchConfig};

use crate::fault::guarded;
use crate::reply::Reply;
use crate::staging::Staging;
pub(crate) use pool::Pool;
pub use process::WorkerCommand;
pub use serve::serve;
pub(crate) use watchdog::Watchdog;

/// A backend, as the harness calls it.
pub(crate) trait Host: Send + Sync {
    fn name(&self) -> &str;
    fn capabilities(&self) -> Capabilities;
    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Reply;
}

/// A backend on the caller's thread: only its panics are caught.
pub(crate) struct Direct {
    backend: Box<dyn Backend>,
    /// Held while a kernel that prints runs, since a backend keeps the lines of all threads together.
    printing: Mutex<()>,
}

impl Direct {
    pub fn new(backend: Box<dyn Backend>) -> Self {
        Self { backend, printing: Mutex::default() }
    }
}

impl Host for Direct {
    fn name(&self) -> &str {
        self.backend.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.backend.capabilities()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
        staging: Staging,
    ) -> Reply {
        let prints = verify(program).is_ok_and(|kernel| !kernel.prints.is_empty());
        let _turn = prints.then(|| self.printing.lock().unwrap_or_else(PoisonError::into_inner));
        guarded(|| Reply::of(&*self.backend, program, inputs, config, staging, prints))
            .unwrap_or_else(Reply::from)
    }
}
