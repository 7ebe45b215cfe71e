//! Why a part of the benchmark fails, or is skipped.

use std::path::Path;

use twinlane_tools::ToolError;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Puts a path before an error about it.
pub fn at(path: &Path) -> impl Fn(std::io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// A tool that is missing is reported as skipped. One that is broken is an error.
pub fn optional<T>(found: std::result::Result<T, ToolError>) -> Result<Option<T>> {
    match found {
        Err(error @ ToolError::Missing { .. }) => {
            println!("skipped: {error}\n");
            Ok(None)
        }
        found => Ok(Some(found?)),
    }
}
