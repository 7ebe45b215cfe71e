//! Files with several kernels, `set` and `use`; and what the harness makes of new features.

use std::fs;

use tempfile::TempDir;
use twinlane::CompileError;
use twinlane_cli_support::flags::SourceFlags;
use twinlane_conformance::internal::{Column, Report, Settings, Source, run};

use crate::support::{fails, mock, on, passes, reference};

const TWO: &str = r#"use "lib.lane";
const BY = 2;
kernel scale(x: read_write u32[]) workgroup(1) { x[gid.x] = times(x[gid.x], BY); }
test "it" { x = [3]; expect x = [6]; }
test "set" { set BY = 5; x = [3]; expect x = [15]; }
kernel square(y: read_write u32[]) workgroup(1) { y[gid.x] = times(y[gid.x], y[gid.x]); }
test "it" { y = [3]; expect y = [9]; }
"#;
const LIBRARY: &str = "fn times(a: u32, b: u32) -> u32 { return a * b; }";

fn run_folder(library: &str, columns: &[Column], source: SourceFlags) -> Report {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("two.lane"), TWO).unwrap();
    fs::write(folder.path().join("lib.lane"), library).unwrap();
    let path =
        if source.settings.is_empty() { folder.path().to_owned() } else { folder.path().join("two.lane") };
    run(&Source::under(&path), columns, &Settings { source, ..Settings::default() })
}

/// The kernel, test and status of each result.
fn results(report: &Report) -> Vec<String> {
    let json: serde_json::Value = serde_json::from_str(&report.to_json()).unwrap();
    let line = |row: &serde_json::Value| {
        ["kernel", "test", "status"].map(|key| row[key].as_str().unwrap_or("-")).join(" ")
    };
    json["results"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_test_runs_the_kernel_above_it_under_its_own_settings() {
    let with = |source| results(&run_folder(LIBRARY, &[reference()], source));
    assert_eq!(with(SourceFlags::default()), ["scale it passed", "scale set passed", "square it passed"]);
    assert_eq!(
        with(SourceFlags { kernel: Some("square".into()), settings: Vec::new() }),
        ["square it passed"]
    );
    let settings = vec![("BY".into(), "4".into())];
    assert_eq!(
        with(SourceFlags { kernel: Some("scale".into()), settings }),
        ["scale it failed", "scale set passed"]
    );
}

#[test]
fn a_validator_judges_each_kernel_and_each_variant() {
    let report = run_folder(LIBRARY, &Column::available(&["naga"]), SourceFlags::default());
    assert_eq!(results(&report), ["scale - passed", "scale set passed", "square - passed"]);
}

#[test]
fn a_library_fails_only_if_a_function_is_invalid() {
    let library = format!("{LIBRARY}\nfn unused() -> u32 {{ return 1.5; }}");
    let report = run_folder(&library, &[reference()], SourceFlags::default());
    assert!(matches!(&report.failures()[..], [only] if only.contains("lib.lane:2:")), "{}", report.to_text());
}

#[test]
fn a_stated_subgroup_size_is_not_held_against_the_test() {
    let text = "kernel k(out: output u32[1]) workgroup(16) SIZE { out[0] = subgroup_add(1); }
        test \"it\" { expect out = [8]; }";
    // The mock answers every kernel alike, so it could not be asked for its size.
    passes(mock(|_| Ok(vec![8u32.to_le_bytes().into()])), &text.replace("SIZE", "subgroup(8)"));
    assert!(on(reference(), &text.replace("SIZE", "")).failures()[0].contains("subgroup"));
}

#[test]
fn the_lines_of_a_function_are_compared() {
    let text = r#"fn show(x: u32) { print("{}", x); } kernel k(out: output u32[1]) workgroup(1) { show(1); } test "it" {}"#;
    assert!(on(mock(|answer| answer), text).skips()[0].contains("does not give printed lines"));
}

#[test]
fn only_a_kernel_that_needs_64_bit_atomics_is_skipped_for_them() {
    let lacking = || mock(|_| Err(CompileError::unsupported("64-bit atomics", "the mock").into()));
    let text = |ty| {
        format!("kernel k(out: output {ty}[1]) workgroup(1) {{ atomic_add(out[0], 1); }} test \"it\" {{}}")
    };
    assert!(on(lacking(), &text("i64")).skips()[0].contains("64-bit atomics"));
    fails(lacking(), &text("i32"), &["no optional feature"]);
}
