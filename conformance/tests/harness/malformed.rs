//! A malformed test fails, and says where.

use crate::support::{copy, fails, reference};

#[test]
fn each_fault_of_a_line_is_placed() {
    let rows = [
        ("u32", "b = [1];", "3:1", "`b` is no argument"),
        ("u32", "a = [1]; expect b = [1];", "3:10", "`b` is no argument"),
        ("u32", "a = [1]; ignore b;", "3:10", "`b` is no argument"),
        ("u32", "a = [1]; ignore outt;", "3:10", "did you mean `out`?"),
        ("u32", "a = [1]; a = [1];", "3:10", "set twice"),
        ("u32", "a = [1]; out = [1];", "3:10", "takes no input"),
        ("u32", "a = [1]; expect a = [1];", "3:10", "no result"),
        ("u32", "a = 1;", "3:5", "takes a list"),
        ("u32", "a = [1, -1];", "3:9", "does not fit"),
        ("u32", "a = [1.5; 0];", "3:6", "found the float"),
        ("u8", "a = [256];", "3:6", "does not fit"),
        ("i8", "a = range(129);", "3:1", "counts too far"),
        ("u32", "a = [1]; expect out = [1, 2];", "3:10", "1 elements, but 2"),
        ("u32", "a = [1, 2]; expect out = [1];", "3:13", "2 elements, but 1"),
        ("u32", "a = [1, 2]; expect out[0..1] = [1, 2];", "3:13", "this slice"),
        ("u32", "a = [1]; expect out[0..2] = [1, 0];", "3:10", "out of range"),
        ("u32", "a = [1]; ignore out[1..0];", "3:10", "out of range"),
        ("u32", "a = [1]; expect out = [1] within 1 ulp;", "3:10", "for floats"),
        ("i8", "a = [1]; expect out = reference within 1 abs;", "3:10", "for floats"),
        ("u32", "expect error \"input\"; ignore out;", "3:23", "has no results"),
        ("u32", "ignore out;", "2:6", "does not set `a`"),
        ("u32", "", "2:6", "does not set `a`"),
        ("u32", "a = [1] ignore out;", "3:9", "expected `;`"),
    ];
    for (ty, lines, place, words) in rows {
        fails(reference(), &copy(ty, lines), &[&format!("<text>:{place}"), words]);
    }
}

#[test]
fn parameters_and_declared_sizes_are_checked() {
    let rows = [
        ("a = [1, 2];", "2:6", "does not set `n`"),
        ("n = [1]; a = [1, 2];", "3:1", "takes one value"),
        ("a = [1]; n = 1;", "3:1", "2 elements, but 1 are given"),
        ("a = [1, 2]; n = 0;", "2:6", "division by zero"),
        ("expect n = [1];", "3:1", "is a parameter"),
    ];
    for (lines, place, words) in rows {
        let kernel = "kernel k(a: read u32[2], n: u32, out: output u32[4 / n]) workgroup(1) {}";
        fails(
            reference(),
            &format!("{kernel}\ntest \"it\" {{\n{lines} }}"),
            &[&format!("<text>:{place}"), words],
        );
    }
}

#[test]
fn expecting_an_error_does_not_excuse_a_malformed_test() {
    fails(reference(), &copy("u32", "b = [1]; expect error \"no argument\";"), &["<text>:3:1"]);
    fails(reference(), &copy("u32", "a = [-1]; expect error \"does not fit\";"), &["<text>:3:6"]);
}
