//! The report for people.

use super::{Report, Totals};

impl Report {
    /// Skips, failures, a table of the columns, and last `N passed, N failed, N skipped`.
    pub fn to_text(&self) -> String {
        let mut lines: Vec<String> = self.skips().iter().map(|skip| format!("SKIP {skip}")).collect();
        lines.extend(self.failures().iter().map(|failure| format!("FAIL {failure}")));
        if !lines.is_empty() {
            lines.push(String::new());
        }
        if let Some(width) = self.columns.iter().map(|(name, _)| name.len()).max() {
            lines.push(format!("{:width$}  pass  fail  skip", ""));
            for (name, description) in &self.columns {
                let rows = self.rows.iter().filter(|row| row.column.as_ref() == Some(name));
                let Totals { passed, failed, skipped } = Totals::of(rows);
                lines.push(format!("{name:width$} {passed:5} {failed:5} {skipped:5}  {description}"));
            }
        }
        let Totals { passed, failed, skipped } = Totals::of(&self.rows);
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped\n"));
        lines.join("\n")
    }
}
