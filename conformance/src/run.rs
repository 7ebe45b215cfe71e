//! Runs files on columns.

use std::collections::BTreeSet;

use indicatif::ProgressBar;
use twinlane::DispatchConfig;
use twinlane::ir::internal::test_block::Test;
use twinlane_cli_support::cases::{Case, CaseFile, Suite};

use crate::column::{Column, Judge};
use crate::fault::guarded;
use crate::outcome::{FailureKind, Outcome};
use crate::parallel::{in_parallel, progress_bar};
use crate::report::{Report, Row};
use crate::settings::Settings;
use crate::source::Source;
use crate::trial::Trial;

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
    let source = &Source::new(name, text);
    jobs(source, &parse(source, settings), columns, settings).iter().flat_map(|job| job()).collect()
}

/// As [`judge_text_with`], for a kernel that is judged many times.
pub(crate) fn judge_kernel(file: &CaseFile, columns: &[&Column], settings: &Settings) -> Vec<Row> {
    kernel_jobs(file, columns, settings).iter().flat_map(|job| job()).collect()
}

/// Runs each test on each backend, and gives each kernel to each validator, in parallel.
pub fn run(sources: &[Source], columns: &[Column], settings: &Settings) -> Report {
    let mut files = in_parallel(sources, settings.jobs, |source| parse(source, settings));
    // Of several files, those that lack the kernel are passed over.
    if let ([file @ Ok(_)], Some(name)) = (&mut files[..], &settings.source.kernel)
        && let Some(fault) = file.as_ref().ok().and_then(|suite| suite.find(name).err())
    {
        *file = Err(malformed(fault));
    }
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

fn malformed(fault: String) -> Outcome {
    Outcome::Failed(FailureKind::Malformed, fault)
}

fn parse(source: &Source, settings: &Settings) -> Result<Suite, Outcome> {
    let read = || {
        let suite = source.suite(&settings.source)?;
        // Where there are kernels, a test may expect a function to be refused.
        let faults = if suite.kernels.is_empty() { suite.faults_of_functions() } else { Vec::new() };
        if faults.is_empty() { Ok(suite) } else { Err(faults.join("\n")) }
    };
    guarded(read)?.map_err(malformed)
}

fn verdict(file: &str, outcome: Outcome) -> Job<'_> {
    Box::new(move || vec![Row::new(file, None, None, outcome.clone())])
}

fn jobs<'a>(
    source: &'a Source,
    suite: &'a Result<Suite, Outcome>,
    columns: &'a [&'a Column],
    settings: &'a Settings,
) -> Vec<Job<'a>> {
    let suite = match suite {
        Ok(suite) => suite,
        Err(outcome) => return vec![verdict(&source.name, outcome.clone())],
    };
    let mut jobs: Vec<Job<'a>> = Vec::new();
    let is_wanted =
        |file: &CaseFile| settings.source.kernel.as_ref().is_none_or(|it| suite.is_named(file, it));
    for variants in suite.kernels.chunk_by(|_, next| next.is_variant).filter(|it| is_wanted(&it[0])) {
        let (file, mut own) = (&variants[0], Vec::new());
        if source.name.contains(&settings.filter) && file.tests.is_empty() {
            let whole = if file.kernel.is_some() { "kernel" } else { "file" };
            let outcome = match &file.verified {
                Ok(_) => (variants.len() == 1).then(|| Outcome::Skipped(format!("the {whole} has no tests"))),
                Err(refusal) => Some(malformed(refusal.to_string())),
            };
            own.extend(outcome.map(|outcome| verdict(&source.name, outcome)));
        }
        own.extend(variants.iter().flat_map(|file| kernel_jobs(file, columns, settings)));
        let name = move |row: Row| Row { kernel: file.kernel.clone(), ..row };
        jobs.extend(
            own.into_iter().map(|job| -> Job<'a> { Box::new(move || job().into_iter().map(name).collect()) }),
        );
    }
    if !jobs.is_empty() || source.name.contains(&settings.filter) && settings.source.kernel.is_none() {
        jobs.extend(
            columns.iter().filter_map(|column| snapshot_job(source, suite, column, &settings.config)),
        );
    }
    jobs
}

/// One for each test, and then one for each validator.
fn kernel_jobs<'a>(file: &'a CaseFile, columns: &'a [&'a Column], settings: &'a Settings) -> Vec<Job<'a>> {
    let takes_all = file.name.contains(&settings.filter);
    let mut jobs: Vec<Job<'a>> = Vec::new();
    for (test, case) in &file.tests {
        if takes_all || test.name.as_str().contains(&settings.filter) {
            jobs.push(Box::new(move || try_case(file, test, case, columns, settings)));
        }
    }
    if takes_all || !jobs.is_empty() {
        for column in columns.iter().filter(|column| matches!(column.judge, Judge::Validator(_))) {
            jobs.push(Box::new(move || validate(file, column, &settings.config).into_iter().collect()));
        }
    }
    jobs
}

/// A snapshot is of the module that a file's valid kernels make together.
fn snapshot_job<'a>(
    source: &'a Source,
    suite: &Suite,
    column: &'a Column,
    config: &'a DispatchConfig,
) -> Option<Job<'a>> {
    let Judge::Snapshots(snapshots) = &column.judge else { return None };
    let valid = suite.kernels.iter().filter(|file| !file.is_variant && file.verified.is_ok());
    let programs = Vec::from_iter(valid.flat_map(|file| file.program.clone()));
    programs.first()?;
    Some(Box::new(move || {
        let outcome = guarded(|| snapshots.judge(source, &programs, config.options()));
        vec![Row::new(&source.name, None, Some(column), outcome.unwrap_or_else(Outcome::from))]
    }))
}

pub(crate) fn try_case(
    file: &CaseFile,
    test: &Test,
    case: &Result<Case, String>,
    columns: &[&Column],
    settings: &Settings,
) -> Vec<Row> {
    let name = Some(test.name.as_str());
    match Trial::of(file, case, settings) {
        Ok(mut trial) => trial.rows(name, columns),
        Err(fault) => vec![Row::new(&file.name, name, None, malformed(fault))],
    }
}

pub(crate) fn validate(file: &CaseFile, column: &Column, config: &DispatchConfig) -> Option<Row> {
    let (Ok(program), Ok(_), Judge::Validator(validator)) = (&file.program, &file.verified, &column.judge)
    else {
        return None;
    };
    let mut variants = vec![config.options().clone()];
    if file.tests.iter().any(|(_, case)| case.as_ref().is_ok_and(|case| case.has_large_grid)) {
        let mut any_grid = config.options().clone();
        any_grid.any_grid = true;
        variants.push(any_grid);
    }
    let outcome = guarded(|| {
        let judge = |workgroup_size| {
            let mut resized = program.clone();
            resized.workgroup_size = workgroup_size;
            validator.judge(&resized, file.uses_int64(), &variants)
        };
        let cases = file.tests.iter().flat_map(|(_, case)| case).filter(|case| case.error_texts.is_empty());
        let sizes: BTreeSet<_> = cases.filter_map(|case| case.workgroup).collect();
        let failure = sizes.into_iter().map(judge).find(|outcome| matches!(outcome, Outcome::Failed(..)));
        failure.unwrap_or_else(|| judge(program.workgroup_size))
    });
    let test = file.tests.first().filter(|_| file.is_variant).map(|(test, _)| test.name.as_str());
    Some(Row::new(&file.name, test, Some(column), outcome.unwrap_or_else(Outcome::from)))
}
