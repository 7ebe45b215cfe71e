//! Where a backend lives, so that its hang or crash fails one case and no more.

mod pool;
mod process;
mod serve;
mod watchdog;
mod wire;

use twinlane::ir::Program;
use twinlane::{Backend, Capabilities, DispatchConfig};

use crate::fault::{Answer, Fault, guarded};
pub(crate) use pool::Pool;
pub use process::WorkerCommand;
pub use serve::serve;
pub(crate) use watchdog::Watchdog;

/// A backend, as the harness calls it.
pub(crate) trait Host: Send + Sync {
    fn name(&self) -> &str;
    fn capabilities(&self) -> Capabilities;
    fn dispatch(&self, program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig) -> Answer;
}

/// A backend on the caller's thread: only its panics are caught.
pub(crate) struct Direct(pub Box<dyn Backend>);

impl Host for Direct {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn dispatch(&self, program: &Program, inputs: &[Vec<u8>], config: &DispatchConfig) -> Answer {
        guarded(|| self.0.dispatch(program, inputs, config))?.map_err(Fault::from)
    }
}
