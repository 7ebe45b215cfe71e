//! Texts far past a limit, or full of faults: parsing refuses them, in little more memory than a copy takes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use twinlane_ir::ErrorKind::{self, Header, Limit, Syntax};
use twinlane_ir::internal::LaneFile;
use twinlane_ir::{Error, Program, Reader};

use crate::support::kernel;

const MILLION: usize = 1_000_000;

thread_local! {
    /// The bytes that this thread holds, and the most that it has held.
    static HELD: Cell<(isize, isize)> = const { Cell::new((0, 0)) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn count(bytes: isize) {
    let (now, peak) = HELD.get();
    HELD.set((now + bytes, peak.max(now + bytes)));
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(-layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

/// What `work` gives, which may take a copy of `text` and 32 MB.
#[track_caller]
fn frugally<T>(text: &str, work: impl FnOnce(&str) -> T) -> T {
    HELD.set((0, 0));
    let result = work(text);
    let peak = HELD.get().1.unsigned_abs();
    assert!(peak < text.len() + (32 << 20), "{peak} bytes for a text of {}", text.len());
    result
}

#[track_caller]
fn assert_refused(text: &str, kind: ErrorKind, message: &str, place: (usize, usize)) {
    let error = frugally(text, |text| Program::parse("k.lane", text)).unwrap_err();
    assert_eq!((error.kind(), &*error.message(), error.line_and_column()), (kind, message, Some(place)));
}

fn read(text: &str) -> Result<LaneFile, Error> {
    frugally(text, |text| LaneFile::parse("k.lane", text))
}

#[test]
fn the_statement_past_the_limit_is_named() {
    let text = kernel(&format!("region \"r\" {{\n{}}}", "n = 1;\n".repeat(2 * MILLION)));
    assert_refused(&text, Limit, "too many statements: the limit is 1000000", (MILLION + 2, 1));
    assert_eq!(Program::parse("k.lane", &text).unwrap_err().region_path(), ["r".into()]);
}

#[test]
fn functions_and_used_files_count_together() {
    let too_many = "too many statements: the limit is 1000000";
    let function = |name| format!("fn {name}(n: var u32) {{\n{}}}\n", "n = N;\n".repeat(MILLION / 2 + 1));
    let text = format!("const N = 1;\n{}{}{}", function("f"), function("g"), kernel(""));
    assert_refused(&text, Limit, too_many, (MILLION + 5, 1));
    assert_eq!(LaneFile::check_start("k.lane", &text).unwrap_err().kind(), Limit);

    let reader =
        Reader::new().loader(move |_: &std::path::Path| Ok("const N = 1;".to_owned() + &function("f")));
    let error = frugally("use \"a\"; use \"b\";", |text| reader.parse("k.lane", text)).unwrap_err();
    assert!(error.message() == too_many && error.to_string().contains("b:500001:1"), "{error}");

    assert_refused(
        &"type T = u8;\n".repeat(200_000),
        Limit,
        "too many items: the limit is 100000",
        (100_001, 1),
    );
}

#[test]
fn a_long_text_with_definitions_is_read_or_has_its_faults_told() {
    let text = format!(
        "{}{}fn min(n: u32) -> u32 {{ return n; }} const N = 1 + 1;",
        kernel("var t: u32[N]; t[0] = min(N);"),
        " ".repeat(3 * MILLION)
    );
    assert_eq!(
        Program::parse("k.lane", &text).unwrap(),
        Program::parse("k.lane", &text.replace("  ", "")).unwrap()
    );
    let error =
        Program::parse("k.lane", &text.replace("return n;", "return n").replace("(N);", "(N;")).unwrap_err();
    assert_eq!(Vec::from_iter(error.faults().map(|it| it.line_and_column().unwrap().0)), [2, 3]);
    let file = LaneFile::parse("k.lane", &format!("{text} kernel broken() workgroup(1) {{ 1; }}")).unwrap();
    assert!(file.kernels.len() == 2 && file.kernels.iter().all(|kernel| kernel.program.is_err()));
}

#[test]
fn operations_count_as_the_verifier_has_them() {
    let too_many = "too many operations: the limit is 8000000";
    // Reading a variable or a parameter is an operation, and `&&` is three.
    for body in [
        format!("let x = n{};", "+n".repeat(4_000_001)),
        format!("let t = true; let x = t{};", "&&t".repeat(2_700_000)),
    ] {
        let column = body.find("let x").unwrap() + 1;
        assert_refused(&kernel(&body), Limit, too_many, (2, column));
    }
    // Using a constant is none. The text is cut short, so that no tree need be built to see that.
    let within = format!("let c = n; let x = c{}", "+c".repeat(4_100_000));
    LaneFile::check_start("k.lane", &kernel(&format!("{within}; a; b; c; d;"))).unwrap();
}

#[test]
fn what_is_worked_out_again_is_counted_too() {
    let sum = format!("let c = n{};\nvar x = c;", "+n".repeat(1_500_000));
    let again = "grid_barrier();\nout[0] = x;\n";
    let message = "too many operations, with those that are worked out again after grid-wide points: \
                   the limit is 8000000; pass it through a buffer";
    assert_refused(&kernel(&format!("{sum}{again}{again}")), Limit, message, (6, 1));
    LaneFile::check_start("k.lane", &kernel(&format!("{sum}{again} x = 0; {again} a; b; c; d;"))).unwrap();
}

#[test]
fn a_header_past_a_limit() {
    let text = format!("kernel k({}) workgroup(1) {{}}", "p: u32, ".repeat(MILLION));
    assert_refused(&text, Limit, "too many arguments: the limit is 4096", (1, 8));
    let half = " + 1 ".repeat(MILLION / 4);
    let text = format!("kernel k(o: output u32[1{half}]) workgroup(1)\nthreads(1{half}) {{}}");
    assert_refused(
        &text,
        Header,
        "in a launch expression of `k`: too many terms: the limit is 1000000",
        (2, 9),
    );
    let text = format!("kernel k(o: read u32[] @65536) workgroup(1) {{ {} }}", "let x = 1;".repeat(MILLION));
    assert_refused(&text, Header, "`o` has binding 65536, and the limit is 65535", (1, 10));
}

#[test]
fn a_small_limit_is_found_after_a_long_kernel() {
    let past = |end: &str| kernel(&format!("{}\n{end}", "out[n] = n + 1;".repeat(MILLION / 2)));
    let private = "too many bytes of private arrays (8200): the limit is 8192";
    assert_refused(&past("var p: f64[1025];"), Limit, private, (3, 1));
    let deep = "too many `if`s and loops within each other: the limit is 48";
    assert_refused(&past(&"while true {\n".repeat(49)), Limit, deep, (51, 1));
    let in_else =
        |levels, after: &str| "if n > 0 { } else {".repeat(levels) + &format!("{after}}}\n").repeat(levels);
    assert_refused(&past(&in_else(49, "return;")), Limit, deep, (51, 1));
    for within in [in_else(48, "out[0] = 1;"), in_else(200, "")] {
        LaneFile::check_start("k.lane", &past(&within)).unwrap();
    }
}

#[test]
fn endless_faults() {
    let brackets = "too many brackets within each other: the limit is 8000000";
    assert_refused(&kernel(&format!("n = {}", "(".repeat(9 * MILLION))), Limit, brackets, (2, 1));
    let stray = "the character '$' has no meaning here";
    assert_refused(&kernel(&"$".repeat(4 * MILLION)), Syntax, stray, (2, 1));
    let quotes = format!("n = \"{} test", "\\\"".repeat(MILLION));
    assert_refused(&kernel(&quotes), Syntax, "this text never ends; close it with \"", (2, 5));
    let call = format!("let c = 1;\nn = min({});", "c,".repeat(2 * MILLION));
    assert_refused(&kernel(&call), Syntax, "`min` takes 2 arguments, not 100 or more", (3, 5));
    let error = read(&kernel(&"n n;\n".repeat(MILLION - 1))).unwrap().kernels.remove(0).program.unwrap_err();
    assert_eq!(error.faults().count(), 20);
}

#[test]
fn tests_cost_nothing_where_they_are_not_wanted() {
    let data = format!("test \"long\" {{ a = [{}]; }}\n", "1,".repeat(2 * MILLION));
    frugally(&(kernel("") + &data), |text| Program::parse("k.lane", text)).unwrap();

    let past = kernel(&(" ".repeat(3 * MILLION) + &"while true {".repeat(49)));
    for text in [format!("{data}{past}"), format!("{past}{data}"), format!("{past} test \"runs\" {{}}")] {
        assert_eq!(read(&text).unwrap_err().kind(), Limit);
    }
    let expecting = "test \"refused\" { expect error \"too many\"; }";
    let file = read(&format!("{expecting}{past}{expecting}")).unwrap().kernels.remove(0);
    assert_eq!((file.program.unwrap_err().kind(), file.tests.len()), (Limit, 2));
}

#[test]
fn the_start_of_a_file_within_the_limits_is_never_refused() {
    let (open, close) = ("if true {".repeat(48), "}".repeat(47));
    let text = kernel(&format!("{open} }} /* c */ else if true {{}} {close}"));
    Program::parse("k.lane", &text).unwrap().verify().unwrap();
    (0..text.len()).for_each(|end| LaneFile::check_start("k.lane", &text[..end]).unwrap());
    assert!(LaneFile::check_start("k.lane", &text.replace("else if", "else { while")).is_err());
}
