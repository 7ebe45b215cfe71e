//! What the optimiser removes. That it removes no more is for the cases and the random programs to show.

use twinlane::OptLevel;

use crate::options;

/// The instructions of `body`, lowered, each without its result's name.
fn lowered(body: &str, level: OptLevel) -> Vec<String> {
    let header = "kernel k(a: read u32[], b: read u32[16], out: output u32[len(a)], n: u32) workgroup(16)";
    let program = format!("{header} {{ {body} }}").parse().unwrap();
    let text = twinlane::lowered_text(&program, &options(|options| options.opt_level = level)).unwrap();
    let lines =
        text.lines().skip_while(|line| !line.starts_with("kernel")).filter(|line| line.starts_with(' '));
    lines.map(|line| line.split_once(" = ").map_or(line, |(_, rest)| rest).trim().to_owned()).collect()
}

fn count(body: &str, part: &str) -> usize {
    lowered(body, OptLevel::O2).iter().filter(|line| line.contains(part)).count()
}

#[test]
fn checks_that_cannot_fail_are_removed() {
    let bodies = [
        "if gid.x < len(a) { out[gid.x] = a[gid.x]; }",
        "if gid.x >= len(out) { return; } out[gid.x] = a[gid.x];",
        "if gid.x < min(n, len(a)) { out[gid.x] = b[n & 15] + b[lid.x] + b[n % 16] + b[n >> 28]; }",
        "for i in 0..len(a) { out[i] = a[i / 2]; }",
        "for i in 1..len(a) { out[i] = a[i - 1]; }",
        "var i = 0; while i < len(a) { out[i] = 1; i += 2; }",
        "var low = 0; var high = len(a); while low < high { let middle = low + (high - low) / 2;
            if a[middle] < n { low = middle + 1; } else { out[middle] = 1; high = middle; } }",
        "var top = len(a); while top > 0 { top -= 1; out[top] = 1; }",
        "if len(a) > 0 { out[n % len(a)] = a[0]; }",
        "if len(a) > 7 && n < 4 { for i in 0..4 { out[n + i] = b[n * 4 + i]; } }",
    ];
    for body in bodies {
        assert_eq!(count(body, " if "), 0, "{body}: {:#?}", lowered(body, OptLevel::O2));
        assert!(lowered(body, OptLevel::O0).iter().any(|line| line.contains(" if ")), "{body}");
    }
}

#[test]
fn checks_that_can_fail_stay() {
    assert_eq!(count("if gid.x <= len(a) { out[gid.x] = 1; }", " if "), 1);
    assert_eq!(count("var top = len(a); while top > 0 { top -= 2; out[top] = 1; }", " if "), 1);
    assert_eq!(count("var top = len(a); while top > 1 { out[top - 1] = 1; top = n; }", " if "), 1);
    assert_eq!(count("if n + 1 < len(a) { out[n] = 1; }", " if "), 1);
    assert_eq!(count("if n < len(a) { out[n] = 1; } out[n] = 2;", " if "), 1);
}

#[test]
fn guards_of_divisions_shifts_and_steps_are_removed() {
    let body = "for i in 1..32 step 3 { out[0] = (n / i) << i; }";
    assert_eq!(count(body, "max(") + count(body, " & ") + count(body, "ceiling"), 0);
    let body = "for i in 0..n step 3 { out[0] = (n / i) << i; }";
    assert_eq!([count(body, "max("), count(body, " & "), count(body, "ceiling")], [1; 3]);
}

#[test]
fn constants_fold_through_variables_and_branches() {
    let body = "var x = 6; x *= 7; if len(a) > 0 && x > 40 { if x == 1 { out[0] = 1; } else { out[0] = x + n * 0; } }";
    assert_eq!(lowered(body, OptLevel::O2)[3..], ["store out[0], 42", "}"]);
}

#[test]
fn equal_values_are_computed_once_but_writable_memory_is_read_again() {
    let body = "out[0] = b[lid.x] * n + out[1]; out[2] = b[lid.x] * n + out[1];";
    assert_eq!([count(body, "load b"), count(body, " * "), count(body, "load out")], [1, 1, 2]);
}

#[test]
fn what_no_effect_needs_is_removed() {
    let body = "var sum = 0; var notes: u32[4];
        for i in 0..n { if a[i] > 3 { break; } sum += a[i]; notes[i] = sum; }
        if len(a) > 0 { out[0] = 1; }";
    assert_eq!(lowered(body, OptLevel::O2).len(), 5, "{:#?}", lowered(body, OptLevel::O2));
}

#[test]
fn a_kernel_that_writes_nothing_is_launched_if_it_may_not_end() {
    let launches = |body: &str| {
        let program = format!("kernel k(out: output u32[1]) workgroup(1) {{ {body} }}").parse().unwrap();
        let compiled =
            twinlane::compile(&program, twinlane::Target::Ptx(Default::default()), &Default::default());
        compiled.unwrap().plan().actions.len()
    };
    assert_eq!([launches("while true {}"), launches("return;")], [1, 0]);
}
