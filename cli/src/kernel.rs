//! The `.lane` file that a command is given.

use std::path::{Path, PathBuf};

use twinlane::ir::{Module, Program};
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::input::input_name;
use twinlane_cli_support::lane_text::{SavedFiles, read_text};
use twinlane_cli_support::output::Destination;
use twinlane_cli_support::terminal::ticked;

use crate::fault::Fault;

/// A file that has been read. Standard input can be read only once, but parsed in several ways.
pub struct Input {
    path: PathBuf,
    /// What messages call the file.
    pub name: String,
    /// Decoded, with LF at the ends of lines, as it is parsed.
    pub text: String,
}

/// A file, and those of its kernels that a command is to work on.
pub struct Kernels<'a> {
    pub input: &'a Input,
    pub module: Module,
    /// The one that `--kernel` names, or else all. There is at least one.
    pub programs: Vec<Program>,
}

impl Input {
    pub fn read(file: &Path) -> Result<Self, Fault> {
        Ok(Self { path: file.to_owned(), name: input_name(file), text: read_text(file)? })
    }

    /// Refuses a kernel that is invalid.
    pub fn load(&self, flags: &SourceFlags) -> Result<Kernels<'_>, Fault> {
        let kernels = self.parse(flags)?;
        kernels.programs.iter().try_for_each(twinlane::check)?;
        Ok(kernels)
    }

    /// For a caller that goes on to compile them, which makes the same checks.
    pub fn parse(&self, flags: &SourceFlags) -> Result<Kernels<'_>, Fault> {
        let module = flags.reader().loader(SavedFiles).parse(&self.name, &self.text)?;
        let programs = match &flags.kernel {
            Some(name) => vec![module.kernel(name)?.clone()],
            None if module.kernels().is_empty() => vec![module.only_kernel()?.clone()],
            None => module.kernels().to_vec(),
        };
        Ok(Kernels { input: self, module, programs })
    }
}

impl Kernels<'_> {
    /// The kernel, for a command that takes one.
    pub fn only(&self) -> Result<&Program, Fault> {
        let [program] = &self.programs[..] else {
            let names = Vec::from_iter(self.programs.iter().map(|program| ticked(program.name())));
            let (file, count, names) = (&self.input.name, names.len(), names.join(", "));
            return Err(
                format!("{file} has {count} kernels; pick one of {names} with `--kernel NAME`").into()
            );
        };
        Ok(program)
    }

    /// Somewhere to write, which is neither the file nor one that it uses.
    pub fn destination(&self, path: &Path) -> Result<Destination, String> {
        Destination::new(path, &self.input.path)?.apart_from(self.module.used_files())
    }
}
