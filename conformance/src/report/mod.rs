//! What a run found.

mod json;
mod junit;
mod row;
mod table;
mod text;

use crate::column::{Column, Heading, Judge};
use crate::outcome::{FailureKind, Outcome};
pub use row::Row;

/// What a check found: how each case fared on each backend.
#[derive(Clone, Debug)]
#[must_use = "a failure shows only in the report"]
pub struct Report {
    columns: Vec<Heading>,
    /// In the order of files, tests and columns.
    rows: Vec<Row>,
}

impl Report {
    /// Adds a row for each column that is not here, and a failure if nothing ran.
    pub(crate) fn new(columns: &[Column], rows: impl IntoIterator<Item = Row>) -> Self {
        let mut rows: Vec<Row> = columns.iter().filter_map(absence).chain(rows).collect();
        rows.extend(nothing_ran(&rows, columns));
        Self { columns: columns.iter().filter_map(Column::heading).collect(), rows }
    }

    /// How many cases passed, once for each backend.
    pub fn passed(&self) -> usize {
        Totals::of(&self.rows).passed
    }

    /// Each failure: the case, the backend, and what went wrong.
    pub fn failures(&self) -> Vec<String> {
        self.rows.iter().filter_map(|row| Some(row.paragraph(row.failure()?.1))).collect()
    }

    /// Each skip, with its reason.
    pub fn skips(&self) -> Vec<String> {
        let skip = |row: &Row| match &row.outcome {
            Outcome::Skipped(reason) => Some(format!("{}: {reason}", row.title())),
            _ => None,
        };
        self.rows.iter().filter_map(skip).collect()
    }
}

fn absence(column: &Column) -> Option<Row> {
    let outcome = match &column.judge {
        Judge::Missing(reason) => Outcome::Skipped(reason.clone()),
        Judge::Broken(reason) => Outcome::Failed(FailureKind::NotRun, reason.clone()),
        Judge::Backend(_) | Judge::Validator(_) | Judge::Snapshots(_) => return None,
    };
    Some(Row { file: None, kernel: None, test: None, column: Some(column.name.clone()), outcome })
}

/// Validators alone make a run only if no backend was asked for.
fn nothing_ran(rows: &[Row], columns: &[Column]) -> Option<Row> {
    let wants_tests = columns.iter().any(Column::runs_tests);
    let is_validator = |name: &String| columns.iter().any(|it| it.name == *name && !it.runs_tests());
    let counts = |row: &Row| match row.outcome {
        Outcome::Passed => !wants_tests || !row.column.as_ref().is_some_and(is_validator),
        Outcome::Failed(..) => true,
        Outcome::Skipped(_) | Outcome::Noted(_) => false,
    };
    let message = "nothing ran: no test was found, or all were skipped or filtered out";
    let outcome = Outcome::Failed(FailureKind::NotRun, message.into());
    let is_idle = !columns.is_empty() && !rows.iter().any(counts);
    is_idle.then_some(Row { file: None, kernel: None, test: None, column: None, outcome })
}

#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    skipped: usize,
}

impl Totals {
    fn of<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Self {
        let mut totals = Self::default();
        for row in rows {
            match row.outcome {
                Outcome::Passed => totals.passed += 1,
                Outcome::Failed(..) => totals.failed += 1,
                Outcome::Skipped(_) => totals.skipped += 1,
                Outcome::Noted(_) => {}
            }
        }
        totals
    }
}
