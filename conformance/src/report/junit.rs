//! The report for CI services.

use super::{Outcome, Report, Row, Totals};

impl Report {
    /// JUnit XML, with one suite for each file.
    pub fn to_junit(&self) -> String {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += &format!("<testsuites name=\"conformance\" {}>\n", counts(&self.rows));
        for rows in self.rows.chunk_by(|a, b| a.file == b.file) {
            let suite = escape(rows[0].file.as_deref().unwrap_or("conformance"));
            xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(rows));
            xml.extend(rows.iter().map(|row| test_case(&suite, row)));
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

fn counts(rows: &[Row]) -> String {
    let Totals { failed, skipped, .. } = Totals::of(rows);
    format!("tests=\"{}\" failures=\"{failed}\" errors=\"0\" skipped=\"{skipped}\"", rows.len())
}

fn test_case(suite: &str, row: &Row) -> String {
    let name = match (&row.test, &row.column) {
        (Some(test), Some(column)) => escape(&format!("{test} [{column}]")),
        (Some(name), None) | (None, Some(name)) => escape(name),
        (None, None) => suite.to_owned(),
    };
    let body = match &row.outcome {
        Outcome::Passed => String::new(),
        Outcome::Skipped(reason) => format!("<skipped message=\"{}\"/>", escape(reason)),
        Outcome::Failed(detail) => {
            let summary = escape(detail.lines().next().unwrap_or_default());
            format!("<failure message=\"{summary}\">{}</failure>", escape(detail))
        }
    };
    format!("    <testcase classname=\"{suite}\" name=\"{name}\">{body}</testcase>\n")
}

/// XML has no way to write most control characters, so they are spelt as in `.lane` text.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(character)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}
