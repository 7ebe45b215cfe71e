//! What a program does once another is composed into it.

use twinlane::ir::{Composition, ErrorKind, NodeKind};
use twinlane::prelude::*;
use twinlane::{Arch, Dialect, Options, Target};
use twinlane_conformance::internal::{Column, run_text};
use walkdir::WalkDir;

fn program(text: &str) -> Program {
    format!("kernel {text}").parse().unwrap()
}

/// The results, from a program that also compiles for both targets.
fn run(program: &Program, inputs: &[&[u32]], config: DispatchConfig) -> Vec<Vec<u32>> {
    for target in [Target::Ptx(Arch::default()), Target::Wgsl(Dialect::Standard)] {
        twinlane::compile(program, target, &Options::default()).unwrap();
    }
    assert_eq!(program.to_string().parse::<Program>().unwrap(), *program);
    let bytes = |input: &&[u32]| input.iter().flat_map(|word| word.to_le_bytes()).collect();
    let results =
        ReferenceBackend::default().dispatch(program, &Vec::from_iter(inputs.iter().map(bytes)), &config);
    let words = |bytes: &Vec<u8>| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    results.unwrap_or_else(|error| panic!("{program}{error}")).iter().map(words).collect()
}

fn plain() -> DispatchConfig {
    DispatchConfig::default()
}

#[test]
fn a_guest_prints_the_hosts_values_in_its_own_words() {
    let host = program(r#"host(y: read u32[], p: u32) workgroup(1) threads(len(y)) { print("p = {}", p); }"#);
    let guest = program(
        r#"guest(x: read u32[], p: u32) workgroup(1) threads(len(x)) { print("x = {}, p = {}", x[gid.x], p); }"#,
    );
    let mapped = Composition::of(&guest).with_buffer("x", "y").with_param("p", Expr::u32(9));
    let (both, backend) = (host.compose(mapped).unwrap(), ReferenceBackend::default());
    backend.dispatch_typed(&both, &[&[3u32, 5]], &plain().with_param("p", 1u32)).unwrap();
    assert_eq!(backend.take_printed().unwrap().to_string(), "p = 1\nx = 3, p = 9\np = 1\nx = 5, p = 9\n");
}

#[test]
fn no_name_is_captured_either_way() {
    // Each has locals named as the other's arguments and as its own, and the mapping swaps names.
    let host = program(
        "host(x: output u32[2], y: read u32[], p: u32, q: u32) workgroup(2) {
            let y = y[gid.x] + 1; let extra = 7; let t = 9; let lid = 3; let q = q + lid; x[gid.x] = y + extra;
        }",
    );
    let guest = program(
        "guest(x: read u32[], y: read_write u32[], extra: output u32[len(x)], p: u32, q: u32) workgroup(2) {
            let t = x[gid.x]; extra[gid.x] = t;
            shared t: u32[2]; t[lid.x] = p;
            for x in 0..x[0] { for x in x..x + 1 { t[lid.x] += x; } }
            let x = q * 1000; y[gid.x] += x + t[lid.x] * 100;
        }",
    );
    let mapped = Composition::of(&guest).with_buffer("x", "y").with_buffer("y", "x");
    let both =
        host.compose(mapped.with_param("p", Expr::var("q")).with_param("q", Expr::var("p") + Expr::var("t")));
    let results = run(&both.unwrap(), &[&[3, 5]], plain().with_param("p", 1u32).with_param("q", 2u32));
    assert_eq!(results, [[10_811, 10_813], [3, 5]]);
}

#[test]
fn a_return_leaves_only_the_region() {
    let mark = program("mark(after: output u32[8]) workgroup(8) { barrier(); after[gid.x] = 1; }");
    for body in [
        "if i > 5 { return; } o[i] = 1; if i % 2 == 0 { return; } o[i] = 2; return; o[i] = 3;",
        "if i > 1 { if i > 4 { o[i] = 9; return; } o[i] = 1; } else { return; } o[i] += 10;",
        "for a in 0..3 { var b = 0; while b < 3 { if a * 3 + b == i + 3 { return; } o[i] += 1; b += 1; } o[i] += 100; } o[i] += 1000;",
        "for a in 0..9 { region \"r\" { if a == 3 { break; } if a == i { return; } } o[i] += 1; } o[i] += 50;",
        "if len(o) == 0 { return; } shared t: u32[8]; t[i] = i; barrier(); if i > 3 { o[i] = 77; return; } o[i] = t[7 - i];",
        "region \"r\" { o[i] = i; grid_barrier(); if i > 3 { return; } o[i] += 10; } o[i] += 100;",
        "let returned = 5; if atomic_add(o[i], returned) == 0 { return; }",
    ] {
        let guest = program(&format!("guest(o: output u32[8]) workgroup(8) {{ let i = gid.x; {body} }}"));
        let both = Program::wrapped(vec![], [8, 1, 1], vec![]).compose(Composition::of(&guest)).unwrap();
        let all = both.compose(Composition::of(&mark)).unwrap();
        assert_eq!(run(&all, &[], plain()), [run(&guest, &[], plain()).remove(0), vec![1; 8]], "{all}");
    }
}

#[test]
fn a_return_of_the_host_does_not_skip_the_guest() {
    let mark = program("mark(after: output u32[8], p: u32) workgroup(8) { barrier(); after[gid.x] = p; }");
    for body in [
        "if i > 5 { return; } let p = i + 1; o[i] = p;",
        "let p = i + 1; if i > 1 { if i > 4 { o[i] = 9; return; } o[i] = 1; } else { return; } o[i] += 10;",
        "for a in 0..9 { if a == i { return; } o[i] += 1; } let q = i; let p = q + 1;",
        "let p = 0; o[i] = p + 4; if i == 2 { return; } let p = i + 1; o[i] += p;",
        "if len(o) == 0 { return; } shared t: u32[8]; t[i] = i; barrier(); o[i] = t[7 - i]; let p = i + 1;",
        "let p = i + 1; o[i] = 5; return;",
    ] {
        let host = program(&format!("host(o: output u32[8]) workgroup(8) {{ let i = gid.x; {body} }}"));
        let both = host.compose(Composition::of(&mark).with_param("p", Expr::var("p"))).unwrap();
        assert_eq!(
            run(&both, &[], plain()),
            [run(&host, &[], plain()).remove(0), Vec::from_iter(1..9)],
            "{both}"
        );
    }
}

#[test]
fn a_value_that_the_host_never_reached_is_zero() {
    let host = program("host(o: output u32[4]) workgroup(4) { if gid.x == 2 { return; } o[gid.x] = 7; }");
    let guest = program("guest(seen: output u32[4], p: u32) workgroup(4) { seen[gid.x] = p + 1; }");
    let late = host
        .clone()
        .with_body([host.body(), &[Node::let_bind("v", Expr::load("o", Expr::gid_x()))]].concat());
    let both = late.compose(Composition::of(&guest).with_param("p", Expr::var("v"))).unwrap();
    assert_eq!(run(&both, &[], plain()), [[7, 7, 0, 7], [8, 8, 1, 8]]);
}

#[test]
fn the_grid_covers_what_the_guards_of_each_part_call_for() {
    let count = |name: &str, threads: &str| {
        program(&format!(
            "{name}({name}_in: read u32[], {name}_count: output u32[1]) workgroup(4) {} {{
                if gid.x >= len({name}_in) {{ return; }}
                atomic_add({name}_count[0], 1);
            }}",
            threads.replace("IN", &format!("{name}_in"))
        ))
    };
    for host_threads in ["", "threads(len(IN))"] {
        for guest_threads in ["", "threads(len(IN))"] {
            let both = count("a", host_threads).compose(Composition::of(&count("b", guest_threads))).unwrap();
            assert_eq!(run(&both, &[&[0; 50], &[0; 9]], plain()), [[50], [9]], "{both}");
            assert_eq!(run(&both, &[&[0; 9], &[0; 50]], plain()), [[9], [50]], "{both}");
        }
    }
    let endless = program("endless(o: output u32[1]) workgroup(4) { atomic_add(o[0], gid.x); }");
    let error = count("a", "threads(len(IN))").compose(Composition::of(&endless)).unwrap_err();
    assert!(error.to_string().contains("add `threads`"), "{error}");
}

#[test]
fn a_part_keeps_the_extent_that_the_whole_would_hide() {
    let plain_part = program("each(y: output u32[3]) workgroup(4) { y[gid.x] = 1; }");
    for (body, sum) in [
        ("if lid.x == 0 { o[wid.x] = 1; }", 21),
        ("let ticket = atomic_add(next[0], 1); if ticket < 70 { atomic_add(o[0], 1); }", 70),
        ("region \"r\" { if gid.x < 70 { } else { return; } } atomic_add(o[0], 1);", 70),
    ] {
        let part =
            program(&format!("part(o: output u32[21], next: output u32[1]) workgroup(4) {{ {body} }}"));
        let total =
            |both: Result<Program, _>, at: usize| run(&both.unwrap(), &[], plain())[at].iter().sum::<u32>();
        assert_eq!(total(part.compose(Composition::of(&plain_part)), 0), sum, "{body}");
        assert_eq!(total(plain_part.compose(Composition::of(&part)), 1), sum, "{body}");
    }
}

#[test]
fn the_cases_that_return_or_share_pass_as_guests() {
    let (reference, mut count) = (Column::available(&["reference"]), 0);
    for entry in WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).into_iter().map(Result::unwrap) {
        let text = std::fs::read_to_string(entry.path()).unwrap_or_default();
        let Some((kernel, tests)) = text.split_once("\ntest ") else { continue };
        let is_quick = !entry.file_name().to_string_lossy().starts_with("large_");
        // Printing gives one kernel with its constants resolved, so the tests get those again.
        let is_whole =
            |line: &str| !["use ", "set ", "kernel "].iter().any(|it| line.trim_start().starts_with(it));
        let constants = kernel.lines().filter(|line| line.starts_with("const ") && !line.contains('['));
        if is_quick
            && text.lines().filter(|line| !is_whole(line)).count() == 1
            && ["return", "shared ", "const ", "subgroup("].iter().any(|word| kernel.contains(word))
            && !tests.contains("expect error")
        {
            let guest: Program = kernel.parse().unwrap();
            let both =
                Program::wrapped(vec![], guest.workgroup_size, vec![]).compose(Composition::of(&guest));
            let types = kernel.lines().filter(|line| line.starts_with("type "));
            let items: String = types.chain(constants).map(|line| format!("{line}\n")).collect();
            run_text(&format!("{items}{}\ntest {tests}", both.unwrap()), &reference, &plain())
                .assert_passed();
            count += 1;
        }
    }
    assert!(count > 10, "only {count} cases were found");
}

#[test]
fn a_guest_can_be_used_twice_and_the_grid_covers_both() {
    let total = program(
        "total(x: read u32[], sum: output u32[1], scale: u32) workgroup(4) threads(len(x)) {
            shared part: u32[1];
            atomic_add(part[0], x[gid.x] * scale);
            barrier();
            if lid.x == 0 { atomic_add(sum[0], part[0]); }
        }",
    );
    let squares = program(
        "squares(a: read u32[], b: output u32[len(a)]) workgroup(4) { b[gid.x] = a[gid.x] * a[gid.x]; }",
    );
    let first =
        Composition::of(&total).with_buffer("x", "b").with_param("scale", Expr::u32(1)).with_grid_barrier();
    let second = Composition::of(&total).with_renamed("sum", "other").with_renamed("scale", "by");
    let all = squares.compose(first).unwrap().compose(second).unwrap();
    let results = run(&all, &[&[1, 2, 3, 4, 5], &[1; 30]], plain().with_param("by", 2u32));
    assert_eq!(results, [vec![1, 4, 9, 16, 25], vec![55], vec![60]]);
    assert_eq!(Vec::from_iter(all.buffers.iter().map(BufferDecl::binding)), [0, 1, 2, 3, 4]);
    let last = all.body().last().unwrap().kind();
    assert!(matches!(last, NodeKind::Region { generator: "total", source_region: Some("squares"), .. }));
}

#[test]
fn an_added_output_has_its_length_in_the_hosts_terms() {
    let host = program("host(a: output u32[n + 1], n: u32) workgroup(2) threads(1) { a[0] = 6; }");
    let guest =
        program("guest(x: read u32[], o: output u32[len(x) * k], k: u32) workgroup(64) { o[gid.x] = k; }");
    let both =
        host.compose(Composition::of(&guest).with_buffer("x", "a").with_param("k", Expr::var("n"))).unwrap();
    assert_eq!(run(&both, &[], plain().with_param("n", 2u32)), [vec![6, 0, 0], vec![2; 6]]);
}

#[test]
fn what_does_not_fit_is_refused() {
    use ErrorKind::{Access, Header, Name, Type, Uniformity};
    let host = program("host(input: read u32[], out: output u32[4], n: u32) workgroup(4) { let m = gid.x; }");
    let guest = |text: &str| Composition::of(&program(&format!("guest{text}")));
    let with = |arguments: &str| guest(&format!("({arguments}) workgroup(4) {{}}"));
    for (composition, kind, words) in [
        (with("x: read u32[]").with_buffer("x", "inptu"), Name, "did you mean `input`?"),
        (with("rows: u32").with_param("row", Expr::u32(1)), Name, "did you mean `rows`?"),
        (with("").with_renamed("x", "y"), Name, "`guest` has no argument named `x`"),
        (with("n: u32"), Name, "`host` has an argument named `n` already"),
        (with("p: u32, q: u32").with_renamed("p", "q"), Name, "two arguments are named `q`"),
        (
            with("p: u32, q: u32").with_param("p", Expr::u32(1)).with_param("q", Expr::var("p")),
            Name,
            "unknown name `p`",
        ),
        (with("x: read f32[]").with_buffer("x", "input"), Type, "it holds `f32`, and that holds `u32`"),
        (with("p: f32").with_param("p", Expr::var("n")), Type, "must be `f32`, and this is `u32`"),
        (with("x: read_write u32[]").with_buffer("x", "input"), Access, "that is a `read` buffer"),
        (
            with("x: read u32[], y: output u32[4]").with_buffer("x", "out").with_buffer("y", "out"),
            Access,
            "both",
        ),
        (with("x: read u32[3]").with_buffer("x", "out"), Header, "a fixed length of 3"),
        (with("o: output u32[k], k: u32").with_param("k", Expr::var("m")), Header, "not a `u32` parameter"),
        (guest("() workgroup(8) { let i = lid.x; }"), Header, "the same `workgroup_size`"),
        (guest("() workgroup(8) { let i = workgroup_add(1); }"), Header, "the same `workgroup_size`"),
        (guest("() workgroup(4, 2) {}"), Header, "they differ on y or z"),
        (
            guest("(p: u32) workgroup(4) { if p > 0 { barrier(); } }").with_param("p", Expr::var("m")),
            Uniformity,
            "gid.x",
        ),
        (guest("() workgroup(4) { let x = m; }"), Name, "unknown name `m`"),
    ] {
        let error = host.compose(composition).unwrap_err();
        assert!(error.kind() == kind && error.message().contains(words), "{words}: {error:?}");
    }
}

#[test]
fn functions_and_tables_keep_their_own_names() {
    let host: Program = "const T: u32[2] = [1, 2];
        fn get(x: read u32[], i: u32) -> u32 { if i > 1 { return 0; } return x[i]; }
        kernel host(y: output u32[4]) workgroup(4) { if gid.x == 3 { return; } y[gid.x] = get(T, gid.x); }"
        .parse()
        .unwrap();
    let guest: Program = "const T: u32[4] = [10, 20, 30, 40];
        fn get(x: read_write u32[], y: u32) { if y == 20 { return; } x[gid.x] += y; }
        kernel guest(x: read_write u32[]) workgroup(4) { if gid.x == 0 { return; } get(x, T[gid.x]); }"
        .parse()
        .unwrap();
    let both = host.compose(Composition::of(&guest).with_buffer("x", "y")).unwrap();
    assert_eq!(run(&both, &[], plain()), [[1, 2, 30, 40]]);
}

#[test]
fn a_value_from_tables_and_plain_calls_is_worked_out_ahead_of_a_return() {
    let host: Program = "fn double(v: u32x2) -> u32 { return v.x * v.y; }
        fn count(n: u32) -> u32 { var i = 0; while i != n { i += 1; } return i; }
        kernel host() workgroup(2) {
            if gid.x == 0 { return; }
            const T: u32[2] = [3, 4];
            let plain = if true { double(u32x2(T[gid.x], len(T))) } else { 0 };
            let looping = count(5);
        }"
    .parse()
    .unwrap();
    let guest = program("guest(o: output u32[2], p: u32, q: u32) workgroup(2) { o[gid.x] = 10 * p + q; }");
    let given =
        Composition::of(&guest).with_param("p", Expr::var("plain")).with_param("q", Expr::var("looping"));
    assert_eq!(run(&host.compose(given).unwrap(), &[], plain()), [[60, 85]]);
}

#[test]
fn the_whole_takes_the_subgroup_size_that_a_part_asks_for() {
    let sums = program("sums(o: output u32[16]) workgroup(16) subgroup(8) { o[gid.x] = subgroup_add(1); }");
    let any = program("any() workgroup(16) {}");
    for (host, guest) in [(&any, &sums), (&sums, &any)] {
        assert_eq!(run(&host.compose(Composition::of(guest)).unwrap(), &[], plain()), [[8; 16]]);
    }
    let error = any.with_subgroup_size(4).compose(Composition::of(&sums)).unwrap_err();
    assert!(error.message().starts_with("`sums` has subgroups of 8 and can't run in those of 4"), "{error}");
}
