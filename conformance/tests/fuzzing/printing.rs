//! A fault that shows only in printed lines.

use twinlane::ReferenceBackend;
use twinlane_conformance::internal::FailureKind;

use crate::reduce_mocks::{failures, reduced, rotating, sound, statements};

const SHIFTS: &str = r#"kernel k(x: read u32[], out: output u32[len(x)]) workgroup(2) {
    out[gid.x] = x[gid.x] + 1;
    print("start");
    print("{} and {} give {}", gid.x, x[gid.x], x[gid.x] >> 1);
}
test "it" { x = [4, 7]; }"#;

#[test]
fn it_is_found_and_reduced_to_one_value() {
    let column = rotating("rotating", ReferenceBackend::default());
    let text = reduced(SHIFTS, &[&column], FailureKind::Mismatch).text;
    assert!(text.contains(r#"line 1 should be"#) && text.contains(r#"print("{}", "#), "{text}");
    assert_eq!(statements(&text), 1, "{text}");
}

#[test]
fn it_is_found_before_a_failed_assertion_and_not_where_results_may_vary() {
    let column = rotating("rotating", ReferenceBackend::default());
    let failing = SHIFTS
        .replace(r#"print("start")"#, r#"assert(false, "no")"#)
        .replace("7];", r#"7]; expect error "no";"#);
    assert_eq!(failures(&failing, &column), [FailureKind::Mismatch]);
    assert_eq!(failures(&SHIFTS.replace("7];", "7]; ignore out;"), &column), []);
}

#[test]
fn lines_that_depend_on_order_are_a_fault_of_the_test() {
    let text =
        r#"kernel k(n: output u32[1]) workgroup(8) { print("{}", atomic_add(n[0], 1)); } test "it" {}"#;
    assert_eq!(failures(text, &sound("sound", ReferenceBackend::default())), [FailureKind::Order]);
}
