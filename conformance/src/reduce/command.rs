//! `conformance reduce`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use twinlane::OptLevel;
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::output::{Destination, replace};
use twinlane_cli_support::terminal::{exit_status, note, print};

use super::{Limits, ReduceError, Reduced, reduce_source};
use crate::column::Column;
use crate::command::RunFlags;
use crate::settings::Settings;
use crate::source::Source;

/// The options of `conformance reduce`.
#[derive(Clone, Debug, clap::Args)]
#[command(mut_arg("opt_level", |level| level.help("Try only this level: 0, 1 or 2 [default: each]")))]
#[command(mut_arg("fast_math", |flag| flag.hide(true)))]
#[command(after_help = examples(&[
    "conformance reduce failing.lane -o small.lane",
    "conformance reduce failing.lane --backends ptx-sim -O 2 --max-seconds 10",
]))]
pub struct ReduceArguments {
    /// A .lane file with a test that fails, or - for standard input
    file: PathBuf,
    /// Try only the tests with this text in their name
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Write the case to this file, or with - to standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Stop after so many runs of the failing backend
    #[arg(long, value_name = "N", default_value_t = Limits::default().trials)]
    max_trials: usize,
    /// Stop after so long
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().time.as_secs())]
    max_seconds: u64,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    flags: RunFlags,
}

impl ReduceArguments {
    /// Runs the subcommand. It succeeds if a case was written.
    pub fn run(&self) -> ExitCode {
        exit_status(self.reduce_and_write().map(|()| true))
    }

    fn reduce_and_write(&self) -> Result<(), String> {
        let destination = Destination::new(&self.output, &self.file)?;
        // `under` would also take a folder.
        if self.file.is_dir() {
            return Err(format!("cannot read {}: it is a folder", self.file.display()));
        }
        let source = Source::under(&self.file).remove(0);
        source.text.as_ref()?;
        // Once, since each level would take as long to refuse it.
        let suite = source.suite(&self.source).map_err(|error| ReduceError::Malformed(error).to_string())?;
        let destination = destination.apart_from(&suite.used_files)?;
        write(&self.reduce(&source)?, &destination)
    }

    fn reduce(&self, source: &Source) -> Result<Reduced, String> {
        let columns = self.flags.columns(&[]);
        columns.iter().try_for_each(Column::check)?;
        let columns: Vec<&Column> = columns.iter().collect();
        let limits = Limits { trials: self.max_trials, time: Duration::from_secs(self.max_seconds) };
        let mut settings = Settings {
            filter: self.filter.clone().unwrap_or_default(),
            source: self.source.clone(),
            ..self.flags.settings()
        };
        let levels =
            self.flags.opt_level().map_or(vec![OptLevel::O2, OptLevel::O1, OptLevel::O0], |only| vec![only]);
        let attempts = levels.into_iter().map(|level| {
            settings.config = settings.config.clone().with_opt_level(level);
            reduce_source(source, &columns, &settings, limits)
        });
        ReduceError::first_success(attempts).map_err(|error| error.to_string())
    }
}

/// A case that can't be written goes to standard output, so that the work is not lost.
fn write(reduced: &Reduced, destination: &Destination) -> Result<(), String> {
    let Reduced { text, failure, blame, trials, is_complete } = reduced;
    let ending = if *is_complete { "" } else { ", and stopped at --max-trials or --max-seconds" };
    note(&format!("{failure}: reduced in {trials} trials{ending}\nblame: {blame}"));
    replace(&[(destination, text.clone().into_bytes())]).or_else(|error| print(text).and(Err(error)))
}
