//! The `print` statement: its text, its rules and its builders.

use twinlane_ir::{ErrorKind, Expr, Node, NodeKind, Program};

use crate::support::{assert_accepted, assert_refused, built, kernel};

#[test]
fn it_prints_and_parses_back() {
    let program = built(vec![
        Node::let_bind("print", Expr::gid_x()),
        Node::print("{{\"{}\"}}\n{}", vec![Expr::var("print"), Expr::bool(true)]),
        Node::print("{", Vec::new()),
    ]);
    program.verify().unwrap();
    let text = program.to_string();
    assert!(text.contains("print(\"{{\\\"{}\\\"}}\\n{}\", print, true);\n    print(\"{\");"), "{text}");
    assert_eq!(text.parse::<Program>().unwrap(), program);
    assert!(matches!(program.body()[2].kind(), NodeKind::Print { text: "{", values: [], .. }));
}

#[test]
fn its_word_is_still_a_name_and_its_braces_are_plain_without_values() {
    assert_accepted(&[
        r#"var print = 1; print += 1; print("{}", print,);"#,
        r#"var print: u32[2]; print[0] = 1; print("} {} {x",);"#,
        &format!("print(\"{}\"{});", "{}".repeat(64), ", n".repeat(64)),
    ]);
}

#[test]
fn values_and_places_must_agree() {
    let stray = "this text has a brace that is no part of a `{}`";
    let rows = [
        (r#"print(§"{} {}", n);"#, "this text has 2 `{}`, but 1 value follows"),
        (r#"print(§"{{}}", n, n);"#, "this text has 0 `{}`, but 2 values follow"),
        (r#"print(§"{n}", n);"#, stray),
        (r#"print(§"{} }", n);"#, stray),
        (r#"print(§"{} {Δ", n);"#, stray),
    ];
    for (text, fault) in rows {
        let message = format!("{fault}; write one `{{}}` for each value, and `{{{{` or `}}}}` for a brace");
        assert_refused(ErrorKind::Type, kernel, &[(text, &message)]);
    }
    let many = format!("§print(\"{}\"{});", "{}".repeat(65), ", n".repeat(65));
    assert_refused(ErrorKind::Limit, kernel, &[(&many, "too many values for one text: the limit is 64")]);
}

#[test]
fn the_typed_builder_takes_values_of_any_types() {
    let program = Program::build("k", [1, 1, 1], |k| {
        let x = k.read::<f32>("x");
        k.print("start", []);
        k.print("{}: {}", [k.gid_x().into(), x.load(k.gid_x()).into()]);
    });
    let expected =
        r#"kernel k(x: read f32[]) workgroup(1) { print("start"); print("{}: {}", gid.x, x[gid.x]); }"#;
    assert_eq!(program, expected.parse().unwrap());
}

#[test]
fn rewriting_reaches_its_values_and_leaves_its_text() {
    let parse = |body: &str| kernel(body).parse::<Program>().unwrap();
    let rewritten = parse(r#"print("n = {}, {}", n, n + 1);"#)
        .rewrite_exprs(|expr| if expr == Expr::var("n") { Expr::gid_x() } else { expr });
    assert_eq!(rewritten, parse(r#"print("n = {}, {}", gid.x, gid.x + 1);"#));
}
