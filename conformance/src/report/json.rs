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
    let accesses = Vec::from_iter(accesses.lines());
    Some(with_kernel(row, json!({ "file": row.file, "test": row.test, "accesses": accesses })))
}

/// Only a file with several kernels names them.
fn with_kernel(row: &Row, mut object: Value) -> Value {
    if let Some(kernel) = &row.kernel {
        object["kernel"] = kernel.as_str().into();
    }
    object
}

fn result(row: &Row) -> Option<Value> {
    let (status, message) = match &row.outcome {
        Outcome::Passed => ("passed", None),
        Outcome::Failed(_, detail) => ("failed", Some(detail)),
        Outcome::Skipped(reason) => ("skipped", Some(reason)),
        Outcome::Noted(_) => return None,
    };
    let kind = row.failure().map(|(kind, _)| kind.name());
    Some(with_kernel(
        row,
        json!({
            "file": row.file, "test": row.test, "backend": row.column,
            "status": status, "kind": kind, "message": message,
        }),
    ))
}
