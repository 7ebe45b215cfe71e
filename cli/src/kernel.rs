//! The `.lane` file that a command is given.

use std::path::Path;

use twinlane::ir::Program;
use twinlane_cli_support::input::input_name;
use twinlane_cli_support::lane_text::read_text;

use crate::fault::Fault;

/// A file, and its kernel.
pub struct Kernel {
    /// What messages call the file.
    pub name: String,
    /// Decoded, with LF at the ends of lines, as it was parsed.
    pub text: String,
    pub program: Program,
}

impl Kernel {
    /// Refuses a kernel that is invalid.
    pub fn load(file: &Path) -> Result<Self, Fault> {
        let kernel = Self::parse(file)?;
        twinlane::check(&kernel.program)?;
        Ok(kernel)
    }

    /// For a caller that goes on to compile it, which makes the same checks.
    pub fn parse(file: &Path) -> Result<Self, Fault> {
        let (name, text) = (input_name(file), read_text(file)?);
        let program = Program::parse(&name, &text)?;
        Ok(Self { name, text, program })
    }
}
