//! The report for CI services.

use super::{Report, Row, Totals};
use crate::column::Heading;
use crate::outcome::Outcome;

impl Report {
    /// JUnit XML, with one suite for each file. Its properties are the devices and drivers.
    pub fn to_junit(&self) -> String {
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += &format!("<testsuites name=\"conformance\" {}>\n", counts(&self.rows));
        let properties: String = self.columns.iter().map(properties).collect();
        for rows in self.rows.chunk_by(|a, b| a.file == b.file) {
            let suite = escape(rows[0].file.as_deref().unwrap_or("conformance"));
            xml += &format!("  <testsuite name=\"{suite}\" {}>\n", counts(rows));
            xml += &format!("    <properties>\n{properties}    </properties>\n");
            xml.extend(rows.iter().filter_map(|row| test_case(&suite, row)));
            let notes: String = rows.iter().filter_map(out_of_bounds).collect();
            if !notes.is_empty() {
                xml += &format!("    <system-out>{}</system-out>\n", escape(&notes));
            }
            xml += "  </testsuite>\n";
        }
        xml + "</testsuites>\n"
    }
}

fn properties(Heading { name, device, driver }: &Heading) -> String {
    let property = |(key, value): (&str, Option<&String>)| {
        Some(format!("      <property name=\"{}.{key}\" value=\"{}\"/>\n", escape(name), escape(value?)))
    };
    [("device", Some(device)), ("driver", driver.as_ref())].into_iter().filter_map(property).collect()
}

fn out_of_bounds(row: &Row) -> Option<String> {
    let Outcome::Noted(accesses) = &row.outcome else { return None };
    Some(format!("{}\n", row.paragraph(accesses)))
}

fn counts(rows: &[Row]) -> String {
    let Totals { passed, failed, skipped } = Totals::of(rows);
    format!(
        "tests=\"{}\" failures=\"{failed}\" errors=\"0\" skipped=\"{skipped}\"",
        passed + failed + skipped
    )
}

fn test_case(suite: &str, row: &Row) -> Option<String> {
    let name = match (&row.test, &row.column) {
        (Some(test), Some(column)) => escape(&format!("{test} [{column}]")),
        (Some(name), None) | (None, Some(name)) => escape(name),
        (None, None) => suite.to_owned(),
    };
    let body = match &row.outcome {
        Outcome::Passed => String::new(),
        Outcome::Skipped(reason) => format!("<skipped message=\"{}\"/>", escape(reason)),
        Outcome::Noted(_) => return None,
        Outcome::Failed(kind, detail) => {
            let summary = escape(detail.lines().next().unwrap_or_default());
            format!("<failure type=\"{}\" message=\"{summary}\">{}</failure>", kind.name(), escape(detail))
        }
    };
    Some(format!("    <testcase classname=\"{suite}\" name=\"{name}\">{body}</testcase>\n"))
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
