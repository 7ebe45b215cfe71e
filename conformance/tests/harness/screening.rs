//! What the reference finds in a case before any backend runs it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use twinlane::{DispatchConfig, ReferenceBackend};
use twinlane_conformance::internal::{
    Column, FailureKind, Outcome, Row, Settings, judge_text, judge_text_with,
};

use crate::support::{copy, fails, kinds, liar, mock, passes, reference};

pub const RACY: &str = "kernel k(out: output u32[1]) workgroup(8) { out[0] = gid.x; }";
/// Race-free, but who gets which ticket is open.
pub const TICKETS: &str = "kernel k(next: output u32[1], out: output u32[64]) workgroup(8) {
    out[gid.x] = atomic_add(next[0], 1);
}";
/// Ends only if `n` is even.
pub const BY_TWOS: &str = "kernel k(out: output u32[1], n: u32) workgroup(1) {
    while out[0] != n { out[0] += 2; }
}";

/// The rows of a text on two backends, and how many dispatches reached those.
fn watched(text: &str, settings: &Settings) -> (Vec<Row>, usize) {
    let dispatches = Arc::new(AtomicUsize::new(0));
    let counting = || {
        let dispatches = dispatches.clone();
        mock(move |outcome| {
            dispatches.fetch_add(1, Ordering::Relaxed);
            outcome
        })
    };
    let rows = judge_text_with("k.lane", text, &[&counting(), &counting()], settings);
    (rows, dispatches.load(Ordering::Relaxed))
}

#[test]
fn a_race_fails_once_and_reaches_no_backend() {
    let (rows, dispatches) = watched(&format!("{RACY} test \"it\" {{ ignore out; }}"), &Settings::default());
    assert_eq!((kinds(&rows), dispatches, &rows[0].column), (vec![Some(FailureKind::Race)], 0, &None));
    assert!(rows[0].failure().unwrap().1.contains("race on out[0]"), "{rows:?}");
}

#[test]
fn a_test_can_pin_a_race_but_not_by_accident() {
    let pinned = format!("{RACY} test \"it\" {{ expect error \"race\"; }}");
    let (rows, dispatches) = watched(&pinned, &Settings::default());
    assert_eq!((kinds(&rows), dispatches), (vec![None], 0));
    passes(reference(), &pinned);
    fails(reference(), &pinned.replace("\"race\"", "\"out\""), &["race on out[0]"]);
    fails(reference(), &pinned.replace("\"race\"", "\"race on out[1]\""), &["but got"]);
    fails(reference(), &pinned.replace("gid.x", "1"), &["but the kernel ran"]);
}

#[test]
fn a_race_that_only_small_subgroups_have_fails_on_those() {
    let text = "kernel k(out: output u32[1]) workgroup(32) { out[0] = subgroup_min(lid.x); }
        test \"it\" { allow subgroup_size; }";
    let narrow = Column::of(ReferenceBackend::default().with_subgroup_size(8).unwrap());
    let rows = judge_text("k.lane", text, &[&reference(), &narrow], &DispatchConfig::default());
    assert_eq!(kinds(&rows), [None, Some(FailureKind::Race)]);
}

/// The one finding on a text, which no backend then runs.
#[track_caller]
fn finding(text: &str, settings: &Settings) -> (FailureKind, String) {
    let (rows, dispatches) = watched(text, settings);
    assert_eq!((rows.len(), dispatches), (1, 0), "{text}\n{rows:?}");
    rows[0].failure().map(|(kind, message)| (kind, message.to_owned())).unwrap()
}

#[test]
fn a_result_that_depends_on_the_subgroup_size_fails_unless_that_is_allowed() {
    let text = |lines: &str| {
        format!(
            "kernel first_warp(x: read u32[], sum: output u32[1]) workgroup(32) {{
                let all = subgroup_add(x[gid.x]);
                if lid.x == 0 {{ sum[0] = all; }}
            }}
            test \"one sum\" {{ x = [1; 32]; {lines} }}"
        )
    };
    for lines in ["", "expect sum = [32];", "expect sum = [8];"] {
        let (kind, message) = finding(&text(lines), &Settings::default());
        assert_eq!(kind, FailureKind::SubgroupSize);
        assert!(message.contains("depends on the subgroup size") && message.contains("allow subgroup_size;"));
    }
    let narrow = || Column::of(ReferenceBackend::default().with_subgroup_size(8).unwrap());
    passes(narrow(), &text("allow subgroup_size;"));
    passes(narrow(), &text("ignore sum;"));
    fails(narrow(), &text("allow subgroup_size; expect sum = [32];"), &["not as expected"]);
}

#[test]
fn accesses_out_of_bounds_are_listed_at_the_backends_subgroup_size() {
    let text = "kernel k(out: output u32[1]) workgroup(32) {
        shared sums: u32[1];
        if subgroup_lane == 0 { sums[lid.x / subgroup_size] = 1; }
    } test \"it\" {}";
    let settings = Settings { lists_out_of_bounds: true, ..Settings::default() };
    let is_listed = |size| {
        let column = Column::of(ReferenceBackend::default().with_subgroup_size(size).unwrap());
        let rows = judge_text_with("k.lane", text, &[&column], &settings);
        rows.iter().any(|row| matches!(&row.outcome, Outcome::Noted(list) if list.contains("stores sums[1]")))
    };
    assert_eq!([is_listed(32), is_listed(8)], [false, true]);
}

#[test]
fn a_result_that_depends_on_how_workgroups_interleave_fails() {
    let lost_update = "atomic_add(a[1], 1); if lid.x == 0 { a[0] += 1; } sum[0] = 0;";
    let one_lost_update =
        "if gid.x == 0 || gid.x == 7 * workgroup_size.x { a[0] += 1; } atomic_add(a[1], 1);";
    let last_one_sums = |first: &str, second: &str| {
        format!("if lid.x == 0 {{ {first} {second} if done == 7 {{ for i in 1..9 {{ sum[0] += a[i]; }} }} }}")
    };
    let (flag, data) = ("let done = atomic_add(a[0], 1);", "a[1 + wid.x] = 1;");
    let case = |size: u32, body: &str| {
        let header =
            format!("kernel k(a: output u32[9], sum: output u32[1]) workgroup({size}) threads({size} * 8)");
        format!("{header} {{ {body} }} test \"it\" {{}}")
    };
    for size in [1, 4, 64] {
        for body in [lost_update, one_lost_update, &last_one_sums(flag, data)] {
            let (kind, message) = finding(&case(size, body), &Settings::default());
            assert!(kind == FailureKind::Order && message.contains("workgroups"), "{body}: {message}");
        }
        passes(reference(), &case(size, &last_one_sums(data, flag)));
    }
}

#[test]
fn an_update_that_only_small_subgroups_lose_fails() {
    let text = "kernel k(sums: output u32[2]) workgroup(32) {
        let lanes = subgroup_add(1);
        if subgroup_lane == 0 { atomic_add(sums[1], lanes); sums[0] += lanes; }
    } test \"it\" {}";
    let (kind, message) = finding(text, &Settings::default());
    assert!(kind == FailureKind::Order && message.contains("subgroups of 4"), "{message}");
}

#[test]
fn an_unchecked_run_holds_the_kernel_to_its_promise() {
    let text = "kernel next(x: read u32[], y: output u32[len(x)]) workgroup(4) {
        y[gid.x] = x[gid.x + 1] * 0 + x[gid.x];
    }
    test \"reads one past the end\" { x = [1, 2, 3, 4]; }";
    passes(reference(), text);
    #[allow(unsafe_code)]
    // SAFETY: only the reference runs it, which checks every access whatever the options.
    let config = unsafe { DispatchConfig::default().with_unchecked() };
    let settings = Settings { config, ..Settings::default() };
    let (kind, message) = finding(text, &settings);
    assert!(
        kind == FailureKind::Unchecked && message.contains("loads x[4]") && message.contains("k.lane:2:")
    );
    assert_eq!(kinds(&watched(&text.replace("+ 1", "/ 2"), &settings).0), [None, None]);
}

#[test]
fn a_case_that_runs_out_of_steps_reaches_no_backend() {
    let settings = Settings { step_budget: 1000, ..Settings::default() };
    let (rows, dispatches) = watched(&format!("{BY_TWOS} test \"it\" {{ n = 4000; }}"), &settings);
    assert_eq!((kinds(&rows), dispatches), (vec![Some(FailureKind::Budget)], 0));
    assert!(rows[0].failure().unwrap().1.contains("while out[0] != n"), "{rows:?}");
    let (rows, dispatches) = watched(&format!("{BY_TWOS} test \"it\" {{ n = 1000; }}"), &settings);
    assert_eq!((kinds(&rows), dispatches), (vec![None, None], 2));
}

#[test]
fn a_result_that_depends_on_order_shows_by_itself() {
    for schedule in [None, Some(77)] {
        let settings = Settings { schedule, ..Settings::default() };
        let (rows, _) = watched(&format!("{TICKETS} test \"it\" {{}}"), &settings);
        assert_eq!(kinds(&rows), [Some(FailureKind::Order)]);
        assert_eq!(rows[0].failure().unwrap().1.contains("schedule 77"), schedule.is_some());
        let text = format!("{TICKETS} test \"it\" {{ expect out = range(64) unordered; }}");
        assert_eq!(kinds(&watched(&text, &settings).0), [None, None]);
    }
}

#[test]
fn accesses_out_of_bounds_are_listed_on_request_and_fail_nothing() {
    let settings = Settings { lists_out_of_bounds: true, ..Settings::default() };
    let notes = |lines: &str, settings: &Settings| {
        let rows = watched(&copy("u32", lines), settings).0;
        assert!(rows.iter().all(|row| row.failure().is_none()));
        let note = |row: Row| if let Outcome::Noted(list) = row.outcome { Some(list) } else { None };
        rows.into_iter().filter_map(note).collect::<String>()
    };
    let listed = notes("a = range(3);", &settings);
    assert!(listed.contains("loads a[3]") && listed.contains("stores out[3]"), "{listed}");
    assert_eq!(notes("a = range(4);", &settings), "");
    assert_eq!(notes("a = range(3);", &Settings::default()), "");
}

#[test]
fn kinds_of_failure_are_told_apart() {
    let refuser = mock(|_| Err(twinlane::Error::driver_compile("mock", "no")));
    let columns = [&reference(), &liar(0, &[9]), &refuser, &mock(|_| panic!("no"))];
    let judge = |text: &str| kinds(&judge_text("k.lane", text, &columns, &DispatchConfig::default()));
    let failures = [FailureKind::Mismatch, FailureKind::Refused, FailureKind::Crashed].map(Some);
    assert_eq!(judge(&copy("u32", "a = [1];")), [&[None], &failures[..]].concat());
    assert_eq!(judge(&copy("u32", "b = [1];")), [Some(FailureKind::Malformed)]);
}

#[test]
fn an_expected_error_is_not_found_in_the_report_of_a_race_or_a_loop() {
    let racy = r#"kernel k(trace: output u32[1]) workgroup(2) { trace[0] = lid.x; } test "t" { expect error "trace"; }"#;
    let endless = |text: &str| {
        format!(
            r#"kernel k(out: output u32[1]) workgroup(1) {{ while out[0] == 0 {{ }} }} test "t" {{ expect error "{text}"; }}"#
        )
    };
    let settings = Settings { step_budget: 1000, ..Settings::default() };
    let kinds_of = |text: &str| kinds(&watched(text, &settings).0);
    assert_eq!(kinds_of(racy), [Some(FailureKind::Race)]);
    assert_eq!(kinds_of(&endless("out")), [Some(FailureKind::Budget)]);
    assert_eq!(kinds_of(&endless("step budget")), [None]);
}

#[test]
fn a_case_that_the_reference_has_no_room_for_fails() {
    let text =
        r#"kernel k(out: output u32[1]) workgroup(2048) { out[0] = 1; } test "t" { expect out = [2]; }"#;
    assert_eq!(kinds(&watched(text, &Settings::default()).0), [Some(FailureKind::Refused)]);
}
