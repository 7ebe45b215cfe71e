//! Skipping a test for want of a tool or a backend, but never silently.

use std::io::Write;

use crate::ToolError;

const NAMES: [&str; 13] = [
    "reference",
    "cpu",
    "wgpu",
    "ptx-sim",
    "cuda",
    "cuda-sim",
    "ptxas",
    "nvdisasm",
    "nvrtc",
    "tint",
    "chromium",
    "swiftshader",
    "graphs",
];

/// For tests: gives the tool, or reports the test as skipped and gives `None` if it is missing.
///
/// # Panics
/// If the tool is missing and `TWINLANE_REQUIRE` names it, or if it is there but broken.
#[track_caller]
pub fn available<T>(found: Result<T, ToolError>) -> Option<T> {
    match found {
        Ok(tool) => Some(tool),
        Err(error @ ToolError::Missing { tool, .. }) => {
            skip_unless_required(tool, &error.to_string());
            None
        }
        Err(error) => panic!("{error}"),
    }
}

/// For tests: prints `skipped: REASON` where the test runner cannot capture it.
///
/// `name` is what is lacking: `reference`, `cpu`, `wgpu`, `ptx-sim`, `cuda`, `cuda-sim`, `ptxas`, `nvdisasm`,
/// `nvrtc`, `tint`, `chromium`, `swiftshader`, or `graphs` for the real graphs that are not kept here.
///
/// # Panics
/// If the comma-separated `TWINLANE_REQUIRE` holds `name`. Also if either has an unknown name, since a
/// misspelling would otherwise require nothing.
#[track_caller]
pub fn skip_unless_required(name: &str, reason: &str) {
    let list = std::env::var_os("TWINLANE_REQUIRE").unwrap_or_default();
    let list = list.to_string_lossy();
    // naga is linked in, so requiring it asks for nothing.
    let required: Vec<&str> = list.split(',').map(str::trim).filter(|n| !["", "naga"].contains(n)).collect();
    for name in required.iter().chain([&name]) {
        assert!(NAMES.contains(name), "TWINLANE_REQUIRE knows no `{name}`; it knows {}", NAMES.join(", "));
    }
    assert!(!required.contains(&name), "TWINLANE_REQUIRE names {name}, but: {reason}");
    // The runner captures `eprintln!`, but not a write to the handle. One write keeps the line whole.
    let _ = std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes());
}

/// For tests that run on several backends: whether `TWINLANE_ONLY` names this one, or is not set.
///
/// # Panics
/// If either has an unknown name, since a misspelling would otherwise pass with nothing run.
#[track_caller]
pub fn is_chosen(backend: &str) -> bool {
    let only = std::env::var_os("TWINLANE_ONLY").unwrap_or_default();
    let (only, backends) = (only.to_string_lossy(), &NAMES[..5]);
    for name in [backend, &only].into_iter().filter(|name| !name.is_empty()) {
        assert!(
            backends.contains(&name),
            "TWINLANE_ONLY knows no `{name}`; it knows {}",
            backends.join(", ")
        );
    }
    only.is_empty() || only == backend
}
