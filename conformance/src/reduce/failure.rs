//! One way to fail, and whether a text fails in that way.

use twinlane::{OptLevel, ReferenceBackend};

use crate::column::Column;
use crate::outcome::FailureKind;
use crate::report::Row;
use crate::run::judge_text_with;
use crate::settings::{STEP_BUDGET, Settings};

/// What a reduced case's comment calls its file, which is likely to be moved.
const FILE: &str = "FILE";
/// A candidate is judged under as many empty lines as the comment has, so that messages point right.
const COMMENT_LINES: usize = 3;
/// A backend may count a few more steps than the reference, and that is no endless loop.
const STEP_MARGIN: u64 = 16;

#[derive(Clone)]
pub(super) struct Failure<'a> {
    /// None where the kernel is at fault, as with a race, and no backend has run it.
    pub column: Option<&'a Column>,
    pub kind: FailureKind,
    pub settings: Settings,
}

impl Failure<'_> {
    /// The message, if `text` fails in this way. The reference needs no more than `steps` for it.
    pub fn recurs(&self, text: &str, steps: u64) -> Option<String> {
        let is_same = |row: &&Row| row.column.as_deref() == self.column.map(Column::name);
        let rows = self.rows(text, steps);
        let (_, message) =
            rows.iter().filter(is_same).filter_map(Row::failure).find(|found| found.0 == self.kind)?;
        Some(message.to_owned())
    }

    /// All that this column says of `text`.
    pub fn rows(&self, text: &str, steps: u64) -> Vec<Row> {
        let mut settings = self.settings.clone();
        settings.filter.clear();
        settings.step_budget = settings.step_budget.min(steps.saturating_mul(STEP_MARGIN));
        let text = "\n".repeat(COMMENT_LINES) + text;
        match self.column {
            Some(column) => judge_text_with(FILE, &text, &[column], &settings),
            None => judge_text_with(FILE, &text, &[&reference()], &settings),
        }
    }

    /// Such as `mismatch on wgpu`.
    pub fn summary(&self) -> String {
        format!("{} on {}", self.kind.name(), self.column_name())
    }

    fn column_name(&self) -> &str {
        self.column.map_or("reference", Column::name)
    }

    /// The comment at the head of a reduced case.
    pub fn comment(&self, message: &str, blame: &str) -> String {
        let level = match self.settings.config.options().opt_level {
            OptLevel::O0 => " -O 0",
            OptLevel::O1 => " -O 1",
            _ => "",
        };
        let flags = self.settings.unusual_flags(STEP_BUDGET);
        let lines: [String; COMMENT_LINES] = [
            format!("Failure: {}: {}", self.summary(), gist(message)),
            format!("Blame: {blame}."),
            format!("Run: conformance {FILE} --backends {}{level}{flags}", self.column_name()),
        ];
        lines.map(|line| format!("// {}\n", line.replace(char::is_control, " "))).concat()
    }
}

/// The first line, with the one that it leads to, or with the first wrong value of its diff.
fn gist(message: &str) -> String {
    let mut lines = message.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let sequel = if first.ends_with(':') {
        lines.next().map(|line| format!(" {line}"))
    } else {
        lines
            .find_map(|line| line.strip_prefix("+[")?.split_once("] "))
            .map(|(_, value)| format!("; got {value}"))
    };
    first.to_owned() + &sequel.unwrap_or_default()
}

pub(super) fn reference() -> Column {
    Column::of(ReferenceBackend::default())
}
