//! `twinlane diff`.

use crate::support::{Folder, SAXPY};

fn changed(diff: &str) -> Vec<&str> {
    diff.lines().skip(2).filter(|line| line.starts_with(['-', '+'])).collect()
}

/// What a unified diff makes of `old`.
fn patched(old: &str, diff: &str) -> String {
    let (mut old, mut new) = (old.lines().zip(1..).peekable(), Vec::new());
    for line in diff.lines().skip(2) {
        let (mark, text) = line.split_at(1);
        if mark == "@" {
            let start: usize = line[4..].split([',', ' ']).next().unwrap().parse().unwrap();
            new.extend(std::iter::from_fn(|| old.next_if(|&(_, at)| at < start)).map(|(kept, _)| kept));
        }
        if mark == " " || mark == "-" {
            assert_eq!(old.next().unwrap().0, text);
        }
        if mark == " " || mark == "+" {
            new.push(text);
        }
    }
    new.into_iter().chain(old.map(|(kept, _)| kept)).map(|line| format!("{line}\n")).collect()
}

#[test]
fn it_turns_what_emit_prints_for_one_side_into_the_other() {
    let folder = Folder::with(SAXPY);
    folder.write("other.lane", SAXPY.replace("fma(a,", "fma(-a,"));
    let rows = [
        ("wgsl", "other.lane", "other.lane --target wgsl"),
        ("ir", "other.lane", "other.lane --target ir"),
        ("ptx", "--against -O0", "k.lane --target ptx -O 0"),
        ("lowered -O 0", "--against=-O1", "k.lane --target lowered -O 1"),
        ("ptx", "--against=--target=wgsl", "k.lane --target wgsl"),
        (
            "ptx --unchecked -O 1 --any-grid",
            "other.lane --against=--arch=sm_90",
            "other.lane --target ptx --unchecked -O 1 --any-grid --arch sm_90",
        ),
    ];
    for (both, rest, second) in rows {
        let diff = folder.twinlane(&format!("diff k.lane --target {both} {rest}")).ok();
        let old = folder.twinlane(&format!("emit k.lane --target {both}")).ok();
        assert!(diff.starts_with("--- k.lane\n+++ "), "{diff}");
        assert_eq!(patched(&old, &diff), folder.twinlane(&format!("emit {second}")).ok(), "{rest}");
    }
}

#[test]
fn equal_text_gives_no_output() {
    let run = Folder::with(SAXPY).piped("diff k.lane - --target ptx", format!("// a remark\n{SAXPY}"));
    assert_eq!((run.code, &*run.out, &*run.err), (0, "", "no differences\n"));
}

#[test]
fn ignoring_numbers_leaves_the_real_changes() {
    let kernel = |first: &str, last: &str| {
        format!(
            "kernel k(o: output u32[8], a: u32, b: u32) workgroup(1) {{ {first}
                o[1] = (a * b) ^ 9; o[2] = (a * b) | 77; o[3] = (a + b) & 55; o[4] = {last}; }}"
        )
    };
    let folder = Folder::with(&kernel("", "(a * b) - (a + b)"));
    folder.write("longer.lane", kernel("o[0] = popcount(a);", "(a * b) - (a + b)"));
    folder.write("swapped.lane", kernel("", "(a + b) - (a * b)"));
    for (target, later, subtraction) in
        [("ptx", "xor", "sub."), ("lowered", " ^ ", " - "), ("wgsl", " ^ ", " - ")]
    {
        let shows = |arguments: &str, word| {
            let diff = folder.twinlane(&format!("diff k.lane {arguments} --target {target}")).ok();
            changed(&diff).iter().any(|line| line.contains(word))
        };
        assert!(shows("longer.lane", later), "{target}");
        assert!(!shows("longer.lane --ignore-numbering", later), "{target}");
        assert!(shows("swapped.lane --ignore-numbering", subtraction), "{target}");
    }
}

#[test]
fn it_says_which_side_or_option_is_wrong() {
    let folder = Folder::echoing("f64");
    folder.write("bad.lane", "kernel");
    let rows = [
        ("--target ptx", 2, "nothing to compare with"),
        ("--target ptx --against=--uncheck", 2, "'--unchecked'"),
        ("--target wgsl --against=--arch=sm_90", 2, "--arch is for"),
        ("bad.lane --target ptx", 1, "bad.lane:1:7"),
        ("--target wgsl --dialect naga --against=--dialect=standard", 1, "k.lane --dialect=standard: "),
    ];
    for (arguments, code, words) in rows {
        folder.twinlane(&format!("diff k.lane {arguments}")).refused(code, words);
    }
}
