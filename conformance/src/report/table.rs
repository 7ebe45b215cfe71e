//! The grid of cases by backends.

use super::{Report, Row};
use crate::outcome::Outcome;

impl Report {
    /// A line for each case with a cell for each backend, and then [`to_text`](Self::to_text).
    ///
    /// A cell holds `ok`, `skip`, the kind of failure in capitals, or `-` where nothing was tried.
    pub fn to_table(&self) -> String {
        let names = self.columns.iter().map(|column| column.name.clone());
        let mut lines: Vec<Vec<String>> = vec![names.chain(["case".to_owned()]).collect()];
        let is_verdict = |row: &&Row| row.file.is_some() && !matches!(row.outcome, Outcome::Noted(_));
        let verdicts: Vec<&Row> = self.rows.iter().filter(is_verdict).collect();
        // Two tests of a file may have one name, but a case has its columns in order.
        let place = |row: &Row| self.columns.iter().position(|it| row.column.as_ref() == Some(&it.name));
        let is_one_case = |a: &&Row, b: &&Row| {
            (&a.file, &a.kernel, &a.test) == (&b.file, &b.kernel, &b.test)
                && a.column.is_some()
                && place(a) < place(b)
        };
        for rows in verdicts.chunk_by(is_one_case) {
            let in_column = |at| rows.iter().find(|row| place(row) == Some(at));
            let mut cells: Vec<String> =
                (0..self.columns.len()).map(|at| in_column(at).map_or("-".into(), |row| cell(row))).collect();
            let title = Row { column: None, ..rows[0].clone() }.title();
            cells.push(match rows[0].column {
                Some(_) => title,
                None => format!("{title}: {}", cell(rows[0])),
            });
            lines.push(cells);
        }

        // The case comes last, so that a long name pushes no cell out of line.
        let width = |at: usize| lines.iter().map(|cells| cells[at].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..self.columns.len()).map(width).chain([0]).collect();
        let line = |cells: &Vec<String>| {
            let padded: Vec<String> =
                cells.iter().zip(&widths).map(|(cell, &width)| format!("{cell:width$}")).collect();
            padded.join("  ") + "\n"
        };
        lines.iter().map(line).collect::<String>() + "\n" + &self.to_text()
    }
}

fn cell(row: &Row) -> String {
    match &row.outcome {
        Outcome::Passed => "ok".to_owned(),
        Outcome::Failed(kind, _) => kind.name().to_uppercase(),
        Outcome::Skipped(_) | Outcome::Noted(_) => "skip".to_owned(),
    }
}
