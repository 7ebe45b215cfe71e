//! Whole errors, as a user reads them.

use twinlane_ir::{Expr, Node};

use crate::support::{built, check};

#[test]
fn text_gets_its_line_and_a_caret() {
    let text = "kernel k(out: output u32[4], n: i32) workgroup(4) {\n    out[0] = 1 + gid.x * n;\n}\n";
    let expected = "\
the operands of `*` must have one type, and these are `u32` and `i32`
 --> k.lane:2:18
  |
2 |     out[0] = 1 + gid.x * n;
  |                  ^^^^^^^^^
  |
help: nothing converts by itself: write `u32(...)` where that is meant";
    assert_eq!(check(text).unwrap_err().to_string(), expected);
}

#[test]
fn a_divergent_barrier_shows_the_exit_and_the_condition() {
    let text = "kernel k() workgroup(4) {\n    if lid.x > 1 {\n        return;\n    }\n    barrier();\n}\n";
    let expected = "\
`barrier()` must be reached by all of the workgroup together, in uniform control flow
 --> k.lane:5:5
  |
5 |     barrier();
  |     ^^^^^^^^^
  |
note: only some invocations may take this `return`
 --> k.lane:3:9
  |
3 |         return;
  |         ^^^^^^
note: this condition is not uniform: it depends on `lid.x`
 --> k.lane:2:8
  |
2 |     if lid.x > 1 {
  |        ^^^^^^^^^
help: move it out of that condition, or pass the value through a shared array and `uniform_load`";
    assert_eq!(check(text).unwrap_err().to_string(), expected);
}

#[test]
fn a_built_program_gets_its_call_site_statement_and_region_path() {
    let (store, line) = (Node::store("out", Expr::gid_x(), Expr::f32(1.5)), line!());
    let inner = vec![Node::region("done", vec![]), Node::region("a \"b\"", vec![store])];
    let program = built(vec![Node::region("scan", vec![Node::if_then(Expr::bool(true), inner)])]);
    let error = program.verify().unwrap_err();
    let expected = format!(
        r#"the assigned value must be `u32`, and this is `f32`
--> {}:{line}:60
 = at: out[gid.x] = 1.5f32
 = in region: "scan" > "a \"b\""
help: nothing converts by itself: write `u32(...)` where that is meant"#,
        file!()
    );
    assert_eq!(error.to_string(), expected);
    assert_eq!(error.region_path(), ["scan".into(), "a \"b\"".into()]);
    assert_eq!(error.line_and_column(), None);
}

#[test]
fn a_long_region_path_shows_its_inner_end() {
    let node = (0..20).fold(Node::break_loop(), |inner, level| Node::region(level.to_string(), vec![inner]));
    let error = built(vec![node]).verify().unwrap_err();
    let path = r#"in region: ... > "7" > "6" > "5" > "4" > "3" > "2" > "1" > "0""#;
    assert!(error.to_string().ends_with(path), "{error}");
    assert_eq!(error.region_path().len(), 20);
}

#[test]
fn columns_count_characters_after_a_byte_order_mark() {
    let error = check("\u{feff}kernel Δ() workgroup(1) { é = 1; }").unwrap_err();
    assert_eq!(error.line_and_column(), Some((1, 27)));
    assert!(error.to_string().contains("k.lane:1:27"), "{error}");
}
