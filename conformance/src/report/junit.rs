//! The report for CI services.

use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use super::{Report, Row};
use crate::column::Heading;
use crate::outcome::Outcome;

impl Report {
    /// JUnit XML, with one suite for each file. Its properties are the devices and drivers.
    pub fn to_junit(&self) -> String {
        let mut report = quick_junit::Report::new("conformance");
        for rows in self.rows.chunk_by(|a, b| a.file == b.file) {
            let name = rows[0].file.as_deref().unwrap_or("conformance");
            let mut suite = TestSuite::new(line(name));
            suite.add_properties(self.columns.iter().flat_map(properties));
            suite.add_test_cases(rows.iter().filter_map(|row| test_case(name, row)));
            let notes: String = rows.iter().filter_map(out_of_bounds).collect();
            if !notes.is_empty() {
                suite.set_system_out(lines(&notes));
            }
            report.add_test_suite(suite);
        }
        report.to_string().expect("writing to a string does not fail")
    }
}

fn properties(Heading { name, device, driver }: &Heading) -> impl Iterator<Item = Property> {
    let property = move |(key, value): (&str, Option<&String>)| {
        Some(Property::new(line(&format!("{name}.{key}")), line(value?)))
    };
    [("device", Some(device)), ("driver", driver.as_ref())].into_iter().filter_map(property)
}

fn out_of_bounds(row: &Row) -> Option<String> {
    let Outcome::Noted(accesses) = &row.outcome else { return None };
    Some(format!("{}\n", row.paragraph(accesses)))
}

fn test_case(suite: &str, row: &Row) -> Option<TestCase> {
    let name = match (&row.test, &row.column) {
        (Some(test), Some(column)) => &format!("{test} [{column}]"),
        (Some(name), None) | (None, Some(name)) => name,
        (None, None) => suite,
    };
    let name = &row.kernel.as_ref().map_or_else(|| name.to_owned(), |kernel| format!("{kernel}: {name}"));
    let explained = |mut status: TestCaseStatus, detail: &str| {
        status.set_message(line(detail.lines().next().unwrap_or_default())).set_description(lines(detail));
        status
    };
    let status = match &row.outcome {
        Outcome::Passed => TestCaseStatus::success(),
        Outcome::Skipped(reason) => explained(TestCaseStatus::skipped(), reason),
        Outcome::Noted(_) => return None,
        Outcome::Failed(kind, detail) => {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_type(kind.name());
            explained(status, detail)
        }
    };
    let mut case = TestCase::new(line(name), status);
    case.set_classname(line(suite));
    Some(case)
}

/// Spells control characters as `.lane` text does. The writer would drop them, and names would collide.
fn line(text: &str) -> String {
    let mut spelt = String::new();
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            spelt.extend(character.escape_unicode());
        } else {
            spelt.push(character);
        }
    }
    spelt
}

/// As [`line()`], for the text of an element, which keeps the ends of its lines.
fn lines(text: &str) -> String {
    Vec::from_iter(text.split('\n').map(line)).join("\n")
}
