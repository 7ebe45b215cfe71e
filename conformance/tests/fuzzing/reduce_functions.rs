//! The reducer, on functions, tables, vectors, and files of several kernels.

use std::process::Command;

use twinlane::ir::Program;
use twinlane::ir::internal::{Head, Op};
use twinlane_conformance::internal::FailureKind::Mismatch;
use twinlane_conformance::internal::{Column, Outline, Part};

use crate::reduce_mocks::*;

const CALLS: &str = r#"
const MASKS: u32[2][3] = [[1, 3, 7], [15, 31, 63]];
fn halve<T>(x: T, times: u32, unused: f32) -> T { return x >> times; }
fn gather(list: read u32x4[], seen: var u32, n: u32) -> u32x4 {
    var sum = u32x4(1);
    unroll(2) for i in 0..len(list) {
        seen += 1;
        if list[i].y == 77 { return sum; }
        sum += halve(list[i] & MASKS[i % 2][n % 3], n, 1.5);
    }
    return sum;
}
kernel k(list: read u32x4[], out: output u32[16], count: output u32[4]) workgroup(4) subgroup(4) threads(4) {
    shared tile: u8[2][4];
    var seen = 0;
    tile[1][lid.x] = 3;
    store4(out, gid.x * 4, if gid.x < 3 { gather(list, seen, gid.x + tile[1][lid.x]) } else { u32x4(9) });
    count[gid.x] = subgroup_add(seen);
    assert(seen < 99, "saw {} of {}", seen, len(list));
}
test "it" { list = random(24, seed 3); }"#;

/// Rotates in place of `>>`, in the functions that `is_wrong` picks by whether they are inlined.
fn rotating_in_functions(is_wrong: fn(bool) -> bool) -> Column {
    faulty("mock", simulator(), move |outline: &mut Outline, _| {
        let (program, mut is_chosen) = (outline.program(), false);
        for entry in &mut outline.entries {
            match entry.part {
                Part::Function { id, .. } => is_chosen = is_wrong(program.functions()[id].is_small()),
                _ if is_chosen && applies(&entry.part, Op::Shr) => {
                    entry.part = Part::Term(Head::Apply(Op::Rotr))
                }
                _ => {}
            }
        }
        Ok(())
    })
}

#[test]
fn calls_that_do_not_matter_go() {
    let case = reduced(CALLS, &[&rotating("mock", simulator())], Mismatch).text;
    let words = ["fn ", "const ", "shared ", "subgroup", "unroll", "assert", "region"];
    assert!(statements(&case) == 1 && !words.iter().any(|word| case.contains(word)), "{case}");
}

#[test]
fn a_function_that_matters_loses_its_parameters() {
    let case = reduced(CALLS, &[&rotating_in_functions(|_| true)], Mismatch).text;
    let program: Program = case.parse().unwrap();
    let [function] = program.functions()[..] else { panic!("{case}") };
    assert!(function.params().len() <= 1 && statements(&case) == 2, "{case}");
}

#[test]
fn a_function_that_must_not_be_inlined_shrinks_all_the_same() {
    let long =
        CALLS.replace("{ return x >> times; }", &format!("{{ return x >> times{}; }}", " + 0".repeat(300)));
    let case = reduced(&long, &[&rotating_in_functions(|is_small| !is_small)], Mismatch);
    assert!(case.text.contains("var padding") && statements(&case.text) == 4, "{}", case.text);
    assert!(!case.text.contains(" + ") && case.trials < 600, "{case:?}");
}

#[test]
fn inputs_of_vectors_shrink_by_whole_elements() {
    let text = "kernel k(a: read i32x2[], out: output i32x2[len(a)]) workgroup(8) { out[gid.x] = a[gid.x]; }
                test \"it\" { a = range(16); }";
    let column = faulty("mock", simulator(), |outline, _| {
        *outline = Outline::of(&outline.program().to_string().replace("= a[", "= -a[").parse()?);
        Ok(())
    });
    let case = reduced(text, &[&column], Mismatch).text;
    assert!(case.contains("a = [0, 1];") && case.contains("expect out = [0, 1];"), "{case}");
}

#[test]
fn a_file_with_kernels_uses_and_settings_becomes_one_case() {
    let folder = tempfile::tempdir().unwrap();
    let library = "fn put(a: read_write u32[], at: u32, value: u32) { a[at] = value; }";
    let text = r#"use "library.lane";
        const WIDTH = 8;
        kernel sound(out: output u32[8]) workgroup(8) { put(out, gid.x, 1); }
        test "passes" {}
        kernel folded(out: output u32[8]) workgroup(8) threads(8) { put(out, gid.x % WIDTH, gid.x); }
        test "passes too" {}
        test "races" { set WIDTH = 2; }"#;
    std::fs::write(folder.path().join("library.lane"), library).unwrap();
    std::fs::write(folder.path().join("main.lane"), text).unwrap();
    let run = |line: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conformance"));
        let output =
            command.current_dir(&folder).args(line.split(' ')).args(["--backends", "reference"]).output();
        let output = output.unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    for (flags, words) in [
        ("--kernel sound", "no test fails"),
        ("--kernel sund", "sound"),
        ("--filter passes", "no test fails"),
        ("-o library.lane", "library.lane"),
    ] {
        let (is_written, message) = run(&format!("reduce main.lane {flags}"));
        assert!(!is_written && message.contains(words), "{flags}: {message}");
    }
    assert!(run("reduce main.lane --filter passes --set WIDTH=1 -o by_flag.lane").0);
    assert!(run("reduce main.lane -o by_test.lane").0);
    assert_eq!(std::fs::read_to_string(folder.path().join("library.lane")).unwrap(), library);
    std::fs::remove_file(folder.path().join("library.lane")).unwrap();
    for name in ["by_flag.lane", "by_test.lane"] {
        let (passes, report) = run(name);
        assert!(!passes && report.contains("a race on out[0]"), "{report}");
        assert_eq!(statements(&std::fs::read_to_string(folder.path().join(name)).unwrap()), 1);
    }
}

#[test]
fn tiles_shrink_with_their_workgroup() {
    let text = r#"
        fn turned<T>(t: tile<T, 16, 8>) -> tile<T, 8, 16> { return transpose(t); }
        kernel k(a: read u8[], out: output u32[64]) workgroup(8, 2) {
            var sum: tile<u32, 8, 8> = 1;
            for base in 0..32 step 16 {
                let right = load_tile<16, 8>(a, base, 0, 32, 8);
                sum = mma(turned(right), right, sum);
            }
            store_tile(out, 0, 0, 8, 8, sum + (row_max(sum) >> 3));
        }
        test "it" { a = random(256, seed 3); }"#;
    let case = reduced(text, &[&rotating("mock", twinlane::ReferenceBackend::default())], Mismatch).text;
    assert!(statements(&case) == 1 && case.contains("workgroup(1)") && case.contains(", 1, 1>"), "{case}");
}
