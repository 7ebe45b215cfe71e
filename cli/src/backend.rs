//! `--backend`.

use clap::builder::PossibleValuesParser;
use twinlane::{Backend, Error};
use twinlane_cli_support::backends::{BACKENDS, acquire_backend};
use twinlane_cli_support::terminal::note;

#[derive(clap::Args)]
pub struct BackendFlag {
    /// Where to run it; auto takes a GPU, or else cpu
    #[arg(long, value_name = "B", default_value = "auto")]
    #[arg(value_parser = PossibleValuesParser::new(BACKENDS.into_iter().chain(["auto"])))]
    backend: String,
}

impl BackendFlag {
    pub fn name(&self) -> &str {
        &self.backend
    }

    /// The backend, with its counters at zero. One that the user left to us is named.
    pub fn acquire(&self) -> Result<Box<dyn Backend>, Error> {
        let backend = acquire_backend(&self.backend)?;
        if self.backend == "auto" {
            note(&format!("backend: {} ({})", backend.name(), backend.capabilities().device));
        }
        backend.reset_telemetry();
        Ok(backend)
    }
}
