//! The report for people.

use super::{Heading, Outcome, Report, Totals};

impl Report {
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
