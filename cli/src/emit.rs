//! `twinlane emit`.

use std::path::PathBuf;

use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::output::replace;

use crate::fault::Fault;
use crate::form::FormFlags;
use crate::kernel::Input;

/// Print a file's kernels as PTX, WGSL or this CPU's code, or in one of the compiler's own forms
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane emit saxpy.lane --target wgsl",
    "twinlane emit saxpy.lane --target ptx --arch sm_90 -o saxpy.ptx",
    "twinlane emit saxpy.lane --target wgsl --manifest -o saxpy.json",
    "twinlane emit saxpy.lane --target cpu --line-info",
    "twinlane emit saxpy.lane --after simplify",
]))]
pub struct Emit {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    form: FormFlags,
    /// Write to this file, or with - to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Emit {
    pub fn execute(self) -> Result<(), Fault> {
        self.form.check_usage();
        let input = Input::read(&self.file)?;
        let kernels = input.parse(&self.source)?;
        let destination = kernels.destination(&self.output)?;
        Ok(replace(&[(&destination, self.form.text(&kernels.programs)?.into_bytes())])?)
    }
}
