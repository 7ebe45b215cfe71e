//! `format_lane`: the style, and that only space changes.

use twinlane_ir::{Reader, format_lane};

use crate::support::{Random, cases};

/// Checks all that must hold of any text that can be formatted.
#[track_caller]
pub fn assert_harmless(text: &str) -> Option<String> {
    let parse = |text| Reader::new().parse("k.lane", text).map(|module| module.kernels().to_vec()).ok();
    let Ok(tidy) = format_lane("k.lane", text) else {
        assert!(parse(text).is_none(), "{text}");
        return None;
    };
    let visible = |text: &str| text.replace(char::is_whitespace, "");
    assert_eq!(visible(&tidy), visible(text), "{text}");
    assert_eq!(parse(&tidy), parse(text), "{text}");
    assert_eq!(format_lane("k.lane", &tidy).unwrap(), tidy, "{text}");
    Some(tidy)
}

#[track_caller]
fn assert_formats(text: &str, tidy: &str) {
    assert_eq!(assert_harmless(text).unwrap_or_else(|| format_lane("k.lane", text).unwrap()), tidy);
}

#[test]
fn spaces() {
    for line in [
        "use \"not/there.lane\";",
        "const T: f32x2[2][1] = [[f32x2(-1, - 2)], [-V]];",
        "fn f<A, B>(a: var A, m: read B[][]) -> ::f32 { return -a.x * !g<A>(m[0][1].y) - 1; }",
        "fn step() { step(1); for i in 0..step step -1 {} unroll(2) for j in ::gid.x..len(a) step (2) {} }",
        "fn f() { x[i] >>= if (a) { #1(b) } else if c < d { -1 } else { #1 } - bitcast<u32>(1 .x); }",
        "kernel k(a: read u32[] @3, n: u32) workgroup(8, 8) subgroup(4) floats(native) threads(n) {}",
        "test \"t\" grid(2) { a = [-1; 2 * N]; b = random(4, seed (N)); expect c[0..2] = [1] within -0.0 abs; }",
    ] {
        let tidy = format!("{line}\n");
        assert_formats(line, &tidy);
        let marks = ['(', ')', '[', ']', '{', '}', ',', ';', '@'];
        let loose =
            marks.iter().fold(line.to_owned(), |text, &mark| text.replace(mark, &format!(" \t{mark}  ")));
        assert_formats(&loose, &tidy);
    }
    assert_formats(
        "fn f(a:u32)->u32{a=a-1<<2;g(a<b,c>(d));g(a <b,c>(d));}",
        "fn f(a: u32) -> u32 { a = a - 1 << 2; g(a<b, c>(d)); g(a < b, c > (d)); }\n",
    );
}

#[test]
fn lines_and_comments() {
    let text = "

// About the file.


const A = 1; // one
const LONGER = 2;      // two
type T = f32; type U = T;
kernel k(a: read u32[],
b: read u32[])
        workgroup(1)
    {

  /* kept
     as it is */
let x = a[0] +
b[0]; let y = min( // why
x,
1
)
;
if x > 0
{ return; }
else { x = 1;


  y = 2; // last

}
else_ = if x { 1
} else { 2 };
while x { if y { break; }
      // Before the end.
}
}   // done   ";
    let tidy = "// About the file.

const A = 1;      // one
const LONGER = 2; // two
type T = f32;
type U = T;
kernel k(a: read u32[],
    b: read u32[])
    workgroup(1)
{
    /* kept
     as it is */
    let x = a[0] +
        b[0];
    let y = min( // why
        x,
        1
    );
    if x > 0 { return; }
    else {
        x = 1;

        y = 2; // last
    }
    else_ = if x {
        1
    } else { 2 };
    while x {
        if y { break; }
        // Before the end.
    }
} // done
";
    assert_formats(text, tidy);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_formats(&windows(text), &windows(tidy));
    assert_formats("", "");
    assert_formats("  // alone", "// alone\n");
}

#[test]
fn faults_of_syntax_are_refused_and_those_of_names_are_not() {
    let error =
        format_lane("k.lane", "fn f() { let x = ; }\nconst N = 1\ntest \"t\" { a = [1 2]; }").unwrap_err();
    assert_eq!(
        Vec::from_iter(error.faults().filter_map(|it| it.line_and_column())),
        [(1, 18), (3, 1), (3, 19)]
    );
    assert_formats("fn f(a: Real) { g<T, U>(N); f(a); }", "fn f(a: Real) { g<T, U>(N); f(a); }\n");
}

#[test]
fn every_case_with_comments_and_breaks_anywhere() {
    let mut random = Random(1);
    for case in cases().iter().filter(|case| case.len() < 20_000) {
        assert!(assert_harmless(case).is_some() || case.contains("expect error"), "{case}");
        let code = case.lines().filter(|line| !line.contains("//")).collect::<Vec<_>>().join("\n");
        let gaps = [
            " ",
            " ",
            " ",
            " ",
            "\n",
            "\n\n\n",
            "\r",
            " // a\n",
            "\n// b\n",
            " /* c */ ",
            "\n/* d\n*/",
            "/**/\n",
        ];
        let pieces = code.split_inclusive([' ', '(', ')', '[', ']', '{', '}', ';']);
        assert_harmless(&String::from_iter(pieces.flat_map(|piece| [piece, random.pick(&gaps)])));
    }
}
