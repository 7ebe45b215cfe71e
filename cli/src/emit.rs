//! `twinlane emit`.

use std::path::PathBuf;

use twinlane_cli_support::help::examples;
use twinlane_cli_support::output::{Destination, replace};

use crate::fault::Fault;
use crate::form::FormFlags;
use crate::kernel::Kernel;

/// Print a kernel as PTX or WGSL, or in one of the compiler's own forms
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane emit saxpy.lane --target wgsl",
    "twinlane emit saxpy.lane --target ptx --arch sm_90 -o saxpy.ptx",
    "twinlane emit saxpy.lane --target wgsl --manifest -o saxpy.json",
    "twinlane emit saxpy.lane --after simplify",
]))]
pub struct Emit {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    form: FormFlags,
    /// Write to this file, or with - to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Emit {
    pub fn execute(self) -> Result<(), Fault> {
        self.form.check_usage();
        let kernel = Kernel::parse(&self.file)?;
        let destination = Destination::new(&self.output, &self.file)?;
        Ok(replace(&[(&destination, self.form.text(&kernel)?.into_bytes())])?)
    }
}
