//! What a run found.

mod json;
mod junit;
mod text;

/// How one thing fared in one column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Passed,
    Failed(String),
    Skipped(String),
}

/// One outcome, and what it is of. What it does not concern is `None`.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub file: Option<String>,
    pub test: Option<String>,
    pub column: Option<String>,
    pub outcome: Outcome,
}

impl Row {
    fn title(&self) -> String {
        let file = self.file.as_ref().map(|file| file.replace(char::is_control, "\u{fffd}"));
        let test = self.test.as_ref().map(|test| format!("{test:?}"));
        let column = self.column.as_ref().map(|column| format!("[{column}]"));
        let parts: Vec<String> = [file, test, column].into_iter().flatten().collect();
        if parts.is_empty() { "the run".to_owned() } else { parts.join(" ") }
    }
}

/// The outcomes of a run, in the order of its files, tests and columns.
#[derive(Clone, Debug)]
pub struct Report {
    /// The name of each column that is present, and what stands behind it.
    pub(crate) columns: Vec<(String, String)>,
    pub(crate) rows: Vec<Row>,
}

impl Report {
    /// How many tests and files passed, once for each backend or validator.
    pub fn passed(&self) -> usize {
        Totals::of(&self.rows).passed
    }

    /// Each failure: the file, the test, the column, and what went wrong.
    pub fn failures(&self) -> Vec<String> {
        let failure = |row: &Row| match &row.outcome {
            Outcome::Failed(detail) => {
                Some(format!("{}\n    {}", row.title(), detail.replace('\n', "\n    ")))
            }
            _ => None,
        };
        self.rows.iter().filter_map(failure).collect()
    }

    /// Each skip, with its reason.
    pub fn skips(&self) -> Vec<String> {
        let skip = |row: &Row| match &row.outcome {
            Outcome::Skipped(reason) => Some(format!("{}: {reason}", row.title())),
            _ => None,
        };
        self.rows.iter().filter_map(skip).collect()
    }

    /// For tests: panics with the failures, if there are any.
    #[track_caller]
    pub fn assert_passed(&self) {
        let failures = self.failures();
        assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
    }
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
                Outcome::Failed(_) => totals.failed += 1,
                Outcome::Skipped(_) => totals.skipped += 1,
            }
        }
        totals
    }
}
