//! A count that is over the verifier's would refuse a valid kernel. One that is under costs the memory of a tree.

use std::fs;

use twinlane_ir::Program;
use twinlane_ir::internal::{census_counts, raw, verify};

/// The statements, the steps and the steps replayed: as the census has them, and as the verifier does.
fn counts(text: &str) -> Option<[[usize; 3]; 2]> {
    let program: Program = text.parse().ok()?;
    let verified = verify(&program).ok()?;
    let replayed = verified.phases.iter().map(|phase| phase.replay.len()).sum();
    Some([census_counts(text)?, [program.walk().count(), verified.steps.len(), replayed]])
}

fn kernel(body: &str) -> String {
    format!("kernel k(a: read_write u32[], r: read u32[], n: u32) workgroup(1) {{ {body} }}")
}

#[track_caller]
fn assert_close(text: &str) {
    let [ours, theirs] = counts(text).unwrap();
    assert!(
        ours[0] == theirs[0] && ours[1] <= theirs[1] && ours[2] <= theirs[2],
        "{ours:?} {theirs:?}\n{text}"
    );
    let program: Program = text.parse().unwrap();
    let verified = verify(&program).unwrap();
    // Vectors, tiles, dimensions, `if`s with values and arms in a row take more steps. A label's uses are not counted.
    let has_more = verified.uses_vectors
        || verified.uses_tiles
        || !verified.shapes.is_empty()
        || raw::has_flow(&program);
    assert!(
        ours[1] == theirs[1] || has_more || text.matches("else if").count() >= 8 || text.contains('#'),
        "{text}"
    );
}

#[test]
fn the_conformance_cases() {
    let folders = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../conformance/cases")).unwrap();
    let kernels = concat!(env!("CARGO_MANIFEST_DIR"), "/../kernels").into();
    let folders = folders.map(|folder| folder.unwrap().path()).chain([kernels]);
    let files = folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten());
    let texts = files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok());
    let valid: Vec<String> = texts.filter(|text| counts(text).is_some()).collect();
    assert!(valid.len() > 100, "{}", valid.len());
    valid.iter().for_each(|text| assert_close(text));
}

#[test]
fn long_chains_and_shadowed_names() {
    let chain = |arms| "if n > 1 || n == -0 && true { a[0] += 1; } else ".repeat(arms);
    for body in [
        &format!("{} {{ {} {{ }} }}", chain(12), chain(3)),
        &format!("{} {{ a[1] = 1; }}", chain(9)),
        &format!("{} {{ {} {{ a[1] = 1; }} a[2] = 1; }}", chain(5), chain(5)),
        &format!("let x = n > 0 && #1(n{}) > 0; a[0] = #1;", " + 1".repeat(40)),
        "let `\\x61b` = n; let step = 1; for i in step..ab step step { let n = n - -n; a[i] = ab; }",
        "let gid = ::gid.x; let x = n; if n > 0 { var x = x; a[x] = gid; } else { a[x] = x -1; }",
        "var x = n + n; if n > 0 { x = 1; } else { x = 2; } grid_barrier(); a[0] = x;",
        "var x = n * n + n; while n > 0 { x = 1; } grid_barrier(); for i in 0..n { a[i] = x; x = i; }",
    ] {
        assert_close(&kernel(body));
    }
}

/// Some statements, with blocks of them down to `depth`. `draw` gives a number under its argument.
fn random_block(draw: &mut impl FnMut(usize) -> usize, depth: usize) -> String {
    let mut text = String::new();
    for _ in 0..draw(5) {
        let [x, y, z] = [(); 3].map(|()| ["x", "y", "z"][draw(3)]);
        let kind = draw(if depth == 0 { 6 } else { 12 });
        let [one, other] = [6, 10].map(|least| match kind >= least {
            true => random_block(draw, depth - 1),
            false => String::new(),
        });
        text += &match kind {
            0 | 1 => format!("{x} = {y} * {z} + n * n * n;"),
            2 => format!("{x} += {y};"),
            3 => format!("{x} = 1;"),
            4 => format!("let c = {y}; let d = c; var {x} = d;"),
            5 => ["break;", "continue;", "", ""][draw(4)].into(),
            6 => format!("if {x} > 0 {{ {one} }}"),
            7 => format!("while {x} > 0 {{ {one} }}"),
            8 => format!("for i in 0..n {{ {one} }}"),
            9 => format!("region \"r\" {{ {one} }}"),
            10 => format!("if n > 0 {{ {one} }} else {{ {other} }}"),
            _ => format!("if n > 0 {{ {one} }} else if {x} > 0 {{ {other} }}"),
        };
    }
    text
}

#[test]
fn random_flows_of_control_are_never_counted_over() {
    let (mut state, mut with_replays) = (1u64, 0);
    let mut draw = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as usize % bound
    };
    for _ in 0..20_000 {
        let [first, second] = [3, 1].map(|depth| random_block(&mut draw, depth));
        let text = kernel(&format!(
            "var x = n; var y = n; var z = n; {first} grid_barrier(); {second} grid_barrier(); a[0] = x;"
        ));
        let Some([ours, theirs]) = counts(&text) else { continue };
        assert!((0..3).all(|count| ours[count] <= theirs[count]), "{ours:?} {theirs:?}\n{text}");
        with_replays += usize::from(ours[2] > 0);
    }
    assert!(with_replays > 5000, "{with_replays}");
}

#[test]
fn replays_follow_every_arm() {
    let long = "x = x + n;".repeat(100);
    for arms in
        ["{ LONG } else { x = 1; }", "{ x = 1; } else if n > 1 { LONG } else { }", "{ } else { LONG }"]
    {
        let body = format!("var x = 0; if n > 0 {} grid_barrier(); a[0] = x;", arms.replace("LONG", &long));
        let [ours, theirs] = counts(&kernel(&body)).expect(&body);
        assert!(300 < ours[2] && ours[2] <= theirs[2], "{ours:?} {theirs:?}\n{arms}");
    }
}

#[test]
fn replays_outside_any_if_or_loop_are_exact() {
    for body in [
        "var x = n; x += 1; grid_barrier(); x *= x; grid_barrier(); a[0] = x; grid_barrier(); a[1] = 1;",
        "let c = r[n] + 1; let d = c; let unused = c * c; all_reduce(a, sum); if n > 0 { a[d] = c; }",
        "let t = n > 0 && (n < 9 || r[0] == 1); grid_barrier(); a[0] = u32(t);",
        "var x = n + n; region \"r\" { x = n; var x = n * n * n; } grid_barrier(); a[0] = x;",
    ] {
        let [ours, theirs] = counts(&kernel(body)).expect(body);
        assert!(ours == theirs && ours[2] > 0, "{ours:?} {theirs:?}\n{body}");
    }
}
