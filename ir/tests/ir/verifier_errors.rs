//! The place and the message of each error of the verifier, but for those with modules of their own.

use twinlane_ir::ErrorKind::{Access, Header, Name, Placement, Type};
use twinlane_ir::{Expr, Node};

use crate::support::{assert_accepted, assert_refused, built, kernel};

fn with_arguments(arguments: &str) -> String {
    format!("kernel k({arguments}) workgroup(1) {{}}")
}

#[test]
fn arguments() {
    let rows = [
        (
            "a: read u32[] @1, §b: read u32[]",
            "`a` and `b` both have binding 1; give each buffer a binding of its own",
        ),
        ("§a: read u32[] @65536", "`a` has binding 65536, and the limit is 65535"),
        (
            "§a: output u32[]",
            "the output `a` has no length; write one between its brackets, or use `with_count` or `with_length`",
        ),
        (
            "n: u32, §a: read u32[n]",
            "the length of the input `a` must be an integer literal; leave it out to take any length",
        ),
    ];
    assert_refused(Header, with_arguments, &rows);
    let twice = "two arguments are named `a`";
    assert_refused(Name, with_arguments, &[("a: read u32[], §a: u32", twice), ("a: u32, §`a`: i32", twice)]);
    let packed = "`i8` is a type for array elements only; use `i32`, which is what such an element loads as";
    assert_refused(Type, with_arguments, &[("§n: i8", packed)]);
}

#[test]
fn workgroups() {
    for sizes in ["4, 0, 1", "65536, 65536, 1"] {
        let message = format!("`workgroup({sizes})` must have at least one invocation, and fewer than 2^32");
        assert_refused(Header, str::to_owned, &[(&format!("kernel §k() workgroup({sizes}) {{}}"), &message)]);
    }
}

#[test]
fn launch_expressions() {
    let help = "a launch expression has integer literals, `u32` parameters, `len()` of inputs, `+ - * / %`, `min` and `max`";
    for (size, problem) in [
        ("1 + §m", "`m` is not a `u32` parameter"),
        ("§signed", "`signed` is not a `u32` parameter"),
        ("§len(out)", "`out` is not an input"),
        ("§a[0]", "the host cannot work this out"),
        ("2 * (§n << 1)", "the host cannot work this out"),
        ("§::gid.x", "the host cannot work this out"),
        ("§1.5", "expected `u32`, found the float `1.5`"),
        ("n + §-1", "`-1` does not fit in `u32`, which holds 0 to 4294967295"),
    ] {
        for (owner, length, threads) in [("out", size, "1"), ("k", "1", size)] {
            let arguments = format!("a: read u32[], out: output u32[{length}], n: u32, signed: i32");
            let text = format!("kernel k({arguments}) workgroup(1) threads(1, {threads}) {{}}");
            let message = format!("in a launch expression of `{owner}`: {problem}; {help}");
            assert_refused(Header, str::to_owned, &[(&text, &message)]);
        }
    }
}

#[test]
fn names() {
    let unknown = "unknown name `x`; declare it before this, in this block or one around it";
    let rows = [
        ("let x = §x;", unknown),
        ("§x = 1;", unknown),
        ("if true { let x = 1; } else { out[0] = §x; }", unknown),
        ("region \"r\" { var x: u32[1]; } §x[0] = 1;", unknown),
        ("for x in 0..4 {} out[§x] = 1;", unknown),
        ("for x in 0..§x {}", unknown),
        ("all_gather(§x, out);", unknown),
        (
            "let y = §`two\\nlines\\u{1b}`;",
            "unknown name `two\\nlines\\u{1b}`; declare it before this, in this block or one around it",
        ),
        ("let x = §a;", "`a` is an array, not a value; take an element, as in `a[0]`, or `len(a)`"),
        ("let x = §gid[0];", "unknown name `gid`; declare it before this, in this block or one around it"),
        ("let x = §n[0];", "`n` is a single value, not an array"),
        ("let a = 1; let x = len(§a);", "`a` is a single value, not an array"),
    ];
    assert_refused(Name, kernel, &rows);
}

#[test]
fn a_fourth_axis() {
    let error = built(vec![Node::let_bind("x", Expr::InvocationId { axis: 3 })]).verify().unwrap_err();
    assert_eq!((error.kind(), error.line_and_column()), (Name, None));
    assert_eq!(error.message(), "`gid` has no axis 3: the axes are 0, 1 and 2");
}

#[test]
fn access() {
    let read_only = "cannot write to `a`: it is a `read` buffer; declare it `read_write` or `output`";
    let constant = "cannot assign to `x`: it is a constant; only a name declared with `var` can change";
    let rows = [
        ("§a[0] = 1;", read_only),
        ("atomic_or(§a[0], 1);", read_only),
        ("all_gather(out, §a);", read_only),
        ("broadcast(§a, 0);", read_only),
        ("let x = 1; §x = 2;", constant),
        ("for x in 0..4 { §x += 1; }", constant),
        ("§n = 1;", "cannot assign to `n`: it is a parameter; copy it into a `var`"),
        ("§out = 1;", "cannot assign to `out`: it is an array; store to its elements one by one"),
        ("let x = uniform_load(§a[0]);", "`uniform_load` takes a shared array, and `a` is not one"),
        (
            "var p: u32[1]; atomic_add(§p[0], 1);",
            "`atomic_add` takes a buffer or a shared array, and `p` is private",
        ),
    ];
    assert_refused(Access, kernel, &rows);
}

#[test]
fn placement() {
    let shared = "a shared array must be declared directly in the kernel's body; move it out of every `if`, loop and region";
    let rows = [
        ("if true { §break; }", "`break` must stand in a loop"),
        ("while false {} §continue;", "`continue` must stand in a loop"),
        (
            "§min(1, 2);",
            "only an atomic or a call of your own function can stand as a statement; store this value, or name it with `let`",
        ),
        ("if true { §shared t: u32[1]; }", shared),
        ("region \"r\" { §shared t: u32[1]; }", shared),
    ];
    assert_refused(Placement, kernel, &rows);
}

#[test]
fn places_that_need_a_type() {
    for (source, place, needed, found) in [
        ("if §n {}", "a condition", "bool", "u32"),
        ("while §f[0] {}", "a condition", "bool", "f32"),
        ("assert(§n, \"\");", "a condition", "bool", "u32"),
        ("let x = select(§n, 1, 2);", "a condition", "bool", "u32"),
        ("let x = a[§s[0]];", "an index", "u32", "i32"),
        ("let x = s[0] << §s[1];", "a count of bits or lanes", "u32", "i32"),
        ("let x: i64 = §n;", "the value of this declaration", "i64", "u32"),
        ("var x = 1; x = §f[0];", "the assigned value", "u32", "f32"),
        ("b[0] = §-1i32;", "the assigned value", "u32", "i32"),
        ("let x = 1;\ns[0] = §x;", "the assigned value", "i32", "u32"),
        ("atomic_cas(s[0], 1, §n);", "an atomic's operand", "i32", "u32"),
    ] {
        let message = format!("{place} must be `{needed}`, and this is `{found}`; {}", convert(needed));
        assert_refused(Type, kernel, &[(source, &message)]);
    }
}

fn convert(ty: &str) -> String {
    format!("nothing converts by itself: write `{ty}(...)` where that is meant")
}

#[test]
fn operands_of_two_types() {
    for (source, what, first, second) in [
        ("let x = 1 + (§n * s[0]);", "the operands of `*`", "u32", "i32"),
        ("let x = §(n + 1) * s[0];", "the operands of `*`", "u32", "i32"),
        ("let x = §select(true, f[0], 1f64);", "the operands of `select`", "f32", "f64"),
        ("let x = §true && n;", "the operands of `&&`", "bool", "u32"),
        ("§f[0] += n;", "the operands of `+`", "f32", "u32"),
        ("§for i in 0..n step s[0] {}", "a `for`'s bounds and step", "u32", "i32"),
    ] {
        let message =
            format!("{what} must have one type, and these are `{first}` and `{second}`; {}", convert(first));
        assert_refused(Type, kernel, &[(source, &message)]);
    }
}

#[test]
fn types_that_are_not_taken() {
    let packed = "`u8` is a type for array elements only; use `u32`, which is what such an element loads as";
    let rows = [
        ("f[0] = §7 & 2;", "`&` takes integers and `bool`, not `f32`"),
        ("let x = §!f[0];", "`!` takes integers and `bool`, not `f32`"),
        ("let x = §-true;", "`-` takes numbers, not `bool`"),
        ("let x = §true < false;", "`<` takes numbers, not `bool`"),
        ("let x = §n || n;", "`||` takes `bool`, not `u32`"),
        ("out[0] = §sqrt(4);", "`sqrt` takes floats, not `u32`"),
        ("let x = §atan(1f64);", "`atan` takes `f16` and `f32`, not `f64`"),
        ("let x = §bitcast<u32>(true);", "`bitcast` takes numbers, not `bool`"),
        (
            "let x = §bitcast<u64>(1);",
            "`bitcast` goes between number types of one width, not from `u32` to `u64`",
        ),
        (
            "let x = §bitcast<bool>(n);",
            "`bitcast` goes between number types of one width, not from `u32` to `bool`",
        ),
        ("§for i in 0..1.5 {}", "a `for` counts with integers, not `f32`"),
        (
            "atomic_or(§f[0], 1);",
            "`atomic_or` works on `u32`, `i32`, `u64` and `i64` elements, and `f` holds `f32`",
        ),
        (
            "atomic_add(§b[0], 1);",
            "`atomic_add` works on `u32`, `i32`, `u64`, `i64` and `f32` elements, and `b` holds `u8`",
        ),
        ("var §p: u32[0];", "the array `p` needs at least one element"),
        ("let §x: u8 = 1;", packed),
        ("let x = §u8(n);", packed),
        ("let x = §bitcast<u8>(n);", packed),
    ];
    assert_refused(Type, kernel, &rows);
}

#[test]
fn literals_that_do_not_fit() {
    let rows = [
        ("let x = §4294967296;", "`4294967296` does not fit in `u32`, which holds 0 to 4294967295"),
        ("let x = u64(1 + §4294967296);", "`4294967296` does not fit in `u32`, which holds 0 to 4294967295"),
        ("out[0] = n + §-1;", "`-1` does not fit in `u32`, which holds 0 to 4294967295"),
        (
            "let x = -1 + §0xffffffff;",
            "`4294967295` does not fit in `i32`, which holds -2147483648 to 2147483647",
        ),
        ("out[0] = §1.0;", "expected `u32`, found the float `1.0`"),
        ("out[§nan] = 1;", "expected `u32`, found the float `nan`"),
        ("if §1 {}", "expected `bool`, found the integer `1`"),
        ("f[0] = §3.5e38;", "`3.5e38` does not fit in `f32`: it rounds to infinity"),
        ("let x: f64 = §-1e309;", "`-1e309` does not fit in `f64`: it rounds to infinity"),
    ];
    assert_refused(Type, kernel, &rows);
    assert_accepted(&[
        "out[0] = 4294967295; s[0] = -2147483648; f[0] = 3.40282356e38; f[1] = 4294967296;",
        "let x = 65519.9f16; let y = u64(18446744073709551615); let z = f64(1e308); let w = -0u32;",
    ]);
}
