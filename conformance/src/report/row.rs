//! One outcome, and what it is of.

use twinlane_cli_support::terminal::ticked;

use crate::column::Column;
use crate::outcome::{FailureKind, Outcome};

/// One outcome, and what it is of. What it does not concern is `None`.
#[derive(Clone, Debug)]
pub struct Row {
    /// The file's name.
    pub file: Option<String>,
    /// The kernel's name, if the file has several.
    pub kernel: Option<String>,
    /// The test's name.
    pub test: Option<String>,
    /// The backend or validator. A verdict on a test itself, such as a race, has none.
    pub column: Option<String>,
    /// How it fared.
    pub outcome: Outcome,
}

impl Row {
    pub(crate) fn new(file: &str, test: Option<&str>, column: Option<&Column>, outcome: Outcome) -> Self {
        let column = column.map(|column| column.name.clone());
        Self { file: Some(file.to_owned()), kernel: None, test: test.map(str::to_owned), column, outcome }
    }

    /// The kind of failure and its detail, if it is one.
    pub fn failure(&self) -> Option<(FailureKind, &str)> {
        if let Outcome::Failed(kind, detail) = &self.outcome { Some((*kind, detail)) } else { None }
    }

    /// The file, the kernel, the test and the column, on one line.
    pub fn title(&self) -> String {
        let file = self.file.as_ref().map(|file| file.replace(char::is_control, "\u{fffd}"));
        let kernel = self.kernel.as_ref().map(ticked);
        let test = self.test.as_ref().map(|test| format!("{test:?}"));
        let column = self.column.as_ref().map(|column| format!("[{column}]"));
        let parts: Vec<String> = [file, kernel, test, column].into_iter().flatten().collect();
        if parts.is_empty() { "the run".to_owned() } else { parts.join(" ") }
    }

    /// The title, with `detail` indented under it.
    pub(super) fn paragraph(&self, detail: &str) -> String {
        format!("{}\n    {}", self.title(), detail.replace('\n', "\n    "))
    }
}
