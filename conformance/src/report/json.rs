//! The report for programs.

use serde_json::{Value, json};

use super::{Report, Row, Totals};
use crate::column::Heading;
use crate::outcome::Outcome;

impl Report {
    /// One object: the totals, `version`, `backends`, `results` and `out_of_bounds`.
    pub fn to_json(&self) -> String {
        let Totals { passed, failed, skipped } = Totals::of(&self.rows);
        let backend = |Heading { name, device, driver }: &Heading| json!({ "name": name, "device": device, "driver": driver });
        let report = json!({
            "passed": passed, "failed": failed, "skipped": skipped, "version": env!("CARGO_PKG_VERSION"),
            "backends": self.columns.iter().map(backend).collect::<Vec<_>>(),
            "results": self.rows.iter().filter_map(result).collect::<Vec<_>>(),
            "out_of_bounds": self.rows.iter().filter_map(out_of_bounds).collect::<Vec<_>>(),
        });
        format!("{report:#}\n")
    }
}

fn out_of_bounds(row: &Row) -> Option<Value> {
    let Outcome::Noted(accesses) = &row.outcome else { return None };
    Some(
        json!({ "file": row.file, "kernel": row.kernel, "test": row.test, "accesses": accesses.lines().collect::<Vec<_>>() }),
    )
}

fn result(row: &Row) -> Option<Value> {
    let (status, message) = match &row.outcome {
        Outcome::Passed => ("passed", None),
        Outcome::Failed(_, detail) => ("failed", Some(detail)),
        Outcome::Skipped(reason) => ("skipped", Some(reason)),
        Outcome::Noted(_) => return None,
    };
    let kind = row.failure().map(|(kind, _)| kind.name());
    Some(json!({
        "file": row.file, "kernel": row.kernel, "test": row.test, "backend": row.column,
        "status": status, "kind": kind, "message": message,
    }))
}
