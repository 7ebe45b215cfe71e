//! The calls for a user's own tests.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use twinlane::ir::{Floats, Program};
use twinlane::{CompileError, DispatchConfig, ReferenceBackend};
use twinlane_conformance::{Check, check_backend};

use crate::screening::{BY_TWOS, RACY, TICKETS};
use crate::support::{Answer, Mock};

const SCALE: &str = "kernel scale(x: read f32[], out: output f32[len(x)], by: f32) workgroup(2) {
    out[gid.x] = x[gid.x] * by;
}";
const X: [f32; 4] = [1.0, 2.0, 3.0, 4.0];

fn program(text: &str) -> Program {
    text.parse().unwrap()
}

fn scaling(program: &Program) -> Check<'_> {
    Check::new(program, &[&X]).with_config(DispatchConfig::default().with_param("by", 2.0f32))
}

#[track_caller]
fn fails_once(check: Check<'_>, words: &str) {
    let failures = check.run().failures();
    assert!(failures.len() == 1 && failures[0].contains(words), "{failures:#?}");
}

#[test]
fn a_right_program_passes_on_every_backend_or_says_why_not() {
    let own = ReferenceBackend::default();
    let report = scaling(&program(SCALE)).with_backend(Mock(|outcome| outcome)).with_backend(own).run();
    report.assert_passed();
    for name in ["reference", "cpu", "wgpu", "cuda", "ptx-sim", "mock", "reference'"] {
        let has_passed = |line: &str| line.split_whitespace().take(2).eq([name, "1"]);
        let is_skipped = report.skips().iter().any(|skip| skip.starts_with(&format!("[{name}]")));
        assert!(report.to_text().lines().any(has_passed) != is_skipped, "{}", report.to_text());
    }
}

#[test]
fn a_wrong_backend_fails_unless_a_rule_allows_it() {
    let program = program(SCALE).with_floats(Floats::Native);
    let two_ulps_off = || {
        scaling(&program).with_backend(Mock(|outcome: Answer| {
            let mut results = outcome?;
            results[0][4] += 2;
            Ok(results)
        }))
    };
    let panic = catch_unwind(AssertUnwindSafe(|| two_ulps_off().assert_passed())).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(message.contains("FAIL scale [mock]") && message.contains("-[1] 4.0"), "{message}");
    fails_once(two_ulps_off().within_ulp("out", 1), "`out` is not as on the reference");
    fails_once(two_ulps_off().within_abs("out", 1e-7), "at 1");
    two_ulps_off().within_ulp("out", 1).within_ulp("out", 2).assert_passed();
    two_ulps_off().within_abs("out", 1e-5).assert_passed();
    two_ulps_off().ignore("out").assert_passed();
    // With one workgroup the last two elements stay zero, on every backend alike.
    let config = DispatchConfig::default().with_param("by", 2.0f32).with_grid([1, 1, 1]);
    let ignores_the_grid = Mock(|_| Ok(vec![X.iter().flat_map(|x| (2.0 * x).to_le_bytes()).collect()]));
    fails_once(scaling(&program).with_config(config).with_backend(ignores_the_grid), "at 2, 3");
}

#[test]
fn a_faulty_program_fails_once() {
    fails_once(Check::new(&program(RACY), &[]), "race");
    fails_once(Check::new(&program(TICKETS), &[]), "depends on the order");
    Check::new(&program(TICKETS), &[]).unordered("out").assert_passed();
    let odd = DispatchConfig::default().with_param("n", 1u32);
    fails_once(Check::new(&program(BY_TWOS), &[]).with_config(odd).with_step_budget(99), "step budget of 99");
}

#[test]
fn wrong_inputs_and_rules_fail_with_their_cause() {
    let scale = program(SCALE);
    fails_once(Check::new(&scale, &[&X]), "`by`");
    fails_once(Check::new(&scale, &[]), "takes 1 input");
    fails_once(Check::new(&scale, &[&[1.0f64]]), "has 8 bytes");
    fails_once(scaling(&scale).ignore("x"), "`x` is no `output`");
    fails_once(scaling(&scale).within_abs("out", f64::NAN), "zero or more");
    fails_once(Check::new(&program(TICKETS), &[]).within_ulp("out", 1), "for floats");
}

#[test]
fn a_backend_that_hangs_is_left_behind() {
    let stuck = Mock(|_| {
        loop {
            std::thread::park();
        }
    });
    let report = scaling(&program(SCALE)).with_backend(stuck).with_timeout(Duration::from_millis(200)).run();
    assert!(report.failures().iter().any(|failure| failure.contains("[mock]\n    hung")), "{report:?}");
    assert!(report.passed() >= 2);
}

#[test]
fn the_built_in_cases_pass_a_right_backend_and_fail_wrong_ones() {
    let right = check_backend(ReferenceBackend::default());
    right.assert_passed();
    assert!(right.passed() > 250 && right.skips().is_empty());

    let flips_a_bit = check_backend(Mock(|outcome: Answer| {
        let mut results = outcome?;
        results.iter_mut().filter_map(|result| result.last_mut()).for_each(|byte| *byte ^= 0x40);
        Ok(results)
    }));
    assert!(flips_a_bit.failures().len() > 200);
    let refuses = check_backend(Mock(|_| Err(CompileError::unsupported("kernels", "the mock").into())));
    assert!(refuses.failures().len() > 200);
}

#[test]
fn a_backend_that_gives_no_lines_is_skipped_for_a_kernel_that_prints() {
    let text = r#"kernel k() workgroup(1) { print("hi"); } test "it" {}"#;
    let report = crate::support::on(crate::support::mock(|answer| answer), text);
    assert!(report.passed() == 0 && report.skips()[0].contains("does not give printed lines"));
}
