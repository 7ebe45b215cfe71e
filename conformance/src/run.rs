//! Runs files on columns, in parallel.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use twinlane::DispatchConfig;
use twinlane::ir::internal::test_block::Test;

use crate::case::Case;
use crate::column::{Column, Judge, VALIDATORS};
use crate::file::CaseFile;
use crate::report::{Outcome, Report, Row};
use crate::source::Source;
use crate::trial::Trial;

/// naga and drivers' compilers recurse over the text that they are given.
const STACK_BYTES: usize = 64 << 20;

/// How to run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The compile options. Each test adds its parameters and its grid.
    pub config: DispatchConfig,
    /// Only the tests run that have this text in their name, or in their file's.
    pub filter: String,
}

/// A piece of work that gives rows.
type Job<'a> = Box<dyn Fn() -> Vec<Row> + Sync + 'a>;

/// Runs the tests of one file's text, with the compile options of `config`.
pub fn run_text(text: &str, columns: &[Column], config: &DispatchConfig) -> Report {
    run(&[Source::new("<text>", text)], columns, &Settings { config: config.clone(), ..Settings::default() })
}

/// Runs each test on each backend, and gives each file's kernel to each validator.
pub fn run(sources: &[Source], columns: &[Column], settings: &Settings) -> Report {
    let mut rows: Vec<Row> = columns.iter().filter_map(absence).collect();
    let parse = |Source { name, text }: &Source| CaseFile::parse(name, text.as_ref().map_err(String::clone)?);
    let files = in_parallel(sources, parse);
    let jobs: Vec<Job<'_>> = (sources.iter().zip(&files))
        .flat_map(|(source, file)| match file {
            Ok(file) => jobs(file, columns, settings),
            Err(fault) => vec![verdict(&source.name, Outcome::Failed(fault.clone()))],
        })
        .collect();
    rows.extend(in_parallel(&jobs, |job| job()).into_iter().flatten());
    rows.extend(nothing_ran(&rows, columns));
    let present = columns.iter().filter_map(|column| Some((column.name.clone(), column.describe()?)));
    Report { columns: present.collect(), rows }
}

fn absence(column: &Column) -> Option<Row> {
    let outcome = match &column.judge {
        Judge::Missing(reason) => Outcome::Skipped(reason.clone()),
        Judge::Broken(reason) => Outcome::Failed(reason.clone()),
        Judge::Backend(_) | Judge::Validator(_) => return None,
    };
    Some(Row { file: None, test: None, column: Some(column.name.clone()), outcome })
}

/// Validators alone make a run only if no backend was asked for.
fn nothing_ran(rows: &[Row], columns: &[Column]) -> Option<Row> {
    let wants_tests = columns.iter().any(|column| !VALIDATORS.contains(&column.name()));
    let counts = |row: &Row| match row.outcome {
        Outcome::Passed => row.test.is_some() || !wants_tests,
        Outcome::Failed(_) => true,
        Outcome::Skipped(_) => false,
    };
    let outcome =
        Outcome::Failed("nothing ran: no test was found, or all were skipped or filtered out".into());
    let is_idle = !columns.is_empty() && !rows.iter().any(counts);
    is_idle.then_some(Row { file: None, test: None, column: None, outcome })
}

fn row(file: &str, test: Option<&Test>, column: Option<&Column>, outcome: Outcome) -> Row {
    let (test, column) = (test.map(|test| test.name.to_string()), column.map(|column| column.name.clone()));
    Row { file: Some(file.to_owned()), test, column, outcome }
}

/// A job that only says something of a whole file.
fn verdict(file: &str, outcome: Outcome) -> Job<'_> {
    Box::new(move || vec![row(file, None, None, outcome.clone())])
}

fn jobs<'a>(file: &'a CaseFile, columns: &'a [Column], settings: &'a Settings) -> Vec<Job<'a>> {
    let takes_all = file.name.contains(&settings.filter);
    let mut jobs: Vec<Job<'a>> = Vec::new();
    for (test, case) in &file.tests {
        if takes_all || test.name.as_str().contains(&settings.filter) {
            jobs.push(Box::new(move || try_case(file, test, case, columns, &settings.config)));
        }
    }
    if takes_all && file.tests.is_empty() {
        let outcome = match &file.verified {
            Ok(_) => Outcome::Skipped("the file has no tests".into()),
            Err(refusal) => Outcome::Failed(refusal.to_string()),
        };
        jobs.push(verdict(&file.name, outcome));
    }
    if !jobs.is_empty() {
        let validation = |column| {
            Box::new(move || validate(file, column, &settings.config).into_iter().collect()) as Job<'a>
        };
        jobs.extend(columns.iter().map(validation));
    }
    jobs
}

fn try_case(
    file: &CaseFile,
    test: &Test,
    case: &Result<Case, String>,
    columns: &[Column],
    config: &DispatchConfig,
) -> Vec<Row> {
    let mut trial =
        match case.as_ref().map_err(String::clone).and_then(|case| Trial::new(file, test, case, config)) {
            Ok(trial) => trial,
            Err(fault) => return vec![row(&file.name, Some(test), None, Outcome::Failed(fault))],
        };
    let on_column = |column: &Column| match &column.judge {
        Judge::Backend(backend) if !column.is_for_int64 || file.uses_int64() => {
            Some(row(&file.name, Some(test), Some(column), guarded(|| trial.on(&**backend))))
        }
        _ => None,
    };
    columns.iter().filter_map(on_column).collect()
}

fn validate(file: &CaseFile, column: &Column, config: &DispatchConfig) -> Option<Row> {
    let (Judge::Validator(validator), Ok(program), Ok(_)) = (&column.judge, &file.program, &file.verified)
    else {
        return None;
    };
    let mut variants = vec![config.options().clone()];
    if file.tests.iter().any(|(_, case)| case.as_ref().is_ok_and(|case| case.has_large_grid)) {
        let mut any_grid = config.options().clone();
        any_grid.any_grid = true;
        variants.push(any_grid);
    }
    Some(row(
        &file.name,
        None,
        Some(column),
        guarded(|| validator.judge(program, file.uses_int64(), &variants)),
    ))
}

fn guarded(work: impl FnOnce() -> Outcome) -> Outcome {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let message =
            payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Outcome::Failed(format!("panicked: {}", message.unwrap_or("with no message")))
    })
}

/// Maps `items` on every core, and keeps their order.
fn in_parallel<T: Sync, R: Send + Sync>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let worker = || {
        let claims = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in claims.take_while(|&index| index < items.len()) {
            results[index].get_or_init(|| work(&items[index]));
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from).min(items.len()) {
            if thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).is_err() {
                worker();
            }
        }
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
