//! Backends that misbehave or lack something, and the real ones.

use twinlane::{CompileError, DispatchConfig, Error, ReferenceBackend};
use twinlane_conformance::acquire_backend;
use twinlane_conformance::internal::{Column, run_text};

use crate::support::{copy, fails, mock, on, passes, reference};

#[test]
fn a_panic_fails_its_own_case_only() {
    let touchy = mock(|outcome| outcome.inspect(|results| assert!(results[0].len() < 8, "too long")));
    let text = copy("u32", "a = [1]; } test \"long\" { a = [1, 2]; } test \"last\" { a = [3];");
    let report = run_text(&text, &[touchy, reference()], &DispatchConfig::default());
    assert_eq!(report.failures(), ["<text> \"long\" [mock]\n    panicked: too long"]);
    assert_eq!(report.passed(), 5);
}

#[test]
fn results_of_the_wrong_number_or_size_fail_even_if_ignored() {
    for results in [vec![], vec![vec![0; 3]], vec![vec![0; 8]], vec![vec![0; 4]; 2]] {
        fails(mock(move |_| Ok(results.clone())), &copy("u32", "a = [0]; ignore out;"), &["[4] bytes"]);
    }
}

#[test]
fn a_missing_feature_is_a_skip_and_no_run() {
    let lacking = || mock(|_| Err(CompileError::unsupported("f64", "the mock").into()));
    let text = copy("f64", "a = [1.0];");
    let report = run_text(&text, &[lacking(), reference()], &DispatchConfig::default());
    assert_eq!((report.passed(), report.failures().len(), report.skips().len()), (1, 0, 1));
    assert!(report.skips()[0].contains("[mock]: the kernel needs the feature `f64`"), "{:?}", report.skips());
    fails(lacking(), &text, &["nothing ran"]);
}

#[test]
fn a_file_with_no_tests_is_reported() {
    let text = "kernel k(out: output u32[1]) workgroup(1) {}";
    assert_eq!(on(reference(), text).skips(), ["<text>: the file has no tests"]);
    fails(reference(), text, &["nothing ran"]);
}

#[test]
fn the_reference_takes_the_subgroup_size_of_the_other_backend() {
    let kernel = "kernel k(out: output u32[64]) workgroup(64) { out[gid.x] = subgroup_add(1); }";
    for size in [4, 64] {
        let column = || Column::of(ReferenceBackend::default().with_subgroup_size(size).unwrap());
        passes(column(), &format!("{kernel} test \"it\" {{ expect out[0..1] = [{size}]; }}"));
    }
}

#[test]
fn backends_are_acquired_by_name() {
    let simulator = acquire_backend("ptx-sim").unwrap();
    assert_eq!(simulator.name(), "ptx-sim");
    assert!(simulator.capabilities().device.contains("simulator"));
    assert_eq!(simulator.capabilities().max_shared_bytes, 48 << 10);
    assert!(matches!(acquire_backend("opencl"), Err(Error::Unavailable { .. })));
}

#[test]
fn every_backend_and_validator_takes_a_kernel() {
    let columns =
        Column::available(&["reference", "wgpu", "wgpu-no-int64", "ptx-sim", "naga", "tint", "ptxas"]);
    let text = copy("u64", "a = [5000000000]; expect out = [5000000000];");
    let report = run_text(&text, &columns, &DispatchConfig::default());
    report.assert_passed();
    assert_eq!(report.passed(), columns.len());
}

#[test]
fn tint_skips_f64() {
    let columns = Column::available(&["reference", "naga", "tint"]);
    let report = run_text(&copy("f64", "a = [1.0];"), &columns, &DispatchConfig::default());
    report.assert_passed();
    assert_eq!((report.passed(), report.skips().len()), (2, columns.len() - 2));
    assert!(report.skips().iter().all(|skip| skip.contains("[tint]") && skip.contains("`f64`")));
}
