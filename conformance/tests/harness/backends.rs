//! Backends that misbehave or lack something, and the real ones.

use std::time::Duration;

use twinlane::{CompileError, DispatchConfig, Error, ReferenceBackend};
use twinlane_conformance::acquire_backend;
use twinlane_conformance::internal::{Column, FailureKind, Row, judge_text, run_text};

use crate::support::{Mock, copy, fails, kinds, mock, on, passes, reference};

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
fn a_backend_may_turn_down_only_what_some_device_lacks() {
    let lacking = || mock(|_| Err(CompileError::unsupported("f64", "the mock").into()));
    fails(lacking(), &copy("u32", "a = [1];"), &["no optional feature", "`f64`"]);

    let cramped = || mock(|_| Err(CompileError::check_limit("room", 1u32, 0u32).unwrap_err().into()));
    let kernel = |size: u32, cells: u32| {
        format!(
            "kernel k(out: output u32[1]) workgroup({size}) {{ shared s: u32[{cells}]; }} test \"it\" {{}}"
        )
    };
    fails(cramped(), &kernel(256, 4096), &["every backend must serve", "room"]);
    for text in [kernel(257, 4096), kernel(256, 4097)] {
        assert_eq!(on(cramped(), &text).skips().len(), 1, "{text}");
    }
}

#[test]
fn a_backend_that_keeps_hanging_is_given_up() {
    let stuck = Mock(|_| {
        loop {
            std::thread::park();
        }
    });
    let columns = [Column::watched(Box::new(stuck), Duration::from_millis(10)), reference()];
    let text = copy("u32", &["a = [1];"; 5].join("} test \"again\" {"));
    let rows = judge_text("k.lane", &text, &[&columns[0], &columns[1]], &DispatchConfig::default());
    assert_eq!(kinds(&rows), [Some(FailureKind::Hung), None].repeat(5));
    let was_tried = |row: &&Row| row.failure().is_some_and(|(_, detail)| detail.starts_with("hung"));
    assert_eq!(rows.iter().filter(was_tried).count(), 3);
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
        passes(
            column(),
            &format!("{kernel} test \"it\" {{ allow subgroup_size; expect out[0..1] = [{size}]; }}"),
        );
    }
}

#[test]
fn backends_are_acquired_by_name() {
    let simulator = acquire_backend("ptx-sim").unwrap();
    assert_eq!(simulator.name(), "ptx-sim");
    assert!(simulator.capabilities().device.contains("simulator"));
    assert_eq!(simulator.capabilities().max_shared_bytes, 227 << 10);
    assert!(matches!(acquire_backend("opencl"), Err(Error::Unavailable { .. })));
}

#[test]
fn every_backend_and_validator_takes_a_kernel() {
    let columns =
        Column::available(&["reference", "cpu", "wgpu", "wgpu-no-int64", "ptx-sim", "naga", "tint", "ptxas"]);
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
