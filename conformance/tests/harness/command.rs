//! The `conformance` binary.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use twinlane::DispatchConfig;
use twinlane_conformance::internal::{Column, run_text};

use crate::screening::{BY_TWOS, RACY};
use crate::support::copy;

struct Run {
    code: i32,
    out: String,
    err: String,
}

/// Runs in a folder of sample cases, with no Vulkan driver and no ptxas.
fn conformance(arguments: &str) -> Run {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("good/deeper")).unwrap();
    fs::create_dir(folder.path().join("none")).unwrap();
    fs::create_dir(folder.path().join("windows")).unwrap();
    let marked = format!("\u{feff}{}", copy("u32", "a = [1];").replace('\n', "\r\n"));
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let files = [
        ("good/one.lane", copy("u32", "a = [1]; } test \"second\" { a = [2];").into_bytes()),
        ("good/deeper/two.lane", copy("u64", "a = [1];").into_bytes()),
        ("good/notes.txt", b"no kernel".to_vec()),
        ("bad.lane", copy("u32", "a = [1]; expect out = [2];").into_bytes()),
        ("latin.lane", b"// caf\xe9\nkernel `caf\xe9`".to_vec()),
        ("wide.lane", utf16[2..].to_vec()),
        ("windows/WIDE.LANE", utf16),
        ("racy.lane", format!("{RACY} test \"it\" {{ expect error \"race\"; }}").into_bytes()),
        ("loop.lane", format!("{BY_TWOS} test \"it\" {{ n = 200; }}").into_bytes()),
    ];
    for (name, contents) in files {
        fs::write(folder.path().join(name), contents).unwrap();
    }
    let output = Command::new(crate::EXECUTABLE)
        .args(arguments.split_whitespace())
        .current_dir(&folder)
        .stdin(fs::File::open(folder.path().join("good/one.lane")).unwrap())
        .envs([("VK_DRIVER_FILES", "/nonexistent"), ("TWINLANE_PTXAS", "/nonexistent")])
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
fn ends(arguments: &str, code: i32, totals: &str) -> Run {
    let run = conformance(arguments);
    assert_eq!((run.code, run.out.lines().last()), (code, Some(totals)), "{}{}", run.out, run.err);
    run
}

#[test]
fn it_runs_files_and_folders() {
    assert_eq!(ends("good --backends reference", 0, "3 passed, 0 failed, 0 skipped").err, "");
    ends("good bad.lane --backends reference", 1, "3 passed, 1 failed, 0 skipped");
    ends("good --backends reference,reference --fast-math -O 0", 0, "3 passed, 0 failed, 0 skipped");
    // Their surplus invocations go out of bounds.
    let unchecked = ends("good --backends reference --unchecked", 1, "0 passed, 3 failed, 0 skipped");
    assert!(unchecked.out.contains("loads a[1], of 1 element, at good/one.lane:1:"), "{}", unchecked.out);
}

#[test]
fn it_reads_standard_input_once_and_files_as_windows_saves_them() {
    ends("- windows --backends reference", 0, "3 passed, 0 failed, 0 skipped");
    let run = conformance("- good -");
    assert!(run.code == 2 && run.err.contains("only once"), "{}", run.err);
}

#[test]
#[cfg(unix)]
fn a_snapshot_is_replaced_and_never_written_in_place() {
    let folder = TempDir::new().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("k.lane"), copy("u32", "a = [1];")).unwrap();
    fs::write(path("k.ptx.snap"), "old").unwrap();
    fs::hard_link(path("k.ptx.snap"), path("same")).unwrap();
    let arguments = "k.lane --backends reference --snapshots . --update-snapshots".split(' ');
    Command::new(crate::EXECUTABLE).args(arguments).current_dir(&folder).output().unwrap();
    assert!(fs::read_to_string(path("k.ptx.snap")).unwrap().contains(".entry copy"));
    assert_eq!(fs::read_to_string(path("same")).unwrap(), "old");
}

#[test]
fn a_validator_runs_once_a_file() {
    ends("good --backends naga", 0, "2 passed, 0 failed, 0 skipped");
    ends("good --backends naga --backends reference", 0, "5 passed, 0 failed, 0 skipped");
}

#[test]
fn a_filter_takes_names_of_tests_and_of_files() {
    ends("good bad.lane --backends reference --filter second", 0, "1 passed, 0 failed, 0 skipped");
    ends("good bad.lane --backends reference --filter one.lane", 0, "2 passed, 0 failed, 0 skipped");
    let run = ends("good --backends reference,naga --filter absent", 1, "0 passed, 1 failed, 0 skipped");
    assert!(run.out.contains("nothing ran"));
}

#[test]
fn what_is_missing_is_skipped_unless_required() {
    let run = ends("good --backends reference,ptxas", 0, "3 passed, 0 failed, 1 skipped");
    assert!(run.err.starts_with("skipped: ptxas: ") && run.err.contains("/nonexistent"), "{}", run.err);
    let run = ends("good --backends reference --require ptxas", 1, "3 passed, 1 failed, 0 skipped");
    assert!(run.out.contains("required, but missing"));
    ends("good --backends ptxas", 1, "0 passed, 1 failed, 1 skipped");
}

#[test]
#[cfg(target_os = "linux")]
fn validators_do_not_stand_in_for_a_missing_backend() {
    let run = ends("good --backends wgpu,naga", 1, "2 passed, 1 failed, 1 skipped");
    assert!(run.err.contains("skipped: wgpu: ") && run.out.contains("nothing ran"), "{}", run.err);
}

#[test]
fn what_cannot_be_read_fails_with_its_cause() {
    let rows = [
        ("absent.lane", "cannot read absent.lane"),
        ("none", "holds no .lane files"),
        ("latin.lane", "latin.lane:2:12: this character is not UTF-8"),
        ("wide.lane", "UTF-16"),
    ];
    for (path, cause) in rows {
        let run = ends(&format!("good {path} --backends reference"), 1, "3 passed, 1 failed, 0 skipped");
        assert!(run.out.contains(cause), "{}", run.out);
    }
}

#[test]
fn the_built_in_cases_hold_the_benchmark_kernels() {
    let run = conformance("--backends reference --filter kernels/ --format json");
    let report: serde_json::Value = serde_json::from_str(&run.out).unwrap();
    let mut files: Vec<_> = report["results"].as_array().unwrap().iter().map(|row| &row["file"]).collect();
    files.dedup();
    assert_eq!((run.code, files.len(), files[0].as_str()), (0, 23, Some("kernels/add_one.lane")));
}

#[test]
fn by_default_the_emulation_runs_only_what_has_64_bit_integers() {
    if Column::available(&["wgpu"]).is_empty() {
        return;
    }
    let columns = Column::select(&[]);
    let is_emulated = |text: &str| {
        let report = run_text(text, &columns, &DispatchConfig::default()).to_json();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        report["results"].as_array().unwrap().iter().any(|row| row["backend"] == "wgpu-no-int64")
    };
    assert!(!is_emulated(&copy("u32", "a = [1];")));
    assert!(is_emulated(&copy("i64", "a = [1];")));
    assert!(is_emulated(
        "kernel k(out: output u32[1]) workgroup(4) { out[0] = popcount(subgroup_ballot(true)); } test \"it\" {}"
    ));
}

#[test]
#[cfg(unix)]
fn ptxas_gets_each_architecture_and_the_text_for_large_grids_and_may_refuse() {
    use std::os::unix::fs::PermissionsExt;

    // It notes each module's target, and refuses the fourth.
    let script = r#"#!/bin/sh
        [ "$1" = --version ] && echo "a mock, V1.0" && exit
        grep '^.target' input.ptx >>"$0.log"
        [ $(wc -l <"$0.log") -lt 4 ] || { echo "ptxas fatal   : not this one" >&2; exit 255; }
        : >output.cubin"#;
    let folder = TempDir::new().unwrap();
    let (ptxas, log) = (folder.path().join("ptxas"), folder.path().join("ptxas.log"));
    fs::write(&ptxas, script).unwrap();
    fs::set_permissions(&ptxas, fs::Permissions::from_mode(0o755)).unwrap();
    for (test, is_large) in
        [("{ n = 131070; }", false), ("{ n = 131071; }", true), ("grid(1, 65536) { n = 1; }", true)]
    {
        let text = format!("kernel k(n: u32) workgroup(2) threads(n) {{}} test \"it\" {test}");
        fs::write(folder.path().join("k.lane"), text).unwrap();
        fs::write(&log, "").unwrap();
        let mut command = Command::new(crate::EXECUTABLE);
        command.args(["k.lane", "--backends", "ptxas"]).current_dir(&folder).env("TWINLANE_PTXAS", &ptxas);
        let output = command.output().unwrap();
        let report = String::from_utf8(output.stdout).unwrap();
        assert!(
            fs::read_to_string(&log).unwrap().starts_with(".target sm_75\n.target sm_90\n.target sm_120\n")
        );
        assert_eq!(output.status.code(), Some(is_large.into()), "{report}");
        assert_eq!(
            report.contains("sm_75, for any grid") && report.contains("not this one"),
            is_large,
            "{report}"
        );
    }
}

#[test]
fn the_interpreters_take_a_schedule_and_a_budget() {
    let arguments = "loop.lane --backends reference,ptx-sim --schedule 3 --jobs 1";
    ends(&format!("{arguments} --step-budget 100"), 0, "2 passed, 0 failed, 0 skipped");
    let run = ends(&format!("{arguments} --step-budget 50"), 1, "0 passed, 1 failed, 0 skipped");
    assert!(run.out.contains("step budget of 50") && run.out.contains("loop.lane:2"), "{}", run.out);
}

#[test]
#[cfg(target_os = "linux")]
fn a_pinned_race_does_not_stand_in_for_a_missing_backend() {
    ends("racy.lane --backends ptx-sim", 0, "1 passed, 0 failed, 0 skipped");
    ends("racy.lane --backends wgpu", 1, "0 passed, 1 failed, 1 skipped");
}

#[test]
fn every_form_lists_the_accesses_out_of_bounds() {
    for format in ["text", "table", "json", "junit"] {
        let run = conformance(&format!("good --backends ptx-sim --out-of-bounds --format {format}"));
        assert!(run.code == 0 && run.out.contains("loads a[1]"), "{}", run.out);
    }
}

#[test]
fn snapshots_are_a_column() {
    ends("good --backends reference --snapshots kept", 1, "3 passed, 2 failed, 0 skipped");
    ends("good --backends reference --snapshots kept --update-snapshots", 0, "5 passed, 0 failed, 0 skipped");
}

#[test]
fn a_driver_runs_in_workers() {
    if Column::available(&["wgpu"]).is_empty() {
        return;
    }
    let mut command = Command::new(crate::EXECUTABLE);
    let output = command.args(["--backends", "wgpu", "--filter", "add_one", "--jobs", "2"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
#[cfg(unix)]
fn the_cpu_runs_in_workers_whose_command_can_be_given() {
    let run = |worker: &str| {
        let mut command = Command::new(crate::EXECUTABLE);
        command.args(["--backends", "cpu", "--filter", "add_one"]).env("TWINLANE_WORKER", worker);
        let output = command.output().unwrap();
        (output.status.code(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(run("").0, Some(0));
    let (code, report) = run(&format!("env RAYON_NUM_THREADS=7 {}", crate::EXECUTABLE));
    assert!(code == Some(0) && report.contains("7 threads"), "{report}");
    let (code, report) = run("/nonexistent");
    assert!(code == Some(1) && report.contains("cannot start /nonexistent"), "{report}");
}

#[test]
fn junit_is_all_that_standard_output_holds() {
    let run = conformance("bad.lane --backends reference,ptxas --format junit");
    assert_eq!(run.code, 1);
    assert_eq!(roxmltree::Document::parse(&run.out).unwrap().root_element().attribute("failures"), Some("1"));
}

#[test]
fn wrong_usage_exits_with_2() {
    let names = ["--backends opencl", "--require opencl", "--format yaml"];
    let numbers = ["-O 3", "--jobs 0", "--timeout 0", "--timeout inf", "--timeout nan", "--schedule x"];
    for arguments in [&names[..], &numbers, &["--unchecked", "--update-snapshots"]].concat() {
        let run = conformance(arguments);
        assert_eq!((run.code, run.out.as_str()), (2, ""), "{arguments}");
    }
}
