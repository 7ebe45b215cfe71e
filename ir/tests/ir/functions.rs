//! The rules of calls: their errors, uniformity through them, and their cost.

use twinlane_ir::internal::verify;
use twinlane_ir::{DataType, ErrorKind, Expr, FnParam, Function, Node, Program, Reader};

use crate::support::{assert_refused, built, check, kernel};

/// What comes before `|` stands in the file, and the rest in the kernel.
fn file(text: &str) -> String {
    let (items, body) = text.split_once(" | ").expect("a bar");
    format!("{items}\n{}", kernel(body))
}

/// `LARGE` makes a function too large to write out.
fn sizes(text: &str) -> [String; 2] {
    ["", "var scratch: u32[256];"].map(|padding| file(&text.replace("LARGE", padding)))
}

#[test]
fn a_call_must_fit_its_function() {
    assert_refused(
        ErrorKind::Type,
        file,
        &[
            ("fn g(x: u32) {} | §g(1, 2);", "`g` takes 1 argument, not 2; it is defined here"),
            ("fn g<T>(x: T) {} | §g<u32, f32>(1);", "`g` takes 1 type, not 2; it is defined here"),
            (
                "fn g(x: u32) {} | g(§f[0]);",
                "the argument `x` of `g` must be `u32`, and this is `f32`; nothing converts by itself: write `u32(...)` where that is meant",
            ),
            (
                "fn g<T>(x: T, y: T) {} | g(n, §f[0]);",
                "the argument `y` of `g` must be `u32`, and this is `f32`; nothing converts by itself: write `u32(...)` where that is meant",
            ),
            (
                "fn g(x: read f32[]) {} | g(§a);",
                "the argument `x` of `g` must hold `f32`, and this holds `u32`; to take both, make the function generic",
            ),
            ("fn g(x: read u32[]) {} | g(§a[0]);", "the parameter `x` of `g` takes the name of an array"),
            (
                "fn g(x: read u32[][]) {} | g(§a);",
                "the parameter `x` of `g` has 2 dimensions, and `a` has 1; give the parameter one `[]` for each",
            ),
            ("fn g<T>() {} | §g();", "no argument tells the type `T` of `g`; write it, as in `g<f32>(...)`"),
            (
                "fn g() {} | out[0] = §g();",
                "`g` gives no value; call it as a statement, or give it a type after `->`",
            ),
            (
                "fn g(x: f32) -> f32 { return x; } | let y = f[0]; out[0] = §g(y);",
                "the assigned value must be `u32`, and this is `f32`; nothing converts by itself: write `u32(...)` where that is meant",
            ),
            ("fn g() -> u32 { §return; } | g();", "`g` must return a `u32`"),
            ("fn g() { return §1; } | g();", "`g` returns no value"),
            (" | return §1;", "a kernel returns no value"),
            ("fn g<T>(x: T) -> T { return §x << 1; } | g(1); g(f[0]);", "`<<` takes integers, not `f32`"),
        ],
    );
    assert_refused(
        ErrorKind::Access,
        file,
        &[
            (
                "fn g(x: var u32) {} | g(§n + 1);",
                "`g` changes its parameter `x`, so this must be a variable, an element or a part of one",
            ),
            (
                "fn g(x: var u32) {} | let c = 1; g(§c);",
                "cannot assign to `c`: it is a constant; only a name declared with `var` can change",
            ),
            (
                "fn g(x: var u32, y: var u32) {} | var v = 1; g(v, §v);",
                "`v` is given to two `var` parameters; copy it into another variable",
            ),
            (
                "fn g(x: read_write u32[]) {} | g(§a);",
                "cannot write to `a`: it is a `read` buffer; declare it `read_write` or `output`",
            ),
            (
                "fn g(x: read u32[]) { §x[0] = 1; } | g(out);",
                "cannot write to `x`: it is a `read` parameter; declare it `read_write`",
            ),
            (
                "const T: u32[1] = [1]; | §T[0] = 2;",
                "cannot write to `T`: it is a table; copy it into a `var` array",
            ),
        ],
    );
    assert_refused(
        ErrorKind::Placement,
        file,
        &[
            (
                "fn §g(x: u32) -> u32 { if x > 0 { return 1; } } | g(1);",
                "`g` may reach its end with no value; end it with `return` and a value",
            ),
            (
                "fn §g() -> u32 { while true { break; } } | g();",
                "`g` may reach its end with no value; end it with `return` and a value",
            ),
            ("fn g() { §break; } | while true { g(); }", "`break` must stand in a loop"),
            (
                "fn g() { §shared t: u32[4]; } | g();",
                "a function can't declare a shared array; declare it in the kernel, and pass it as a `read_write` array",
            ),
        ],
    );
    assert_refused(
        ErrorKind::Name,
        file,
        &[
            (
                "fn g() -> u32 { return §out[0]; } | g();",
                "unknown name `out`; a function sees only its parameters and its own declarations, so pass it or declare it",
            ),
            ("fn g(x: u32, §x: u32) {} | g(1, 2);", "two parameters are named `x`"),
        ],
    );
    assert_refused(
        ErrorKind::GridWide,
        file,
        &[(
            "fn g() { §grid_barrier(); } | g();",
            "`grid_barrier` is grid-wide, so it must stand in a kernel, and not in a function",
        )],
    );
}

#[test]
fn vectors_and_dimensions_are_checked() {
    assert_refused(
        ErrorKind::Type,
        kernel,
        &[
            ("let v = §f32x4(1, 2, 3);", "`f32x4` takes 4 parts, or one to repeat, not 3"),
            ("let v = f32x2(1, 2); f[0] = §v.z;", "`f32x2` has no part `.z`"),
            (
                "let v = f32x2(1, 2) + §n;",
                "an operand of `+` on `f32x2` must be `f32`, and this is `u32`; nothing converts by itself: write `f32(...)` where that is meant",
            ),
            (
                "f[0] = §f32(u32x2(1));",
                "`u32x2` does not convert to `f32`; take a part, as in `v.x`, or write `f32x2(...)`",
            ),
            ("f[0] = §dot(1.0, 2.0);", "`dot` takes vectors, not `f32`"),
            (
                "let v = §bitcast<f32x2>(n);",
                "`bitcast` goes between number types of one width, not from `u32` to `f32x2`",
            ),
            (
                "let v = §subgroup_ballot(u32x2(1) > 0);",
                "`subgroup_ballot` takes no vectors, and this is `boolx2`",
            ),
            ("var t: u32[2][2]; out[0] = §t[1];", "`t` takes 2 indices, not 1"),
            ("out[0] = §a[1][1];", "`a` takes one index, not 2"),
            (
                "var t: u64[4]; let v = load2(§t, 0);",
                "no vector has 2 parts of type `u64`, which `t` loads as",
            ),
        ],
    );
}

#[test]
fn an_error_in_a_function_shows_the_calls_and_comes_once() {
    for text in sizes(
        "fn inner<T>(x: T) -> T { LARGE return sqrt(x); }\nfn outer(x: u32) { inner(x); } | outer(1); outer(2);",
    ) {
        let error = check(&text).unwrap_err();
        assert_eq!(
            (error.faults().count(), error.call_chain().collect()),
            (1, vec!["inner", "outer"]),
            "{error}"
        );
        let shown = error.to_string();
        let places = ["k.lane:1:", "call of `inner`", "k.lane:2:20", "call of `outer`", "k.lane:4:1"]
            .map(|it| shown.find(it));
        assert!(places.is_sorted() && places[0].is_some(), "{shown}");
    }
}

#[test]
fn uniformity_is_judged_for_each_call() {
    let items = "fn waits(rounds: u32, x: u32) -> u32 { LARGE for r in 0..rounds { barrier(); } return x; }
        fn through(rounds: u32, x: u32) -> u32 { LARGE return waits(rounds, x); }
        fn leaves(x: u32) -> u32 { LARGE if x > 1 { return 1; } return 0; }
        fn own() -> u32 { LARGE return lid.x; }
        fn bump(x: var u32, y: var u32) { LARGE x += 1; y += 1; }
        fn votes(c: bool) -> bool { LARGE return subgroup_any(c); }";
    let rows = [
        ("out[0] = through(n, lid.x);", true),
        ("out[0] = through(lid.x, n);", false),
        ("out[0] = through(n, lid.x); if through(n, n) > 0 { barrier(); }", true),
        ("if through(n, lid.x) > 0 { barrier(); }", false),
        ("if lid.x > 0 { through(1, 1); }", false),
        ("let c = lid.x > 0 && through(1, 1) > 0;", false),
        ("out[0] = leaves(lid.x); barrier();", true),
        ("if leaves(n) > 0 { barrier(); }", true),
        ("if leaves(lid.x) > 0 { barrier(); }", false),
        ("if own() > 0 { barrier(); }", false),
        ("var x = n; var y = lid.x; bump(x, y); if x > 0 { barrier(); }", true),
        ("var x = n; var y = lid.x; bump(x, y); if y > 0 { barrier(); }", false),
        ("if votes(lid.x > 0) { votes(true); }", true),
        ("if votes(lid.x > 0) { barrier(); }", false),
        ("if lid.x > 0 { votes(true); }", false),
    ];
    for (body, is_uniform) in rows {
        for text in sizes(&format!("{items} | {body}")) {
            assert_eq!(
                check(&text).map_err(|error| error.kind()),
                if is_uniform { Ok(()) } else { Err(ErrorKind::Uniformity) },
                "{text}"
            );
        }
    }
}

#[test]
fn a_subgroup_may_go_its_own_way() {
    let rows = [
        ("workgroup(64)", "if subgroup_id > n { return; }", true),
        ("workgroup(64)", "if subgroup_shuffle(lid.x, 0) > n { return; }", true),
        ("workgroup(64)", "if subgroup_shuffle(lid.x, lid.x) > n { return; }", false),
        ("workgroup(64)", "if subgroup_exclusive_add(1) > n { return; }", false),
        ("workgroup(64)", "if gid.x / 32 > n { return; }", false),
        ("workgroup(64) subgroup(32)", "if gid.x / 32 > n { return; }", true),
        ("workgroup(64) subgroup(32)", "if gid.x >> 4 > n { return; }", false),
        ("workgroup(64) subgroup(32)", "if lid.x >= 32 { return; }", true),
        ("workgroup(64) subgroup(32)", "if lid.x < 16 { return; }", false),
        ("workgroup(48) subgroup(32)", "if gid.x / 32 > n { return; }", false),
        ("workgroup(32, 2) subgroup(32)", "if lid.y > n { return; }", true),
        ("workgroup(16, 4) subgroup(32)", "if lid.y > n { return; }", false),
    ];
    for (shape, exit, is_uniform) in rows {
        let text = |last| {
            format!("kernel k(out: output u32[64], n: u32) {shape} {{ {exit} out[gid.x] = {last}(1); }}")
        };
        assert_eq!(check(&text("subgroup_add")).is_ok(), is_uniform, "{shape} {exit}");
        assert!(check(&text("workgroup_add")).is_err(), "{shape} {exit}");
    }
    assert!(check(&kernel("if workgroup_max(lid.x) > 1 { barrier(); }")).is_ok());
    assert!(check(&kernel("if workgroup_exclusive_add(1) > 1 { barrier(); }")).is_err());
}

/// Each function calls the one before, so many times.
fn chain(length: usize, calls: usize) -> Program {
    let function = |body| {
        Function::new(
            "f",
            vec![FnParam::value("x", DataType::U32)],
            Some(DataType::U32),
            vec![Node::return_value(body)],
        )
    };
    let first = function(Expr::var("x") + Expr::u32(1));
    let last = (1..length).fold(first, |inner, _| {
        function((0..calls).fold(Expr::var("x"), |x, _| Expr::call(&inner, vec![x])))
    });
    built(vec![Node::store("out", Expr::gid_x(), Expr::call(&last, vec![Expr::gid_x()]))])
}

#[test]
fn work_follows_the_source_and_not_the_tree_of_calls() {
    let program = chain(60, 2);
    assert!(verify(&program).unwrap().steps.len() < 5000);
    assert_eq!(program, chain(60, 2));
    assert_ne!(program, chain(59, 2));
    assert_eq!(program.to_string().parse::<Program>().unwrap(), program);
}

#[test]
fn a_long_chain_of_calls_needs_little_stack() {
    let run = || {
        chain(64, 1).verify().unwrap();
        let long = chain(50_000, 1);
        assert_eq!(long, chain(50_000, 1));
        assert_eq!(long.verify().unwrap_err().message(), "too many calls within each other: the limit is 64");
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn a_call_never_takes_a_kernel_past_a_limit_that_its_text_is_within() {
    let guards: String = (0..60).map(|at| format!("if x == {at} {{ return 1; }} ")).collect();
    let deep = format!("{} out[0] = nested(n); {}", "if n > 0 { ".repeat(48), "}".repeat(48));
    check(&file(&format!("fn g(x: u32) -> u32 {{ {guards} return 0; }} | out[0] = g(n);"))).unwrap();
    check(&file(&format!("fn nested(x: u32) -> u32 {{ if x > 1 {{ return 1; }} return 0; }} | {deep}")))
        .unwrap();
    check(&file(&format!("fn g() {{ var own: u64[100]; }} | {}", "g();".repeat(100)))).unwrap();
}

#[test]
fn arrays_in_every_order_are_refused_early() {
    let list = |order: &str, each: &str| {
        Vec::from_iter(order.chars().map(|name| format!("{name}{each}"))).join(", ")
    };
    let (header, turned, swapped) =
        (list("abcdefgh", ": read u32[]"), list("bcdefgha", ""), list("bacdefgh", ""));
    let link = |at: u32| format!("fn f{at}({header}) {{ f{0}({turned}); f{0}({swapped}); }}", at + 1);
    let chain = String::from_iter((0..30).map(link));
    let error =
        check(&format!("{chain} fn f30({header}) {{}} kernel k({header}) workgroup(1) {{ f0({turned}); }}"))
            .unwrap_err();
    assert!(error.message().starts_with("too many further copies of large functions"), "{error}");
}

#[test]
fn a_function_can_be_checked_with_no_call() {
    let verdict =
        |text| Reader::new().parse("lib.lane", text).unwrap().functions()[0].verify().map_err(|it| it.kind());
    assert_eq!(verdict("fn g(t: read_write u32[][]) -> u32 { return atomic_add(t[0][1], 1); }"), Ok(()));
    assert_eq!(verdict("fn g(x: u32) -> f32 { return x; }"), Err(ErrorKind::Type));
    assert_eq!(verdict("fn g<T>(x: T) -> T { return x << 1; }"), Ok(()));
    assert_eq!(verdict("fn g<T>(x: T) -> T { return y; }"), Err(ErrorKind::Name));
}
