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
            Ok(plain) => self.0.dispatch(&plain, inputs, config),
            // A function that is written out many times may be too large, and then there is no second opinion.
            Err(error) if error.kind() == ErrorKind::Limit => self.0.dispatch(program, inputs, config),
            Err(error) => Err(error.into()),
        }
    }
}
