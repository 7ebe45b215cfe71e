//! The options that the subcommands of `conformance` have in common.

use std::num::NonZeroUsize;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use twinlane::OptLevel;
use twinlane_cli_support::backends::BACKENDS;
use twinlane_cli_support::flags::CompileFlags;

use crate::column::{Column, SIMULATOR_SM_90, VALIDATORS};
use crate::fuzz::WrittenOut;
use crate::host::WorkerCommand;
use crate::settings::{STEP_BUDGET, Settings, TIMEOUT};
use crate::staging::Staging;

/// The first argument, before a backend's name, that makes a process a worker.
pub const WORKER: &str = "__worker";

/// The options of every subcommand that runs kernels.
#[derive(Clone, Debug, clap::Args)]
pub struct RunFlags {
    /// The backends and validators to use [default: all]
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = column_names())]
    backends: Vec<String>,
    /// Use these too, and fail if one is missing
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = column_names())]
    require: Vec<String>,
    /// How long cpu, wgpu or cuda may take over one dispatch before it counts as hung
    #[arg(long, value_name = "SECONDS", default_value_t = TIMEOUT.as_secs_f64(), value_parser = seconds)]
    timeout: f64,
    /// How many cases to run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Reorder the workgroups and invocations of reference and ptx-sim by this seed
    #[arg(long, value_name = "SEED")]
    schedule: Option<u64>,
    /// On cuda and ptx-sim, align buffers only to their elements, as this seed chooses
    #[arg(long, value_name = "SEED")]
    misalign: Option<u64>,
    /// Run each kernel as a step of a sequence on resident buffers, which this seed chooses
    #[arg(long, value_name = "SEED")]
    sequence: Option<u64>,
    /// How many loop iterations one dispatch may take on the reference, over all its invocations
    #[arg(long, value_name = "STEPS", default_value_t = STEP_BUDGET)]
    step_budget: u64,
    #[command(flatten)]
    compile: CompileFlags,
}

fn column_names() -> PossibleValuesParser {
    BACKENDS.into_iter().chain([SIMULATOR_SM_90, "auto", WrittenOut::NAME]).chain(VALIDATORS).into()
}

/// The words of `TWINLANE_WORKER`, or else this executable.
fn worker_command() -> Option<WorkerCommand> {
    let given = std::env::var("TWINLANE_WORKER").unwrap_or_default();
    let mut words = given.split_whitespace();
    // On Linux this link holds even if the file is replaced during a long run.
    let link = cfg!(target_os = "linux").then(|| "/proc/self/exe".into());
    let own = || std::env::current_exe().ok().map(|path| link.unwrap_or(path));
    let program = words.next().map(Into::into).or_else(own)?;
    Some(WorkerCommand { program, arguments: words.chain([WORKER]).map(Into::into).collect() })
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let is_usable = |seconds: &f64| Duration::try_from_secs_f64(*seconds).is_ok_and(|time| !time.is_zero());
    text.parse().ok().filter(is_usable).ok_or("it must be a number of seconds above zero")
}

impl RunFlags {
    /// The settings that these options stand for.
    pub fn settings(&self) -> Settings {
        Settings {
            config: self.compile.config(),
            step_budget: self.step_budget,
            schedule: self.schedule,
            staging: Staging { misalignment: self.misalign, sequence: self.sequence },
            timeout: Duration::from_secs_f64(self.timeout),
            jobs: self.jobs,
            shows_progress: true,
            ..Settings::default()
        }
    }

    pub(crate) fn requires(&self, name: &str) -> bool {
        self.require.iter().any(|required| required == name)
    }

    /// The level, if one was given.
    pub(crate) fn opt_level(&self) -> Option<OptLevel> {
        self.compile.opt_level
    }

    /// The columns that were asked for, else `default_names`, else all; and a note of each that is missing.
    ///
    /// The backends that call a driver or run machine code live in copies of this executable, which must serve [`WORKER`].
    pub fn columns(&self, default_names: &[&str]) -> Vec<Column> {
        let asked: Vec<&str> = self.backends.iter().map(String::as_str).collect();
        let names = if asked.is_empty() { default_names } else { &asked };
        let columns = Column::select_with(names, &self.require, &self.settings(), worker_command().as_ref());
        columns.iter().for_each(Column::note_if_missing);
        columns
    }
}
