//! Runs files on columns.

use std::collections::BTreeSet;

use indicatif::ProgressBar;
use twinlane::DispatchConfig;
use twinlane::ir::internal::test_block::Test;
use twinlane_cli_support::cases::{Case, CaseFile};

use crate::column::{Column, Judge};
use crate::fault::guarded;
use crate::outcome::{FailureKind, Outcome};
use crate::parallel::{in_parallel, progress_bar};
use crate::report::{Report, Row};
use crate::settings::Settings;
use crate::source::Source;
use crate::trial::Trial;
use crate::values::bytes_of;

/// A piece of work that gives rows.
type Job<'a> = Box<dyn Fn() -> Vec<Row> + Sync + 'a>;

/// Runs the tests of one file's text, with the compile options of `config`.
pub fn run_text(text: &str, columns: &[Column], config: &DispatchConfig) -> Report {
    run(&[Source::new("<text>", text)], columns, &Settings { config: config.clone(), ..Settings::default() })
}

/// The rows of one file's text, worked out on this thread. A column that is not here gives none.
pub fn judge_text(name: &str, text: &str, columns: &[&Column], config: &DispatchConfig) -> Vec<Row> {
    judge_text_with(name, text, columns, &Settings { config: config.clone(), ..Settings::default() })
}

/// As [`judge_text`], with a step budget or a schedule of one's own.
pub fn judge_text_with(name: &str, text: &str, columns: &[&Column], settings: &Settings) -> Vec<Row> {
    let source = Source::new(name, text);
    judge_parsed(&source, &parse(&source), columns, settings)
}

/// As [`judge_text_with`], for a file that is judged many times.
pub(crate) fn judge_parsed(
    source: &Source,
    file: &Result<CaseFile, Outcome>,
    columns: &[&Column],
    settings: &Settings,
) -> Vec<Row> {
    jobs(source, file, columns, settings).iter().flat_map(|job| job()).collect()
}

/// Runs each test on each backend, and gives each file's kernel to each validator, in parallel.
pub fn run(sources: &[Source], columns: &[Column], settings: &Settings) -> Report {
    let files = in_parallel(sources, settings.jobs, parse);
    let borrowed: Vec<&Column> = columns.iter().collect();
    let jobs: Vec<(&Source, Job<'_>)> = (sources.iter().zip(&files))
        .flat_map(|(source, file)| {
            jobs(source, file, &borrowed, settings).into_iter().map(move |job| (source, job))
        })
        .collect();
    let bar = if settings.shows_progress { progress_bar(jobs.len() as u64) } else { ProgressBar::hidden() };
    let rows = in_parallel(&jobs, settings.jobs, |(source, job)| {
        bar.set_message(source.name.replace(char::is_control, "\u{fffd}"));
        let rows = job();
        bar.inc(1);
        rows
    });
    Report::new(columns, rows.into_iter().flatten())
}

fn parse(Source { name, text, .. }: &Source) -> Result<CaseFile, Outcome> {
    let malformed = |fault: String| Outcome::Failed(FailureKind::Malformed, fault);
    let text = text.as_ref().map_err(|fault| malformed(fault.clone()))?;
    guarded(|| CaseFile::parse(name, text))?.map_err(malformed)
}

fn jobs<'a>(
    source: &'a Source,
    file: &'a Result<CaseFile, Outcome>,
    columns: &'a [&'a Column],
    settings: &'a Settings,
) -> Vec<Job<'a>> {
    let verdict = |outcome: Outcome| -> Job<'a> {
        Box::new(move || vec![Row::new(&source.name, None, None, outcome.clone())])
    };
    let file = match file {
        Ok(file) => file,
        Err(outcome) => return vec![verdict(outcome.clone())],
    };
    let takes_all = file.name.contains(&settings.filter);
    let mut jobs: Vec<Job<'a>> = Vec::new();
    for (test, case) in &file.tests {
        if takes_all || test.name.as_str().contains(&settings.filter) {
            jobs.push(Box::new(move || try_case(file, test, case, columns, settings)));
        }
    }
    if takes_all && file.tests.is_empty() {
        jobs.push(verdict(match &file.verified {
            Ok(_) => Outcome::Skipped("the file has no tests".into()),
            Err(refusal) => Outcome::Failed(FailureKind::Malformed, refusal.to_string()),
        }));
    }
    if !jobs.is_empty() {
        for column in columns.iter().filter(|column| !column.runs_tests()) {
            jobs.push(Box::new(move || {
                validate(source, file, column, &settings.config).into_iter().collect()
            }));
        }
    }
    jobs
}

fn try_case(
    file: &CaseFile,
    test: &Test,
    case: &Result<Case, String>,
    columns: &[&Column],
    settings: &Settings,
) -> Vec<Row> {
    let name = Some(test.name.as_str());
    let trial = case.as_ref().map_err(String::clone).and_then(|case| {
        let inputs = case.inputs.iter().flatten().map(bytes_of).collect::<Result<_, _>>()?;
        Ok(Trial::new(file, case, inputs, settings))
    });
    match trial {
        Ok(trial) => trial.rows(name, columns),
        Err(fault) => vec![Row::new(&file.name, name, None, Outcome::Failed(FailureKind::Malformed, fault))],
    }
}

fn validate(source: &Source, file: &CaseFile, column: &Column, config: &DispatchConfig) -> Option<Row> {
    let (Ok(program), Ok(_)) = (&file.program, &file.verified) else { return None };
    let mut variants = vec![config.options().clone()];
    if file.tests.iter().any(|(_, case)| case.as_ref().is_ok_and(|case| case.has_large_grid)) {
        let mut any_grid = config.options().clone();
        any_grid.any_grid = true;
        variants.push(any_grid);
    }
    let outcome = match &column.judge {
        Judge::Validator(validator) => guarded(|| {
            let judge = |workgroup_size| {
                let mut resized = program.clone();
                resized.workgroup_size = workgroup_size;
                validator.judge(&resized, file.uses_int64(), &variants)
            };
            let cases =
                file.tests.iter().flat_map(|(_, case)| case).filter(|case| case.error_texts.is_empty());
            let sizes: BTreeSet<_> = cases.filter_map(|case| case.workgroup).collect();
            let failure = sizes.into_iter().map(judge).find(|outcome| matches!(outcome, Outcome::Failed(..)));
            failure.unwrap_or_else(|| judge(program.workgroup_size))
        }),
        Judge::Snapshots(snapshots) => guarded(|| snapshots.judge(source, program, config.options())),
        Judge::Backend(_) | Judge::Missing(_) | Judge::Broken(_) => return None,
    };
    Some(Row::new(&file.name, None, Some(column), outcome.unwrap_or_else(Outcome::from)))
}
