//! `twinlane check`.

use std::path::PathBuf;

use twinlane_cli_support::cases::Suite;
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::lane_text::SavedFiles;
use twinlane_cli_support::terminal::note;

use crate::fault::Fault;
use crate::kernel::Input;

/// Check that a file's kernels and functions are valid, and its tests well formed
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane check saxpy.lane",
    "cat saxpy.lane | twinlane check -",
]))]
pub struct Check {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    source: SourceFlags,
}

impl Check {
    pub fn execute(self) -> Result<(), Fault> {
        let Input { name, text, .. } = Input::read(&self.file)?;
        let suite = Suite::read(&self.source.reader().loader(SavedFiles), &name, &text)?;
        let tests =
            suite.check(self.source.kernel.as_deref()).map_err(|faults| faults.join("\n\nerror: "))?;
        let (count, noun) =
            if suite.kernels.is_empty() { (suite.functions.len(), "function") } else { (tests, "test") };
        note(&format!("{name}: ok, with {count} {noun}{}", if count == 1 { "" } else { "s" }));
        Ok(())
    }
}
