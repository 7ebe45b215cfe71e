//! `twinlane check`.

use std::path::PathBuf;

use twinlane_conformance::internal::{check_file, note, read_text};

use crate::Fault;

/// Check that a file's kernel is valid and its tests are well formed
#[derive(clap::Args)]
pub struct Check {
    /// A .lane file
    file: PathBuf,
}

impl Check {
    pub fn execute(self) -> Result<(), Fault> {
        let name = self.file.display().to_string();
        let tests =
            check_file(&name, &read_text(&self.file)?).map_err(|faults| faults.join("\n\nerror: "))?;
        note(&format!("{name}: ok, with {tests} test{}", if tests == 1 { "" } else { "s" }));
        Ok(())
    }
}
