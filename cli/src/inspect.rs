//! `twinlane inspect`.

use std::path::PathBuf;

use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::output::replace;
use twinlane_inspect::{Request, page};

use crate::fault::Fault;
use crate::form::CodeFlags;
use crate::kernel::Input;

/// Write one HTML page with the source, the lowered form, PTX, WGSL and this CPU's code
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane inspect saxpy.lane -o saxpy.html",
    "twinlane inspect saxpy.lane --arch sm_90 -O 1 -o saxpy.html",
]))]
pub struct Inspect {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    code: CodeFlags,
    /// Write to this file, or with - to standard output
    #[arg(short, long, value_name = "PAGE.html")]
    output: PathBuf,
}

impl Inspect {
    pub fn execute(self) -> Result<(), Fault> {
        let input @ Input { name, text, .. } = &Input::read(&self.file)?;
        let kernels = input.load(&self.source)?;
        let destination = kernels.destination(&self.output)?;
        let (programs, used_files, settings) =
            (&kernels.programs, kernels.module.used_files(), &self.source.settings);
        let (arch, dialect, options) = (self.code.arch(), self.code.dialect(), &self.code.options());
        let page = page(&Request { name, text, used_files, settings, programs, arch, dialect, options })?;
        Ok(replace(&[(&destination, page.into_bytes())])?)
    }
}
