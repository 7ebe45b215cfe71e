//! The place and the message of each error of the lexer and the parser.

use twinlane_ir::ErrorKind::{Name, Syntax};

use crate::support::{assert_refused, kernel};

#[test]
fn tokens() {
    let rows = [
        ("§/* open", "this comment never ends; close it with `*/`"),
        ("let x = §#;", "the character '#' has no meaning here"),
        ("let Δ = 1;\r\n\tlet é = §\0;", "the character '\\0' has no meaning here"),
        ("region §\"open {}", "this text never ends; close it with \""),
        ("let §`open = 1;", "this text never ends; close it with `"),
    ];
    assert_refused(Syntax, kernel, &rows);
}

#[test]
fn escapes() {
    for escape in
        ["q", "x4", "x80", "x+1", "x_1", "x1_", "u41", "u{}", "u{_41}", "u{d800}", "u{110000}", "u{41"]
    {
        let message = format!(
            r"`\{}` does not start a valid escape; they look like `\n`, `\\`, `\x41` or `\u{{394}}`",
            &escape[..1]
        );
        assert_refused(Syntax, kernel, &[(&format!("region §\"\\{escape}\" {{}}"), &message)]);
    }
}

#[test]
fn numbers() {
    for text in ["1.", "1e", "0x", "0x1.8", "7u8", "1.2.3", "12abc", "0b1", "1._5", "1.e3"] {
        let message = format!("`{text}` is not a number; numbers look like `7`, `7i32`, `0xff` or `1.5e3`");
        assert_refused(Syntax, kernel, &[(&format!("let x = §{text};"), &message)]);
    }
    let rows = [
        (
            "let x = §0x1_00000000_00000000_00000000_00000000;",
            "the integer `0x1_00000000_00000000_00000000_00000000` is too large for any type",
        ),
        ("let x = §-1u32;", "`-1` does not fit in `u32`, which holds 0 to 4294967295"),
        (
            "let x = - §2147483648i32;",
            "`2147483648` does not fit in `i32`, which holds -2147483648 to 2147483647",
        ),
        ("let x = §1.5i32;", "expected `i32`, found the float `1.5`"),
        ("let x = §65520f16;", "`65520` does not fit in `f16`: it rounds to infinity"),
        ("let x = §.5;", "expected an expression, found `.`"),
    ];
    assert_refused(Syntax, kernel, &rows);
}

#[test]
fn headers() {
    let rows = [
        ("§", "expected `kernel`, found the end of the file"),
        (
            "§kernal k() workgroup(1) {}",
            "expected `kernel`, `fn`, `const`, `type`, `use` or `test`, found `kernal`; did you mean `kernel`?",
        ),
        ("kernel §() workgroup(1) {}", "expected a name, found `(`"),
        ("kernel k §workgroup(1) {}", "expected `(`, found `workgroup`"),
        ("kernel k(n §u32) workgroup(1) {}", "expected `:`, found `u32`"),
        ("kernel k(n: §int) workgroup(1) {}", "expected a type, such as `u32` or `f32`, found `int`"),
        ("kernel k(n: u32 §m: u32) workgroup(1) {}", "expected `,` or `)`, found `m`"),
        (
            "kernel k(a: f32§[]) workgroup(1) {}",
            "expected `,` or `)`, found `[`; a buffer says how it is used: `read`, `read_write` or `output` before `f32`",
        ),
        ("kernel k(a: read f32§) workgroup(1) {}", "expected `[`, found `)`"),
        ("kernel k(a: read f32[4§) workgroup(1) {}", "expected `]`, found `)`"),
        ("kernel k(a: read f32[] @§) workgroup(1) {}", "expected an expression, found `)`"),
        ("kernel k() §{}", "expected `workgroup`, found `{`"),
        ("kernel k() workgroup§() {}", "expected one to three sizes, found 0"),
        ("kernel k() workgroup(1) threads§(1, 1, 1, 1) {}", "expected one to three sizes, found 4"),
        ("kernel k() workgroup(§1i32) {}", "expected `u32`, found `i32`"),
        (
            "kernel k() workgroup(1) threads(§gid.x) {}",
            "`gid` is not the built-in value here; launch expressions have no built-in values; elsewhere, write `::gid`",
        ),
        ("kernel k() workgroup(1)§;", "expected `{`, found `;`"),
        ("kernel k() workgroup(1) {§\n\n", "expected a statement or `}`, found the end of the file"),
        ("kernel k() workgroup(1) subgroup(4) §subgroup(4) {}", "expected `{`, found `subgroup`"),
        ("kernel k() workgroup(1) floats(native) §floats(exact) {}", "expected `{`, found `floats`"),
        ("kernel k() workgroup(1) floats(§fast) {}", "expected `native` or `exact`, found `fast`"),
        (
            "kernel k(m: read f32[4]§[4]) workgroup(1) {}",
            "expected `,` or `)`, found `[`; a buffer has one dimension; index it as in `m[row * columns + column]`",
        ),
        (
            "kernel k() workgroup(1) {} §}",
            "expected `kernel`, `fn`, `const`, `type`, `use` or `test`, found `}`",
        ),
    ];
    assert_refused(Syntax, str::to_owned, &rows);
}

#[test]
fn statements() {
    let rows = [
        ("§;", "expected a statement or `}`, found `;`"),
        ("§else {}", "expected a statement or `}`, found `else`"),
        ("while true {} §else {}", "expected a statement or `}`, found `else`"),
        ("let x = 1\n§let y = 2;", "expected `;`, found `let`"),
        ("let x§;", "expected `=`, found `;`"),
        (
            "let §for = 1;",
            "expected a name, found `for`; `for` is reserved; to use it as a name, put it between backticks",
        ),
        (
            "var §nan = 1;",
            "expected a name, found `nan`; `nan` is reserved; to use it as a name, put it between backticks",
        ),
        ("let x: u32§[4];", "expected `=`, found `[`"),
        ("var x: u32[§];", "expected an expression, found `]`"),
        ("shared x: u32§;", "expected an array's type, as in `shared x: u32[256];`, found `;`"),
        ("n §== 1;", "expected `=`, found `==`"),
        ("out[0§) = 1;", "expected `]`, found `)`"),
        ("if true §return;", "expected `{`, found `return`"),
        ("if true {} else §return;", "expected `{`, found `return`"),
        ("for i §= 0..4 {}", "expected `in`, found `=`"),
        ("for i in n §{}", "expected `..`, found `{`"),
        ("barrier(§1);", "expected `)`, found `1`"),
        ("assert(true§);", "expected `,`, found `)`"),
        ("assert(true, §n);", "expected text between double quotes, found `n`"),
        ("region \"a\" in §b {}", "expected text between double quotes, found `b`"),
        ("all_gather(a§);", "expected `,`, found `)`"),
        ("all_reduce(out, §mul);", "expected `sum`, `min`, `max`, `and`, `or` or `xor`, found `mul`"),
        ("broadcast(out, §-1);", "`-1` does not fit in `u32`, which holds 0 to 4294967295"),
        ("broadcast(out, 0, group §1);", "expected `(`, found `1`"),
    ];
    assert_refused(Syntax, kernel, &rows);
}

#[test]
fn expressions() {
    let rows = [
        ("let x = 1 + §;", "expected an expression, found `;`"),
        ("let x = §\"two\nlines\";", "expected an expression, found `\"two\\nlines\"`"),
        ("let x = (1 + 2§;", "expected `)`, found `;`"),
        ("let x = a[1§;", "expected `]`, found `;`"),
        ("let x = 1 < 2 §== true;", "comparisons don't chain; join them with `&&`, or add parentheses"),
        ("let x = min(1 §2);", "expected `,` or `)`, found `2`"),
        ("let x = §min(1);", "`min` takes 2 arguments, not 1"),
        ("let x = §u32(1, 2);", "`u32` takes 1 argument, not 2"),
        ("let x = §u8(1, 2);", "`u8` takes 1 argument, not 2"),
        ("§atomic_cas(out[0], 1);", "`atomic_cas` takes 3 arguments, not 2"),
        ("let x = §uniform_load(a[0], 1);", "`uniform_load` takes 1 argument, not 2"),
        ("atomic_add(out§, 1);", "expected `[`, found `,`; `atomic_add` takes an element, as in `out[0]`"),
        ("let x = len(a§[0]);", "expected `)`, found `[`"),
        ("let x = bitcast<§int>(1);", "expected a type, such as `u32` or `f32`, found `int`"),
        ("let x = gid§;", "expected an axis: `.x`, `.y` or `.z`, found `;`"),
        ("let x = lid.§w;", "expected an axis: `.x`, `.y` or `.z`, found `w`"),
        ("let x = ::§n;", "expected a built-in value, found `n`"),
    ];
    assert_refused(Syntax, kernel, &rows);
    assert_refused(Name, kernel, &[("let x = 1 + §gamma(8.0);", "unknown function `gamma`")]);
}

#[test]
fn test_blocks() {
    let rows = [
        ("§t {}", "expected text between double quotes, found `t`"),
        ("\"t\" grid§() {}", "expected one to three sizes, found 0"),
        ("\"t\" { a = [1] §}", "expected `;`, found `}`"),
        ("\"t\" { a = [1, §,]; }", "expected an expression, found `,`"),
        ("\"t\" { a = [1 §2]; }", "expected `,` or `]`, found `2`"),
        (
            "\"t\" { a = §zeros(4); }",
            "expected a constant, a list in brackets, `range(N)` or `random(N, seed S)`, found `zeros`",
        ),
        ("\"t\" { a = random(4, §7); }", "expected `seed`, found `7`"),
        ("\"t\" { expect out[0§] = [1]; }", "expected `..`, found `]`"),
        ("\"t\" { expect f = [1.0] within §-1.0 abs; }", "a tolerance is a finite number, zero or more"),
        ("\"t\" { expect f = [1.0] within §0.5 ulp; }", "expected `u64`, found the float `0.5`"),
        ("\"t\" { expect f = [1.0] within 1 §rel; }", "expected `ulp` or `abs`, found `rel`"),
    ];
    assert_refused(Syntax, |test| format!("{}\ntest {test}", kernel("")), &rows);
}
