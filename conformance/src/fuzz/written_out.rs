//! A second opinion on calls and `if` expressions, which every backend gets from the one verifier.

use twinlane::ir::internal::verify;
use twinlane::ir::{ErrorKind, Program};
use twinlane::{Backend, Capabilities, DispatchConfig, Error, Printed, ReferenceBackend};

use crate::reduce::written_out;

/// The reference, on the kernel with those written out as plain statements.
pub(crate) struct WrittenOut(pub ReferenceBackend);

impl WrittenOut {
    pub const NAME: &str = "written-out";
}

impl Backend for WrittenOut {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn take_printed(&self) -> Result<Printed, Error> {
        self.0.take_printed()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        verify(program)?;
        match written_out(program) {
            Ok(plain) if config.grid().is_some() || have_one_grid([program, &plain], config) => {
                self.0.dispatch(&plain, inputs, config)
            }
            Ok(_) => self.0.dispatch(program, inputs, config),
            // Only a call can stand for many copies of a function, or be made again after a grid-wide point
            // although it has a private array. Then there is no second opinion.
            Err(error) if matches!(error.kind(), ErrorKind::Limit | ErrorKind::GridWide) => {
                self.0.dispatch(program, inputs, config)
            }
            Err(error) => Err(error.into()),
        }
    }
}

/// The default grid may grow to the condition of an `if` statement, and not to that of an `if` expression.
fn have_one_grid(programs: [&Program; 2], config: &DispatchConfig) -> bool {
    let [one, other] = programs.map(|program| {
        let mut program = program.clone();
        program.workgroup_size = config.workgroup_size().unwrap_or(program.workgroup_size);
        Some(verify(&program).ok()?.default_grid().ok()?.threads.clone())
    });
    one == other
}
