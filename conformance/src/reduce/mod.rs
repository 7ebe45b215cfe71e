//! Shrinks a failing test while the same failure stays, and says what is to blame.
//!
//! `mutate` proposes edits, and `search` keeps those that are valid, that `oracle` has an answer for,
//! and in which the `failure` recurs.

mod blame;
mod command;
mod failure;
mod latitude;
mod limits;
mod mutate;
mod oracle;
pub(crate) mod outline;
mod search;
mod subject;
mod write_out;

use std::fmt;

use failure::Failure;
use oracle::Oracle;
use search::Search;
use subject::Subject;
use twinlane::DispatchConfig;
use twinlane_cli_support::backends::depends_on_subgroup_size;
use twinlane_cli_support::cases::CaseFile;
use twinlane_cli_support::flags::SourceFlags;

use crate::column::Column;
use crate::outcome::{FailureKind, Outcome};
use crate::report::Row;
use crate::run::judge_kernel;
use crate::settings::Settings;
use crate::source::Source;

pub(crate) use blame::Language;
pub use command::ReduceArguments;
pub use limits::Limits;
pub use write_out::written_out;

/// An endless loop spends all of the budget at each trial, so it is first reduced with this one.
const HASTY_STEPS: u64 = 1 << 14;

/// A small case that fails as the original did.
#[derive(Clone, Debug)]
pub struct Reduced {
    /// A whole `.lane` file.
    pub text: String,
    /// The kind of failure and where it shows, such as `mismatch on wgpu`.
    pub failure: String,
    /// The first pass with which it fails, or else the stage that is at fault.
    pub blame: String,
    /// How many candidates the failing backend or validator was given.
    pub trials: usize,
    /// False if a limit stopped the search.
    pub is_complete: bool,
}

/// Why there is no reduced case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReduceError {
    /// There is no test, or each was skipped or filtered out.
    NothingRan,
    /// Every test that ran passes.
    NothingFails,
    /// The option `fast_math` leaves results open.
    LooseOptions,
    /// The file, its kernel or its failing test is not valid, as this message says.
    Malformed(String),
    /// The reference does not give what the test expects, as this message says.
    NoOracle(String),
    /// With this failure, no result that the language fixes is wrong; or it did not come again.
    NotFixed(String),
}

impl ReduceError {
    /// The first case, or else the first error that is about a failure.
    fn first_success(attempts: impl Iterator<Item = Result<Reduced, Self>>) -> Result<Reduced, Self> {
        let mut first = Self::NothingFails;
        for attempt in attempts {
            match attempt {
                Ok(reduced) => return Ok(reduced),
                Err(error) if first == Self::NothingFails => first = error,
                Err(_) => {}
            }
        }
        Err(first)
    }
}

impl fmt::Display for ReduceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingRan => f.write_str("no test was found, or all were skipped or filtered out"),
            Self::NothingFails => f.write_str("no test fails, so there is nothing to reduce"),
            Self::LooseOptions => f.write_str(
                "--fast-math leaves results open, so a smaller kernel may differ with no fault; reduce without it",
            ),
            Self::Malformed(message) => write!(f, "only a valid kernel and test can be reduced: {message}"),
            Self::NoOracle(message) => write!(
                f,
                "the reference itself disagrees with the test, so there is nothing to compare smaller \
                 kernels with; mend the test or the reference first: {message}"
            ),
            Self::NotFixed(message) => write!(
                f,
                "the failure does not come again once the results that the language leaves open are ignored, \
                 such as the bits of a NaN, or inexact native floats, which need a tolerance by `within`: {message}"
            ),
        }
    }
}

impl std::error::Error for ReduceError {}

/// Reduces the first test of a file's text that fails on one of `columns`.
///
/// # Errors
/// If none fails, or none can be reduced; the error is then that of the first.
pub fn reduce(
    name: &str,
    text: &str,
    columns: &[&Column],
    config: &DispatchConfig,
    limits: Limits,
) -> Result<Reduced, ReduceError> {
    reduce_with(name, text, columns, &Settings { config: config.clone(), ..Settings::default() }, limits)
}

/// [`reduce`], with a filter, a schedule and a step budget.
///
/// # Errors
/// As [`reduce`].
pub fn reduce_with(
    name: &str,
    text: &str,
    columns: &[&Column],
    settings: &Settings,
    limits: Limits,
) -> Result<Reduced, ReduceError> {
    reduce_source(&Source::new(name, text), columns, settings, limits)
}

/// [`reduce_with`], for a file that may use others.
fn reduce_source(
    source: &Source,
    columns: &[&Column],
    settings: &Settings,
    limits: Limits,
) -> Result<Reduced, ReduceError> {
    if settings.config.options().fast_math {
        return Err(ReduceError::LooseOptions);
    }
    let suite = source.suite(&settings.source).map_err(ReduceError::Malformed)?;
    let name = settings.source.kernel.as_ref();
    name.map(|name| suite.find(name)).transpose().map_err(ReduceError::Malformed)?;
    let wanted = suite.kernels.iter().filter(|file| name.is_none_or(|name| suite.is_named(file, name)));
    // A candidate is a whole file, with one kernel and with all that was set or used written into it.
    let settings = &Settings { source: SourceFlags::default(), ..settings.clone() };
    let mut has_run = false;
    let attempts = wanted.map(|file| {
        let job = Job { file, columns, settings, limits };
        let mut rows = judge_kernel(file, columns, settings);
        // A run's filter also matches the file's name, which here would pick every test.
        rows.retain(|row| row.test.as_ref().is_none_or(|test| test.contains(&settings.filter)));
        has_run |= rows.iter().any(|row| matches!(row.outcome, Outcome::Passed | Outcome::Failed(..)));
        if let (Err(refusal), []) = (&file.verified, &file.tests[..]) {
            return Err(ReduceError::Malformed(refusal.to_string()));
        }
        ReduceError::first_success(rows.iter().map(|row| job.reduce_row(row)))
    });
    match ReduceError::first_success(attempts) {
        Err(ReduceError::NothingFails) if !has_run => Err(ReduceError::NothingRan),
        result => result,
    }
}

/// The work on one kernel.
struct Job<'a> {
    file: &'a CaseFile,
    columns: &'a [&'a Column],
    settings: &'a Settings,
    limits: Limits,
}

impl Job<'_> {
    fn reduce_row(&self, row: &Row) -> Result<Reduced, ReduceError> {
        let (kind, message) = row.failure().ok_or(ReduceError::NothingFails)?;
        let (Ok(program), Ok(verified), false) =
            (&self.file.program, &self.file.verified, kind == FailureKind::Malformed)
        else {
            return Err(ReduceError::Malformed(message.to_owned()));
        };
        if kind == FailureKind::Mismatch || row.column.is_some() && row.test.is_some() {
            self.check_expectations(row)?;
        }
        let column = self.columns.iter().copied().find(|column| Some(column.name()) == row.column.as_deref());
        let failure = Failure { column, kind, settings: self.settings.clone() };

        let steps = self.settings.step_budget;
        let is_endless = column.is_none() && kind == FailureKind::Budget && steps > HASTY_STEPS;
        let budgets = is_endless.then_some(HASTY_STEPS).into_iter().chain([steps]);
        // A validator's row is of no one test, and two tests may have one name.
        for (test, case) in &self.file.tests {
            let is_meant = row.test.as_ref().is_none_or(|name| name == test.name.as_str());
            let (true, Ok(case)) = (is_meant, case) else { continue };
            let subject = Subject::new(program, test, case).map_err(ReduceError::Malformed)?;
            let grid = subject.launch(verified).map(|(_, grid)| grid);
            for most_steps in budgets.clone() {
                let floats = self.settings.config.options().floats;
                let oracle = Oracle::new(&subject, depends_on_subgroup_size(verified), floats, most_steps);
                let mut search = Search::new(subject.clone(), oracle, &failure, self.limits);
                if search.attempt(|_| {}) {
                    mutate::shrink(&mut search, grid);
                    if most_steps == steps || failure.recurs(&search.text, steps).is_some() {
                        return Ok(self.conclude(&failure, &search));
                    }
                }
            }
        }
        Err(ReduceError::NotFixed(message.to_owned()))
    }

    /// The reference stands in for a test's own values, so it must agree with them.
    fn check_expectations(&self, failed: &Row) -> Result<(), ReduceError> {
        let rows = judge_kernel(self.file, &[&failure::reference()], self.settings);
        let disagreement = rows.iter().filter(|row| row.test == failed.test).find_map(Row::failure);
        disagreement.map_or(Ok(()), |(_, message)| Err(ReduceError::NoOracle(message.to_owned())))
    }

    fn conclude(&self, failure: &Failure<'_>, search: &Search<'_>) -> Reduced {
        let is_complete = !search.is_spent();
        let blame = blame::blame(failure, &search.text, search.oracle.step_budget, self.columns);
        let text = failure.comment(&search.message, &blame) + &search.text;
        Reduced { text, failure: failure.summary(), blame, trials: search.trials, is_complete }
    }
}
