//! `const`, `type` and `fn` in a text: what they resolve to, and their errors.

use std::fmt::Write;

use twinlane_ir::ErrorKind::{Limit, Name, Syntax, Type};
use twinlane_ir::{DataType, Expr, FnParam, Function, Node, Program, Table};

use crate::round_trip::assert_round_trip;
use crate::support::{assert_refused, built, check};

/// `items`, and then a kernel with this body.
fn file(items: &str, body: &str) -> String {
    format!("{items}\nkernel main(out: output u32[4u32]) workgroup(4) {{ {body} }}")
}

/// `|` splits the items from the body.
fn split(row: &str) -> String {
    let (items, body) = row.rsplit_once(" | ").unwrap_or((row, ""));
    file(items, body)
}

#[track_caller]
fn assert_same(text: &str, plain: &str) {
    let program: Program = text.parse().unwrap();
    assert_eq!(program, plain.parse().unwrap());
    assert_round_trip(&program);
}

#[test]
fn a_constant_is_worked_out_as_at_run_time() {
    for (definition, value) in [
        ("const X = 7;", "7u32"),
        ("const X: f64 = 0.1;", "0.1f64"),
        ("const X = Y - 3; const Y = 2;", "4294967295u32"),
        ("const X: i32 = -7 / 2;", "-3i32"),
        ("const X = 5 / 0;", "5u32"),
        ("const X = sqrt(2.25) * 2;", "3.0f32"),
        ("const X = if 1 < 2 && !false { 10 } else { 20 };", "10u32"),
        ("const X = bitcast<f32>(0xffc00001);", "nan_f32"),
        ("const X = T(300.7); type T = i64;", "300i64"),
        ("const X = f32x2(1, 2) * 3;", "f32x2(3.0f32, 6.0f32)"),
        ("const X = dot(V, V) + V.y; const V = u32x2(3, 4);", "29u32"),
        ("const X = P[P[0]] + P[9] + len(P); const P: u8[3] = [2, 3, 5];", "8u32"),
        ("const X = M[1][0] + M[0][2]; const M: i32[2][2] = [[1, 2], [-3, 4]];", "-3i32"),
        ("const X = M[1].y; const M: f16x2[2] = [f16x2(0), f16x2(1, 0.5)];", "0.5f16"),
    ] {
        assert_same(&file(definition, "let x = X;"), &file("", &format!("let x = {value};")));
    }
}

#[test]
fn a_constant_stands_wherever_a_literal_does() {
    assert_same(
        "kernel k(a: read u32[N * 2] @N - 1, out: output u32[n * N + (1 << N)], n: u32)
            workgroup(N * 8, N) subgroup(2 * N) threads(len(P) * n) {
            shared t: f32[N][N + 1];
            const M = N / 2;
            unroll(M) for i in 0..M {}
            broadcast(out, N - 4, group(M - 2));
        }
        const N = 4; const P: u32[N - 3] = [N];",
        "kernel k(a: read u32[8u32] @3, out: output u32[n * 4u32 + 16u32], n: u32)
            workgroup(32, 4) threads(1u32 * n) subgroup(8) {
            shared t: f32[4][5];
            unroll(2) for i in 0..2u32 {}
            broadcast(out, 0);
        }",
    );
    assert_same(
        "kernel k(a: read u32[2 * 3], b: output u32[1 << 4]) workgroup(2 + 2) {}",
        "kernel k(a: read u32[6u32], b: output u32[16u32]) workgroup(4) {}",
    );
}

#[test]
fn the_nearest_declaration_counts() {
    for (text, plain) in [
        ("const N = 1; | let a = N; let N = N; let b = N;", "let a = 1u32; let N = 1u32; let b = N;"),
        (
            "const N = 1; | for N in N..2 { let a = N; } let b = N;",
            "for N in 1u32..2 { let a = N; } let b = 1u32;",
        ),
        (
            "const N = 1; | if true { const N = N + 1; let a = N; } else { let b = N; }",
            "if true { let a = 2u32; } else { let b = 1u32; }",
        ),
        ("const out = 1; | out[0] = 1;", "out[0] = 1;"),
        (
            "const subgroup_size = 32; | let a = subgroup_size + ::subgroup_size;",
            "let a = 32u32 + subgroup_size;",
        ),
        (
            "type f32 = f64; | let a: f32 = f32(1); let b: ::f32 = ::f32(1);",
            "let a: f64 = f64(1); let b: f32 = f32(1);",
        ),
    ] {
        assert_same(&split(text), &file("", plain));
    }
    assert_same(
        "const n = 1; kernel k(out: output u32[n], n: u32) workgroup(1) {}",
        "kernel k(out: output u32[n], n: u32) workgroup(1) {}",
    );
}

#[test]
fn the_new_words_are_keywords_only_by_position() {
    let body = "var const = 1; var fn = 2; var type = 3; var use = 4; var unroll = 5; var kernel = 6;
        const = fn; fn = type; type += use; use = unroll; unroll = kernel; kernel = const;
        for i in 0..fn step (1) { var load4: u32[1]; load4[0] = 1; let subgroup_id = load4[0]; out[subgroup_id] = 1; }";
    let tests = "test \"t\" { set = 1; expect const = [1]; }";
    assert_same(&(file("const UNUSED = 0;", body) + tests), &(file("", body) + tests));
    check(&file("", body)).unwrap();
    check(&split("fn unroll(n: u32) {} fn step(n: u32) {} | unroll(2); step(1); unroll(2) for i in 0..2 {}"))
        .unwrap();
}

#[test]
fn a_call_holds_its_function_wherever_that_stands() {
    let generic = DataType::Generic(0);
    let params = vec![FnParam::read("m", generic).with_rank(2), FnParam::var("sum", generic)];
    let element = Expr::load("m", Expr::indices(vec![Expr::u32(0), Expr::u32(1)]));
    let add = Function::generic("add", vec!["F".into()], params, None, vec![Node::assign("sum", element)]);
    let body =
        vec![Node::table("P", Table::of_u32(&[2, 3])), Node::return_value(Expr::load("P", Expr::gid_x()))];
    let prime = Function::new("min", vec![], Some(DataType::U32), body);
    let least = Expr::min(Expr::call(&prime, vec![]), Expr::u32(1));
    let program =
        built(vec![Node::atomic(Expr::call_with_types(&add, &[DataType::F32], vec![Expr::var("t"), least]))]);

    let items = [
        "fn add<F>(m: read F[][], sum: var F) { sum = m[0u32][1u32]; }",
        "fn min() -> Word { return P[gid.x]; }",
        "const P: Word[2] = [2, 3];",
        "type Word = u32;",
        "kernel main(out: output u32[4]) workgroup(4) { add<f32>(t, ::min(min(), 1u32)); }",
    ];
    for turn in 0..2 * items.len() {
        let mut items = items;
        items.rotate_left(turn / 2);
        items[..turn % 2 * 5].reverse();
        assert_eq!(items.join("\n").parse::<Program>().unwrap(), program);
    }
}

#[test]
fn a_function_shadows_any_built_in_one() {
    for (name, builtin) in [
        ("barrier", "::barrier();"),
        ("print", "::print(\"{}\", 1);"),
        ("len", "out[0] = ::len(out);"),
        ("atomic_add", "::atomic_add(out[0], 1);"),
        ("bitcast", "out[0] = ::bitcast<u32>(1.0);"),
        ("store2", "::store2(out, 0, u32x2(1));"),
        ("all_reduce", "::all_reduce(out, sum);"),
    ] {
        let text = |name, builtin: &str| {
            split(&format!("fn {name}(a: u32, b: u32, c: u32, d: u32) {{}} | {name}(1, 2, 3, 4); {builtin}"))
        };
        assert_same(&text(name, builtin), &text("mine", &builtin.replace("::", "")));
    }
}

#[test]
fn only_types_make_type_arguments() {
    let two = "fn f<A, B>(x: u32) -> bool { return true; } fn g(a: bool, b: bool) {} | let f = 1; let i = 2;";
    assert_same(&split(&format!("{two} g(f < i, i > (3));")), &split(&format!("{two} g((f) < i, i > 3);")));
    let program: Program = split(&format!("{two} g(f<u32, ::f32>(3), true);")).parse().unwrap();
    assert_eq!(program.functions().len(), 2);
    let like_a_call = "let u32 = 1; g(f < (u32), u32 > (i == 0)); f<u32, u32>(1);";
    assert_round_trip(&split(&format!("{two} {like_a_call}")).parse().unwrap());
}

#[test]
fn cycles_are_shown() {
    let loop_instead = "a kernel has no stack for that; write a loop";
    let rows = [
        ("fn f() { §f(); }", &*format!("recursion: `f` calls itself: `f` -> `f`; {loop_instead}")),
        (
            "fn first() { a(); } fn a() { b(); } fn b() { c(); } fn c() { §a(); }",
            &format!("recursion: `a` calls itself: `a` -> `b` -> `c` -> `a`; {loop_instead}"),
        ),
        ("const A = B; const B: u32[§A] = [1];", "recursion: `A` is defined by itself: `A` -> `B` -> `A`"),
        ("type T = §T;", "recursion: `T` is defined by itself: `T` -> `T`"),
    ];
    assert_refused(Name, split, &rows);
    // A parameter is no use of the constant that it shadows.
    check(&split("const A = 1; fn f(A: u32) -> u32 { return A + B; } const B = A; | out[0] = f(2);"))
        .unwrap();
}

#[test]
fn names_that_are_misused() {
    let rows = [
        ("const N = 1; const §N = 2;", "`N` is defined twice; it is first defined here"),
        ("fn f() {} fn §f() {}", "`f` is defined twice; it is first defined here"),
        ("fn f<T, §T>() {}", "`T` is defined twice; it is first defined here"),
        ("const TILE = 1; | let x = §TLIE;", "unknown name `TLIE`; did you mean `TILE`?"),
        (" | const TILE = 1; let x = §tile;", "unknown name `tile`; did you mean `TILE`?"),
        ("const TILE = 1; | var x: u32[§TILES];", "unknown name `TILES`; did you mean `TILE`?"),
        (" | var x: u32[§SIZE];", "unknown constant `SIZE`"),
        (
            " | let n = 1; const N = 2 * §n;",
            "`n` is not a constant; only literals, `const`s and operations on them can stand here",
        ),
        ("const N = 1; | §N += 2;", "`N` is a constant, which can't be assigned"),
        ("const N = 1; | let x = §N[0];", "`N` is a constant, not an array"),
        ("const N = 1; | let x = len(§N);", "`N` is a constant, not an array"),
        ("const N = 1; | let x: §N = 1;", "`N` is a constant, not a type"),
        ("type T = u32; | let x = §T;", "`T` is a type, not a value"),
        (
            "const P: u32[1] = [1]; const X = §P + 1;",
            "a constant can only index the table `P`, or take its `len`",
        ),
        ("fn row_sum() {} | §rowsum();", "unknown function `rowsum`; did you mean `row_sum`?"),
        (" | let x = §zero<u32>(1);", "unknown function `zero`"),
        (" | let x = §barrier();", "`barrier` is a statement, and gives no value"),
    ];
    assert_refused(Name, split, &rows);
}

#[test]
fn constants_of_the_wrong_type() {
    let rows = [
        ("const P: u32[3] = §[1, 2];", "this list has 2 elements, and the table's type says 3"),
        ("const P: u32[2][1] = §[[1]];", "this list has 1 row, and the table's type says 2"),
        ("const P: u8[1] = [§256];", "`256` does not fit in `u8`"),
        (
            "const P: u32[1] = [1]; const Q: i32[1] = §P;",
            "this table has another type than the one that is declared",
        ),
        (
            "const P: u32[1] = [1]; const X = §P[0][0];",
            "`P` takes an index for each of its dimensions: 1, not 2",
        ),
        (
            "const F = 1.5; | var t: u32[§F];",
            "this constant must be `u32`, and it is `f32`; nothing converts by itself: write `u32(...)` where that is meant",
        ),
        ("fn f<T>() { const X = §T(1); }", "a constant can't depend on a type parameter; use `let`"),
        ("const X: u32 = §1.5;", "expected `u32`, found the float `1.5`"),
        ("fn f<T>() { const X: §T = 1; }", "the type of a `const` can't be a type parameter; use `let`"),
    ];
    assert_refused(Type, split, &rows);
}

#[test]
fn faults_of_syntax() {
    let rows = [
        (
            "const P = §[1, 2];",
            "a table needs a type with its length; write it as in `const PRIMES: u32[3] = [2, 3, 5];`",
        ),
        ("const N = 1\n§const M = 2;", "expected `;`, found `const`"),
        (
            "type Real = f32; | let x: §Rael = 1;",
            "expected a type, such as `u32` or `f32`, found `Rael`; did you mean `Real`?",
        ),
        ("fn f() §u32 {}", "expected `->` or `{`, found `u32`"),
        (
            "fn f(§var x: u32) {}",
            "expected a name, found `var`; `var` stands before the type, as in `x: var u32`",
        ),
        (
            "fn f(a: §output u32[]) {}",
            "expected a type, found `output`; a function takes an array that it writes as `read_write`",
        ),
        (
            "fn f(a: read u32[§4]) {}",
            "expected `]`, found `4`; a function takes arrays of any length; `len` tells it",
        ),
        (
            "fn f(a: u32§[]) {}",
            "expected `,` or `)`, found `[`; an array is passed by reference: write `read` or `read_write` before its type, and no `var`",
        ),
        (
            "fn f(x: u32) -> u32 { x §* 2 }",
            "expected `=`, found `*`; a function gives its value with `return`, and a `;`",
        ),
        (
            "fn f() { if true {} \n§fn g() {}",
            "expected a statement or `}`, found `fn`; `fn` stands outside kernels and functions; is a `}` missing before it?",
        ),
        ("§func f() {}", "expected `kernel`, `fn`, `const`, `type`, `use` or `test`, found `func`"),
        (
            "const N = 1; §let M = 2;",
            "expected `kernel`, `fn`, `const`, `type`, `use` or `test`, found `let`; outside a kernel or a function, only `const` names a value",
        ),
        (" | let x = §if true { 1 };", "an `if` that gives a value needs an `else`"),
        (
            " | let x = if true { 1§; } else { 2 };",
            "expected `}`, found `;`; each arm of an `if` that gives a value is one expression, with no `;`",
        ),
        (" | let x = f32x2(1).§q;", "expected a part: `.x`, `.y`, `.z` or `.w`, found `q`"),
        (
            " | let x = load4(out[0]§);",
            "expected `,`, found `)`; the last index is an argument, as in `load4(t[y], x)`",
        ),
        (" | unroll §while true {}", "expected `for`, found `while`"),
    ];
    assert_refused(Syntax, split, &rows);
}

#[test]
fn a_fault_is_told_once_and_hides_no_other() {
    let text = split(
        "const A = 1 +;\nconst B: T[A] = [A, g()];\ntype T = int;\nfn f(x: T) -> T { return T(B[A]) }\n\
         fn g() { f(1); g2(); } | shared t: T[A * 2]; f(B[0]);\nlet x = ;",
    );
    let error = check(&text).unwrap_err();
    assert_eq!(
        Vec::from_iter(error.faults().map(|it| it.line_and_column().unwrap().0)),
        [1, 3, 4, 5, 7],
        "{error}"
    );
}

#[test]
fn long_chains_take_no_stack() {
    let (mut constants, mut functions) = (String::new(), String::new());
    for at in 0..5000 {
        writeln!(constants, "const C{at} = C{};", at + 1).unwrap();
        writeln!(functions, "fn f{at}() {{ f{}(); }}", at + 1).unwrap();
    }
    assert_same(&file(&(constants + "const C5000 = 9;"), "let x = C0;"), &file("", "let x = 9u32;"));
    let error = check(&file(&(functions + "fn f5000() {}"), "f0();")).unwrap_err();
    assert_eq!(
        (error.kind(), &*error.message()),
        (Limit, "too many calls within each other: the limit is 64")
    );
    assert_eq!((error.faults().count(), error.line_and_column()), (1, Some((4937, 4))));

    let chain = "if true { 1 } else ".repeat(20_000);
    let program: Program =
        file("", &format!("let x = {chain}{{ v{} }};", ".x".repeat(20_000))).parse().unwrap();
    assert_eq!(program.to_string().parse::<Program>().unwrap(), program);
}

#[test]
fn limits_of_the_new_forms() {
    let (params, arguments) = ("p: u32, ".repeat(65), "1, ".repeat(65));
    let rows = [
        (&*format!("fn §f({params}) {{}}"), "too many parameters: the limit is 64"),
        (&format!("fn f() {{ }} | §f({arguments});"), "too many arguments of one call: the limit is 64"),
        (" | var t: u32§[1][1][1][1][1];", "too many dimensions: the limit is 4"),
        (" | let x = §t[0][0][0][0][0];", "too many dimensions: the limit is 4"),
        (
            &format!("const P: f64[6145] = [{}§0];", "0,".repeat(6144)),
            "too many bytes of tables: the limit is 49152",
        ),
    ];
    assert_refused(Limit, split, &rows);
}
