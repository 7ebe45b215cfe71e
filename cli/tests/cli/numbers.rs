//! Numbers as text, in and out.

use crate::support::{Folder, Run};

fn read(ty: &str, text: &str) -> Run {
    let folder = Folder::echoing(ty);
    folder.write("a.txt", text);
    folder.run("--in a=@a.txt")
}

#[test]
fn numbers_are_read_as_people_type_them() {
    let rows = [
        ("u32", "+5 0xFF 0X1e 007 1e3 2. 1_000 4.200e+01 -0", "5, 255, 30, 7, 1000, 2, 1000, 42, 0"),
        (
            "i64",
            "-9223372036854775808 9.007199254740993e15 \u{2212}3",
            "-9223372036854775808, 9007199254740993, -3",
        ),
        ("f32", "1. .5 -.25 +1E3 -0 3 \"0.1\"", "1.0, 0.5, -0.25, 1000.0, -0.0, 3.0, 0.1"),
        ("f32", "NaN Infinity -Infinity +inf -INF", "nan, inf, -inf, inf, -inf"),
        ("bool", "true FALSE 1 0", "true, false, true, false"),
        ("u32", "\u{feff}1,2;3\t4\r\n\r\n5, 6,\r7 # eight\n", "1, 2, 3, 4, 5, 6, 7"),
        ("f32", "[[1,2],\n [3,4]]", "1.0, 2.0, 3.0, 4.0"),
        ("f32", "1.5,2\n3,4", "1.5, 2.0, 3.0, 4.0"),
        ("u32", "100,200\n300,400", "100, 200, 300, 400"),
        ("u32", "(1, 2)", "1, 2"),
        ("u32", "1,2\n,\n3,4", "1, 2, 3, 4"),
        ("u32", "1,2,\n3,4", "1, 2, 3, 4"),
        ("u32", "1,500\n2,250", "1, 500, 2, 250"),
        ("u32", "1,2;3,4", "1, 2, 3, 4"),
        ("u32", "5 100 200\n7", "5, 100, 200, 7"),
        ("f32", "1 100.5\n2 200.5", "1.0, 100.5, 2.0, 200.5"),
        ("f32", "1, 5; 2, 25", "1.0, 5.0, 2.0, 25.0"),
        ("f32", "1,5", "1.0, 5.0"),
        ("u32", "1\n\n2\n", "1, 2"),
        ("u32", " [ ] \n", ""),
    ];
    for (ty, text, list) in rows {
        assert_eq!(read(ty, text).ok(), format!("a = [{list}]\n"));
    }
}

#[test]
fn what_is_wrong_or_unclear_is_refused_with_its_place() {
    let rows = [
        ("u32", "1\r\n2 x3", "a.txt:2:3: expected a number of type `u32`, found `x3`"),
        ("u32", "1.5", "a.txt:1:1: `1.5` does not fit in `u32`"),
        ("u32", "4294967296", "`4294967296` does not fit"),
        ("u32", "1e999999999999", "does not fit"),
        ("i32", "+-1", "found `+-1`"),
        ("u8", "1 256", "a.txt:1:3: `256` does not fit in `u8`"),
        ("f16", "1e5", "does not fit in `f16`"),
        ("f32", "1e", "found `1e`"),
        ("f32", ".", "found `.`"),
        ("f32", "0x3f800000", "hexadecimal"),
        ("bool", "2", "does not fit"),
        ("u32", "1,,2", "a.txt:1:3: a value is missing"),
        ("u32", "[1, 2", "a.txt:1:1: this `[` is never closed"),
        ("u32", "[1}", "closes nothing"),
        ("u32", "1,2,3\n4,5,\n", "a.txt:2:5: a value is missing"),
        ("u32", "1\t2\t3\n4\t\t6\n", "a.txt:2:3: a value is missing"),
        ("f32", "1\n#N/A\n3", "a.txt:2:1: expected a number of type `f32`, found `#N/A`"),
        ("f32", "1\n\"\"\n2", "a.txt:2:1: a value is missing"),
        ("f32", "2.25-", "found `2.25-`"),
        ("u32", "12.000", "may mark thousands"),
        ("i32", "1\n(2)", "a.txt:2:1: parentheses"),
        ("i32", "(1)\n2", "a.txt:1:1: parentheses"),
        ("u32", "1,000", "may be one number, `1000`, or several"),
        ("f32", "12.5\n1,234.5", "a.txt:2:1: `1,234.5` may be one number"),
    ];
    for (ty, text, words) in rows {
        read(ty, text).refused(1, words);
    }
}

#[test]
fn json_has_exact_integers_short_floats_and_strings_for_the_rest() {
    let rows = [
        ("u64", "18446744073709551615", "18446744073709551615"),
        ("i8", "-128", "-128"),
        ("f32", "0.1,1e-45,3.4028235e38,-0.0", "0.1, 1e-45, 3.4028235e38, -0.0"),
        ("f64", "0.1,nan,inf,-inf", "0.1, \"nan\", \"inf\", \"-inf\""),
    ];
    for (ty, typed, list) in rows {
        let printed = Folder::echoing(ty).run(&format!("--json --in a={typed}")).ok();
        assert_eq!(printed, format!("{{\"a\": [{list}]}}\n"));
        serde_json::from_str::<serde_json::Value>(&printed).unwrap();
    }
}
