//! What `expect error` matches.

use twinlane::Error;

use crate::support::{copy, fails, mock, passes, reference};

fn case(body: &str, lines: &str) -> String {
    format!(
        "kernel k(a: read u32[2], n: u32, out: output u32[n]) workgroup(1) {{\n{body}\n}} test \"it\" {{ {lines} }}"
    )
}

#[test]
fn it_matches_the_refusal_of_a_kernel_or_of_a_dispatch() {
    let rows = [
        ("let = 1;", "", "expected a name"),
        ("out[0] = mystery;", "", "mystery"),
        ("broadcast(out, 1);", "", "root 0"),
        ("", "a = [1]; n = 1;", "`a` must be 2 elements"),
        ("", "n = 1;", "`a`"),
        ("", "a = [1, 2];", "`n`"),
        ("assert(n > 1, \"too few\");", "a = [1, 2]; n = 1;", "too few"),
    ];
    for (body, lines, text) in rows {
        passes(reference(), &case(body, &format!("{lines} expect error \"{text}\";")));
        let other = format!("{lines} expect error \"{text}\"; expect error \"something else\";");
        fails(reference(), &case(body, &other), &["\"something else\", but got", text]);
    }
}

#[test]
fn it_never_matches_the_quoted_source() {
    for body in ["out[0] = mystery; // needle", "let = 1; // needle"] {
        fails(reference(), &case(body, "expect error \"needle\";"), &["but got", "// needle"]);
    }
}

#[test]
fn it_fails_when_nothing_is_refused() {
    fails(reference(), &copy("u32", "a = [1]; expect error \"a\";"), &["but the kernel ran"]);
    let lax = mock(|_| Ok(vec![]));
    fails(lax, &case("out[0] = mystery;", "expect error \"mystery\";"), &["but the kernel ran"]);
}

#[test]
fn a_crash_is_no_refusal() {
    let text = copy("u32", "a = [1]; expect error \"lost\";");
    fails(mock(|_| Err(Error::device("mock", "lost"))), &text, &["the mock backend failed"]);
    fails(mock(|_| panic!("lost")), &text, &["panicked: lost"]);
}

#[test]
fn a_refusal_that_no_test_expects_fails() {
    fails(reference(), &case("out[0] = mystery;", "a = [1, 2]; n = 1;"), &["<text>:2:10", "mystery"]);
    fails(reference(), "kernel k() workgroup(1) { mystery = 1; }", &["<text>:1:27"]);
    let asserts = case("assert(false, \"stop\");", "a = [1, 2]; n = 1;");
    fails(reference(), &asserts, &["stop"]);
    fails(mock(|_| Ok(vec![vec![0; 4]])), &asserts, &["on the reference", "stop"]);
}
