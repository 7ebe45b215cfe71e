//! The report for people.

use super::{Report, Totals};
use crate::column::Heading;
use crate::outcome::Outcome;

impl Report {
    /// For tests.
    ///
    /// # Panics
    /// With the text of the report, if anything failed.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(Totals::of(&self.rows).failed == 0, "the conformance check failed:\n{}", self.to_text());
    }

    /// Skips, failures, the totals and the device of each backend, and last `N passed, N failed, N skipped`.
    pub fn to_text(&self) -> String {
        let mut lines: Vec<String> = self.skips().iter().map(|skip| format!("SKIP {skip}")).collect();
        for row in &self.rows {
            if let Outcome::Noted(accesses) = &row.outcome {
                lines.push(format!("NOTE {}", row.paragraph(accesses)));
            }
        }
        lines.extend(self.failures().iter().map(|failure| format!("FAIL {failure}")));
        if !lines.is_empty() {
            lines.push(String::new());
        }
        if let Some(width) = self.columns.iter().map(|column| column.name.len()).max() {
            lines.push(format!("{:width$}  pass  fail  skip", ""));
            for Heading { name, device, driver } in &self.columns {
                let driver = driver.as_ref().map(|driver| format!(" ({driver})")).unwrap_or_default();
                let rows = self.rows.iter().filter(|row| row.column.as_ref() == Some(name));
                let Totals { passed, failed, skipped } = Totals::of(rows);
                lines.push(format!("{name:width$} {passed:5} {failed:5} {skipped:5}  {device}{driver}"));
            }
        }
        let Totals { passed, failed, skipped } = Totals::of(&self.rows);
        lines.push(format!("{passed} passed, {failed} failed, {skipped} skipped\n"));
        lines.join("\n")
    }
}
