//! `conformance fuzz`.

use std::fmt::Write;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::ValueEnum;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::output::save;
use twinlane_cli_support::terminal::{exit_status, print, wrong_usage};

use super::{Campaign, Feature, Finding, Profile, Size, Summary, generate};
use crate::column::{Column, VALIDATORS};
use crate::command::RunFlags;
use crate::reduce::Limits;

/// Generated programs need far fewer steps. With this, a loop that is compiled into an endless one ends in a second.
const STEP_BUDGET: u64 = 500_000;
const DEFAULT_SAMPLE: NonZeroU64 = NonZeroU64::new(20).unwrap();

/// The options of `conformance fuzz`.
#[derive(Clone, Debug, clap::Args)]
#[command(mut_arg("opt_level", |level| level.help("Try only this level: 0, 1 or 2 [default: each]")))]
#[command(mut_arg("step_budget", |steps| steps.default_value(STEP_BUDGET.to_string())))]
#[command(mut_arg("fast_math", |flag| flag.hide(true)))]
#[command(after_help = examples(&[
    "conformance fuzz --count 10 --size small --backends reference,ptx-sim -o found",
    "conformance fuzz --seed 7 --print > random.lane",
]))]
pub struct FuzzArguments {
    /// The first program's seed; the others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many programs to try
    #[arg(long, value_name = "N", default_value = "100")]
    count: NonZeroU64,
    /// How long the programs are
    #[arg(long, value_enum, default_value_t)]
    size: Size,
    /// Switch these on in every program
    #[arg(long, value_name = "F,F", value_enum, value_delimiter = ',', hide_possible_values = true)]
    with: Vec<Feature>,
    /// Leave these out of every program, for a target that lacks them
    #[arg(long, value_name = "F,F", value_enum, value_delimiter = ',', hide_possible_values = true)]
    without: Vec<Feature>,
    /// Give one program in N to the validators, and use all three if --backends names none [default: 20, or with no backend 1]
    #[arg(long, value_name = "N")]
    sample: Option<NonZeroU64>,
    /// Write each failing case into this folder [default: standard output]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Stop after so many programs have failed
    #[arg(long, value_name = "N", default_value = "10")]
    max_failures: NonZeroUsize,
    /// Reduce each failure for at most so long; 0 leaves it whole
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    reduce_seconds: u64,
    /// List how many programs had each operation, statement and feature, and how many each pass changed
    #[arg(long)]
    coverage: bool,
    /// Print the first program, and run nothing
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    flags: RunFlags,
}

fn spelling(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

impl FuzzArguments {
    /// Runs the subcommand. It succeeds if something ran, and nothing failed.
    pub fn run(&self) -> ExitCode {
        if self.flags.settings().config.options().fast_math {
            wrong_usage("--fast-math leaves results open, so there is nothing to compare");
        }
        if self.print {
            return exit_status(print(&generate(self.seed, &self.profile())).map(|()| true));
        }
        let Some(last_seed) = self.seed.checked_add(self.count.get() - 1) else {
            wrong_usage(&format!("--seed and --count go past the last seed, {}", u64::MAX));
        };
        exit_status(self.fuzz(last_seed))
    }

    fn profile(&self) -> Profile {
        let floats = self.flags.settings().config.options().floats;
        let [with, without] = [&self.with, &self.without].map(|features| features.iter().copied().collect());
        Profile { size: self.size, floats, with, without }
    }

    fn columns(&self) -> Result<Vec<Column>, String> {
        let mut columns = self.flags.columns(&[]);
        if self.sample.is_some() && columns.iter().all(Column::runs_tests) {
            columns.extend(Column::select(&VALIDATORS).into_iter().inspect(Column::note_if_missing));
        }
        let wants_tests = columns.iter().any(Column::runs_tests);
        columns.retain(|column| column.missing().is_none());
        columns.iter().try_for_each(Column::check)?;
        if columns.is_empty() || wants_tests && !columns.iter().any(Column::runs_tests) {
            return Err("nothing ran: all that was asked for is missing".to_owned());
        }
        Ok(columns)
    }

    fn fuzz(&self, last_seed: u64) -> Result<bool, String> {
        let columns = self.columns()?;
        let profile = self.profile();
        let mut campaign = Campaign::new(&columns, profile);
        campaign.settings = self.flags.settings();
        campaign.levels.retain(|&level| self.flags.opt_level().is_none_or(|only| level == only));
        campaign.sample = self
            .sample
            .or(columns.iter().any(Column::runs_tests).then_some(DEFAULT_SAMPLE))
            .unwrap_or(NonZeroU64::MIN);
        campaign.max_failures = self.max_failures.get();
        let time = Duration::from_secs(self.reduce_seconds);
        campaign.reduction = (!time.is_zero()).then(|| Limits { time, ..Limits::default() });

        let summary = campaign.run(self.seed..=last_seed, |finding| {
            // The run fails anyway, and the summary's own write reports a broken output.
            let _ = print(&self.describe(finding, &campaign));
        });
        print(&self.conclude(&summary, profile))?;
        if !summary.findings.is_empty() {
            return Ok(false);
        }
        // A validator's passes don't stand in for a backend's.
        let has_run = |column: &&Column| summary.passed.contains_key(column.name());
        let wants_tests = columns.iter().any(Column::runs_tests);
        if !columns.iter().filter(has_run).any(|column| column.runs_tests() == wants_tests) {
            return Err(
                "nothing ran: every program was skipped, or breaks the promise of --unchecked".to_owned()
            );
        }
        match columns.iter().find(|column| self.flags.requires(column.name()) && !has_run(column)) {
            Some(idle) => Err(format!("{} is required, but skipped every program", idle.name())),
            None => Ok(true),
        }
    }

    /// Says what failed and how to see it again, and saves the case.
    fn describe(
        &self,
        Finding { seed, text, level, settings, row, reduced }: &Finding,
        campaign: &Campaign<'_>,
    ) -> String {
        let (kind, detail) = row.failure().map_or(("failure", ""), |(kind, detail)| (kind.name(), detail));
        let (column, level) = (row.column.as_deref().unwrap_or("reference"), *level as u8);
        let way = settings.way_flags();
        let mut report = format!(
            "FAIL seed {seed}: {kind} on {column} at -O {level}{way}\n    {}\n",
            detail.replace('\n', "\n    ")
        );
        let (size, floats) = (spelling(campaign.profile.size), campaign.profile.floats);
        let mut unusual = campaign.settings.unusual_flags(STEP_BUDGET);
        for (flag, features) in [("with", campaign.profile.with), ("without", campaign.profile.without)] {
            let names: Vec<String> = features.iter().map(spelling).collect();
            if !names.is_empty() {
                let _ = write!(unusual, " --{flag} {}", names.join(","));
            }
        }
        let _ = writeln!(
            report,
            "  again: conformance fuzz --seed {seed} --count 1 --size {size} --backends {column} -O {level}{unusual}"
        );
        let (case, remark) = match reduced {
            Some(Ok(reduced)) => (&reduced.text, format!("blame: {}", reduced.blame)),
            Some(Err(error)) => (text, format!("not reduced: {error}")),
            None => (text, "not reduced".to_owned()),
        };
        // A reduced case says so itself.
        let flags = settings.unusual_flags(crate::settings::STEP_BUDGET);
        let run = format!("// Run: conformance FILE --backends {column} -O {level}{flags}\n");
        let case = &if matches!(reduced, Some(Ok(_))) { case.clone() } else { format!("{case}{run}") };
        let _ = writeln!(report, "  {remark}");
        let saved = self.output.as_deref().map(|folder| {
            let path = folder.join(format!("seed-{seed}-{size}-{floats}.lane"));
            save(&path, case).map(|()| path)
        });
        let _ = match saved {
            Some(Ok(path)) => writeln!(report, "  case: {}\n", path.display()),
            Some(Err(message)) => writeln!(report, "  {message}\n\n{case}"),
            None => writeln!(report, "\n{case}"),
        };
        report
    }

    fn conclude(&self, summary: &Summary, profile: Profile) -> String {
        let mut text = summary.coverage.to_text(self.coverage);
        for ((column, reason), runs) in &summary.skipped {
            let _ = writeln!(text, "{column}: {runs} runs skipped: {reason}");
        }
        for (column, runs) in &summary.passed {
            let varied = summary.varied.iter().filter(|((other, _), _)| other == column);
            let varied: String = varied.map(|((_, way), runs)| format!(", {runs} more {way}")).collect();
            let _ = writeln!(text, "{column}: {runs} runs passed{varied}");
        }
        let (size, floats, failed) = (spelling(profile.size), profile.floats, summary.findings.len());
        let ending = if summary.programs < self.count.get() { ", and stopped at --max-failures" } else { "" };
        let _ = writeln!(
            text,
            "{} programs from seed {} ({size}, {floats} floats): {failed} failed{ending}",
            summary.programs, self.seed
        );
        text
    }
}
