//! The report for programs.

use serde_json::{Value, json};

use super::{Outcome, Report, Row, Totals};

impl Report {
    /// One object: the totals, `backends` and `results`.
    pub fn to_json(&self) -> String {
        let Totals { passed, failed, skipped } = Totals::of(&self.rows);
        let backends: Vec<Value> =
            self.columns.iter().map(|(name, device)| json!({ "name": name, "device": device })).collect();
        let results: Vec<Value> = self.rows.iter().map(result).collect();
        let report = json!({
            "passed": passed, "failed": failed, "skipped": skipped, "backends": backends, "results": results,
        });
        format!("{report:#}\n")
    }
}

fn result(row: &Row) -> Value {
    let (status, message) = match &row.outcome {
        Outcome::Passed => ("passed", None),
        Outcome::Failed(detail) => ("failed", Some(detail)),
        Outcome::Skipped(reason) => ("skipped", Some(reason)),
    };
    json!({ "file": row.file, "test": row.test, "backend": row.column, "status": status, "message": message })
}
