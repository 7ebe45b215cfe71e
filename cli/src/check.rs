//! `twinlane check`.

use std::path::PathBuf;

use twinlane_cli_support::cases::check_file;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::input::input_name;
use twinlane_cli_support::lane_text::read_text;
use twinlane_cli_support::terminal::note;

use crate::fault::Fault;

/// Check that a file's kernel is valid and its tests are well formed
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane check saxpy.lane",
    "cat saxpy.lane | twinlane check -",
]))]
pub struct Check {
    /// A .lane file, or - for standard input
    file: PathBuf,
}

impl Check {
    pub fn execute(self) -> Result<(), Fault> {
        let name = input_name(&self.file);
        let tests =
            check_file(&name, &read_text(&self.file)?).map_err(|faults| faults.join("\n\nerror: "))?;
        note(&format!("{name}: ok, with {tests} test{}", if tests == 1 { "" } else { "s" }));
        Ok(())
    }
}
