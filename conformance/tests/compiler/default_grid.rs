//! The grid of a dispatch that gives none. Each kernel is judged by its own results in a grid that is given.

use bare_wgpu_example::manifest::{Command, Manifest};
use twinlane::ir::internal::verify;
use twinlane::prelude::*;
use twinlane::{Arch, Error, OptLevel, Target};
use twinlane_tools::SplitMix64;

use crate::options;

/// The length of `x`, and the parameters `n`, `w` and `h`.
type Sizes = [u32; 4];
const SIZES: Sizes = [1000, 700, 37, 21];

/// A kernel with the input `x`, the output `o` of this length, and parameters.
fn kernel(length: &str, workgroup: &str, body: &str) -> Program {
    let arguments = format!("x: read u32[], o: output u32[{length}], n: u32, w: u32, h: u32");
    let text = format!("kernel k({arguments}) workgroup({workgroup}) {{ {body} }}");
    text.parse().unwrap_or_else(|error| panic!("{error}"))
}

fn run(program: &Program, [length, n, w, h]: Sizes, grid: Option<[u32; 3]>) -> Result<Vec<u32>, Error> {
    let x: Vec<u32> = (0..length).map(|at| at.wrapping_mul(2_654_435_761) % 999 + 1).collect();
    let config = DispatchConfig::default().with_param("n", n).with_param("w", w).with_param("h", h);
    let config = grid.into_iter().fold(config, DispatchConfig::with_grid);
    ReferenceBackend::default().dispatch_typed(program, &[&x], &config)?.get("o")
}

/// The grid that a host works out from the manifest.
fn manifests_grid(program: &Program, [length, params @ ..]: Sizes) -> [u32; 3] {
    let options = options(|it| it.opt_level = OptLevel::O0);
    let json = twinlane::compile(program, Target::Ptx(Arch::default()), &options).unwrap().manifest();
    let (x, [n, w, h]) = (vec![0; length as usize * 4], params.map(u32::to_le_bytes));
    let dispatch = Manifest(serde_json::from_str(&json).unwrap()).dispatch(&[&x], &[&n, &w, &h], None);
    let launched = dispatch.unwrap().commands.into_iter().find_map(|command| match command {
        Command::Launch { workgroups, .. } => Some(workgroups),
        _ => None,
    });
    launched.unwrap_or_default()
}

/// The workgroups that cover the output on x.
fn least_grid(program: &Program) -> [u32; 3] {
    let length = run(program, SIZES, Some([0; 3])).unwrap().len() as u32;
    [length.div_ceil(program.workgroup_size[0]), 1, 1]
}

#[track_caller]
fn assert_grows(program: &Program, enough: [u32; 3]) {
    let whole = run(program, SIZES, Some(enough)).unwrap();
    assert_ne!(run(program, SIZES, Some(least_grid(program))).unwrap(), whole, "no test: {program}");
    assert_eq!(run(program, SIZES, None).unwrap_or_else(|error| panic!("{error}")), whole, "{program}");
    assert_eq!(run(program, SIZES, Some(manifests_grid(program, SIZES))).unwrap(), whole, "{program}");
}

#[test]
fn it_grows_to_the_bound_that_the_kernel_tests() {
    for body in [
        "if gid.x < n { COUNT }",
        "if n > gid.x { COUNT }",
        "if gid.x <= n + 4 { COUNT }",
        "if gid.x < 500 { COUNT }",
        "if !(gid.x >= len(x)) { COUNT }",
        "if gid.x >= n { return; } COUNT",
        "if gid.x >= n { } else { COUNT }",
        "if gid.x < n { } else { return; } COUNT",
        "if gid.x >= n || x[gid.x] % 2 == 0 { return; } COUNT",
        "if gid.x < w || gid.x < n { COUNT }",
        "if gid.x > 0 && gid.x + 1 < len(x) { COUNT }",
        "let is_in = gid.x < n; if is_in { COUNT }",
        "var i = gid.x; if i < n { COUNT }",
        "let i = wid.x * workgroup_size.x + lid.x; if i < n { COUNT }",
        "if wid.x < h { COUNT }",
        "if i32(gid.x) < i32(n) { COUNT }",
        "if u64(gid.x) < u64(n) { COUNT }",
        "if gid.x < w * h { COUNT }",
        "if gid.x < 1 << h / 3 { COUNT }",
        "if gid.x < n >> h % 20 { COUNT }",
        "if gid.x < w << h % 19 { COUNT }",
        "for i in wid.x * 64 + lid.x..min(wid.x * 64 + 64, n) step 16 { COUNT }",
        "shared t: u32[1]; if lid.x == 0 { t[0] = atomic_add(o[0], 1); } let first = uniform_load(t[0]) * 16;
            if first + lid.x < n { atomic_add(o[1], 1); } if lid.x == 0 && first >= n { atomic_sub(o[0], 1); }",
        "if gid.x / w < h { COUNT }",
        "if gid.x >> 2 < w { COUNT }",
        "if gid.x * 4 < n { COUNT }",
        "if gid.x < len(x) / 2 { COUNT }",
        "if gid.x < min(x[1], len(x)) { COUNT }",
        "if gid.x == n - 1 { COUNT }",
        "for k in 0..4 { if gid.x * 4 + k < n { COUNT } }",
        "for i in gid.x * 8..min(gid.x * 8 + 8, n) { COUNT }",
        "for k in 0..2 { if gid.x >= n { break; } COUNT }",
        "region \"r\" { if gid.x >= n { return; } } COUNT",
        "let ticket = atomic_add(o[0], 1); if ticket < n { atomic_add(o[1], ticket); } if ticket >= n { atomic_sub(o[0], 1); }",
        "let unused = gid.x < n && atomic_add(o[0], 1) > 0;",
        "atomic_add(o[0], u32(gid.x < n));",
        "atomic_add(o[0], select(gid.x < n, 3, 0));",
        "var v = 0; if gid.x < n { v = gid.x; } atomic_max(o[0], v);",
        "if gid.x < len(x) && x[gid.x] == x[900] { o[0] = gid.x; }",
        "if gid.x < n { o[x[gid.x] % 3] = 1; } if gid.x == 600 { o[3] = 7; }",
        "if gid.x < w { COUNT } grid_barrier(); if gid.x < n { COUNT }",
    ] {
        let body = body.replace("COUNT", "atomic_add(o[gid.x % 4], gid.x + 1);");
        assert_grows(&kernel("4", "16", &body), [200, 1, 1]);
    }
}

#[test]
fn it_grows_to_the_buffers_that_the_kernel_indexes() {
    let block_sum = "shared t: u32[16]; t[lid.x] = x[gid.x]; barrier();
        var sum = 0; for i in 0..16 { sum += t[i]; }";
    for (length, body) in [
        ("1", "atomic_add(o[0], x[gid.x]);"),
        ("1", "atomic_add(o[0], x[2 * gid.x] + x[2 * gid.x + 1]);"),
        ("1", "atomic_add(o[0], x[len(x) - 1 - gid.x]);"),
        ("1", "atomic_max(o[0], x[min(gid.x, len(x) - 1)] * 7919 % 100003);"),
        ("1", "if x[gid.x] > 500 { atomic_add(o[0], 1); }"),
        ("1", "if x[gid.x] == x[900] { o[0] = 1; }"),
        ("1", "let all = subgroup_add(x[gid.x]); if subgroup_lane == 0 { atomic_add(o[0], all); }"),
        ("1", &format!("{block_sum} if lid.x == 0 {{ atomic_add(o[0], sum); }}")),
        ("(len(x) + 15) / 16", &format!("{block_sum} if lid.x == 0 {{ o[wid.x] = sum; }}")),
        ("len(x) / 10", "atomic_add(o[gid.x / 10], x[gid.x]);"),
        ("h", "if lid.x == 0 { o[wid.x] = wid.x; }"),
        ("h", "o[gid.x] = 0; grid_barrier(); if lid.x == 0 { o[wid.x] = wid.x; }"),
        ("1", &(0..100).map(|at| format!("atomic_add(o[0], x[gid.x + {at}]);")).collect::<String>()),
        ("h", "for i in lid.x..w step 16 { atomic_add(o[wid.x], x[wid.x * w + i]); }"),
    ] {
        assert_grows(&kernel(length, "16", body), [200, 1, 1]);
    }
}

#[test]
fn an_assertion_sees_all_of_its_input() {
    for test in
        ["assert(x[gid.x] != x[900], \"found\");", "if gid.x < n { assert(gid.x != 600, \"found\"); }"]
    {
        let program = kernel("1", "16", &format!("{test} o[0] = 1;"));
        run(&program, SIZES, Some(least_grid(&program))).unwrap();
        assert!(matches!(run(&program, SIZES, None), Err(Error::Assertion { .. })), "{test}");
    }
}

#[test]
fn it_grows_on_y_and_z() {
    for (length, body) in [
        ("w * h", "if gid.x < w && gid.y < h { o[gid.y * w + gid.x] = x[gid.x * h + gid.y]; }"),
        ("w * h", "if gid.x >= w || gid.y >= h { return; } o[gid.x * h + gid.y] = 1;"),
        ("w * h", "if gid.x < w { o[gid.y * w + gid.x] = 1; }"),
        ("w", "if gid.x < w && gid.y < h { atomic_add(o[gid.x], x[gid.y * w + gid.x]); }"),
        ("h", "if gid.x == 0 { o[gid.y] = 1; }"),
        ("1", "if gid.x < 3 && gid.y < h && gid.z < 5 { atomic_add(o[0], 1); }"),
        ("w * 5", "if gid.x < w && gid.y == 0 { o[gid.z * w + gid.x] = gid.z; }"),
    ] {
        assert_grows(&kernel(length, "4, 4", body), [10, 6, if body.contains("gid.z") { 5 } else { 1 }]);
    }
}

#[test]
fn rows_with_no_guard_end_where_the_next_begins() {
    let tile = "for i in 0..2 { for j in 0..2 { o[(wid.y * 8 + lid.y * 2 + i) * w + wid.x * 8 + lid.x * 2 + j] = 1; } }";
    for (body, grid) in [
        ("o[gid.y * w + gid.x] = 1;", [8, 4, 1]),
        ("let row = wid.y * 4 + lid.y; let column = lid.x + wid.x * 4; o[row * w + column] = 1;", [8, 4, 1]),
        ("o[(wid.x * 4 + lid.y) * h + wid.y * 4 + lid.x] = x[gid.y * w + gid.x];", [8, 4, 1]),
        (tile, [4, 2, 1]),
    ] {
        assert_eq!(manifests_grid(&kernel("w * h", "4, 4", body), [512, 0, 32, 16]), grid, "{body}");
    }
}

#[test]
fn a_position_as_a_share_of_the_grid_is_no_stride() {
    let body = "if gid.x < w && gid.y < h { o[gid.y * w + gid.x] = gid.x / num_workgroups.x + gid.y / num_workgroups.y; }";
    assert_eq!(manifests_grid(&kernel("w * h", "8, 8", body), [0, 0, 1920, 1080]), [240, 135, 1]);
}

#[test]
fn a_parameter_that_may_be_negative_drops_no_work() {
    for test in ["i32(gid.x) + by < 500", "i32(gid.x) < 500 - by"] {
        let text = format!(
            "kernel k(o: output u32[1], by: i32) workgroup(8) {{ if {test} {{ atomic_add(o[0], 1); }} }}"
        );
        let config = DispatchConfig::default().with_param("by", -500);
        let outcome = ReferenceBackend::default().dispatch(&text.parse().unwrap(), &[], &config);
        assert!(matches!(outcome, Err(Error::NoExtent { .. })), "{test}");
    }
}

#[test]
fn an_image_is_covered_once() {
    for more in [
        "",
        "assert(w > 0, \"empty\");",
        "o[0] = num_workgroups.x;",
        "if lid.x == 0 { atomic_add(o[0], 1); }",
    ] {
        let body = format!("if gid.x < w && gid.y < h {{ o[gid.y * w + gid.x] = 1; }} {more}");
        assert_eq!(
            manifests_grid(&kernel("w * h", "8, 8", &body), [0, 0, 1920, 1080]),
            [240, 135, 1],
            "{more}"
        );
    }
}

#[test]
fn a_kernel_that_needs_no_more_keeps_the_grid_of_its_longest_result() {
    for (length, body) in [
        ("40", "o[gid.x] = x[gid.x];"),
        ("40", "if gid.x < len(x) { o[gid.x] = num_workgroups.x; }"),
        ("40", "if gid.x < len(o) { atomic_add(o[x[gid.x] % 40], 1); }"),
        ("40", "if gid.x < 3 { o[gid.x] = num_workgroups.x; }"),
        ("40", "atomic_add(o[0], 1);"),
        ("40", "o[atomic_add(o[39], 1)] = 1;"),
        ("2", "while true { let i = atomic_add(o[1], 1); if i >= n { break; } atomic_add(o[0], x[i]); }"),
        ("32", "assert(x[gid.x] > 0, \"zero\"); o[gid.x] = 1;"),
        ("1", "if gid.x == x[0] % 16 { o[0] = gid.x; }"),
        ("1", "if gid.x == x[0] & 7 { o[0] = gid.x; }"),
        ("40", "o[0] = num_workgroups.x;"),
        ("40", "o[39 - gid.x] = 1;"),
        ("40", "o[gid.x * 7 % 40] = 1;"),
        ("40", "if gid.x == 0 { for i in 0..len(x) { o[x[i] % 40] += 1; } }"),
        ("40", "for i in gid.x..len(x) step num_workgroups.x * 16 { atomic_add(o[gid.x], x[i]); }"),
        ("40", "for i in gid.x..len(x) step num_workgroups.x * 16 { atomic_add(o[x[i] % 40], 1); }"),
        ("40", "var i = gid.x; while i < n { o[gid.x] += x[i]; i += workgroup_size.x * num_workgroups.x; }"),
        ("40", "for row in wid.x..h step num_workgroups.x { atomic_add(o[row], x[row * 16 + lid.x]); }"),
        ("3", "let each = len(x) / num_workgroups.x; atomic_add(o[wid.x], x[wid.x * each + lid.x]);"),
        ("1", "for i in gid.x..len(x) step 16 { atomic_add(o[0], x[i]); }"),
        ("1", "for i in lid.x..len(x) step workgroup_size.x { atomic_add(o[0], x[i]); }"),
        ("1", "for i in wid.x * 16 + lid.x..len(x) step 16 { atomic_add(o[0], x[i]); }"),
        ("40", "atomic_add(o[gid.x], gid.x + gid.y);"),
        ("40", "o[gid.x] = 1; grid_barrier(); atomic_add(o[0], gid.x);"),
        ("40", "for y in gid.y..h step num_workgroups.y { o[gid.x] += x[y]; }"),
        ("40", "o[gid.y * num_workgroups.x * 16 + gid.x] = 1;"),
    ] {
        let program = kernel(length, "16", body);
        let least = run(&program, SIZES, Some(least_grid(&program))).unwrap();
        assert_eq!(run(&program, SIZES, None).unwrap_or_else(|error| panic!("{error}")), least, "{program}");
        assert_eq!(manifests_grid(&program, SIZES), least_grid(&program), "{program}");
    }
}

#[test]
fn it_is_refused_where_nothing_tells_the_extent() {
    for (axis, body) in [
        ('x', "atomic_add(o[0], gid.x);"),
        ('x', "atomic_add(o[gid.x % 4], 1);"),
        ('x', "if gid.x * 2654435761 % 7 == 0 { atomic_add(o[0], 1); }"),
        ('x', "if gid.x < x[0] { atomic_add(o[0], 1); }"),
        ('x', "o[gid.x] = 0; grid_barrier(); if gid.x < x[0] { atomic_add(o[0], 1); }"),
        ('x', "if gid.x < 2 { o[gid.x + 1] = 7; } atomic_add(o[0], gid.x);"),
        ('x', "if lid.x == 0 { o[wid.x % h] = atomic_add(o[0], 0); }"),
        ('y', "if gid.x < 4 { atomic_add(o[gid.x], gid.y); }"),
    ] {
        let program = kernel("4", "16, 2", body);
        let error = run(&program, SIZES, None).expect_err(body);
        assert!(matches!(&error, Error::NoExtent { axis: on, .. } if *on == axis), "{body}: {error}");
        assert!(
            error.message().contains("add `threads") && error.to_string().contains("atomic_add"),
            "{error}"
        );
        run(&program, SIZES, Some([1; 3])).unwrap();
        let json = twinlane::compile(&program, Target::Ptx(Arch::default()), &Default::default())
            .unwrap()
            .manifest();
        assert!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["default_grid"].is_null());
    }
}

#[test]
fn threads_has_the_last_word() {
    let text = "kernel k(x: read u32[], o: output u32[1], n: u32, w: u32, h: u32) workgroup(16) threads(w) {
        if gid.x < n { atomic_add(o[0], 1); }
    }";
    assert_eq!(run(&text.parse().unwrap(), SIZES, None).unwrap(), [48]);
}

#[test]
fn a_bound_that_overflows_or_divides_by_zero_is_no_error() {
    for bound in ["n / w", "n % w", "w - n + n", "min(n * n * n * n, 9)"] {
        let program = kernel("1", "16", &format!("if gid.x < {bound} {{ atomic_add(o[0], 1); }}"));
        let sizes = [0, 700, 0, 0];
        assert_eq!(
            run(&program, sizes, None).unwrap(),
            run(&program, sizes, Some([99, 1, 1])).unwrap(),
            "{bound}"
        );
    }
}

#[test]
fn random_guards_drop_no_work() {
    let mut random = SplitMix64::new(13);
    let mut below = |count: usize| (random.draw() % count as u64) as usize;
    for _ in 0..300 {
        let mut test = || {
            let mut position = ["gid.x", "wid.x", "(wid.x * 8 + lid.x)"][below(3)].to_owned();
            for _ in 0..below(3) {
                let step = ["+ 3", "+ w", "* 2", "* h", "/ 3", "/ h", ">> 1", "<< 2"][below(8)];
                position = format!("({position} {step})");
            }
            let bound =
                ["n", "len(x)", "50", "w + h", "max(n, w)", "min(n, len(x))", "w * h", "n / h"][below(8)];
            ["P < B", "P <= B", "B > P", "!(P >= B)", "P == B"][below(5)]
                .replace('P', &position)
                .replace('B', &format!("({bound})"))
        };
        let (first, second) = (test(), test());
        let body = [
            "if FIRST { COUNT }",
            "if FIRST && SECOND { COUNT }",
            "if FIRST || SECOND { COUNT }",
            "if !(FIRST) { return; } COUNT",
            "if FIRST { COUNT } if SECOND { COUNT }",
        ][below(5)];
        let body =
            body.replace("FIRST", &first).replace("SECOND", &second).replace("COUNT", "atomic_add(o[0], 1);");
        let sizes = [below(60), below(60), below(9), 1 + below(3)].map(|size| size as u32);
        let program = kernel("1", "8", &body);
        let whole = run(&program, sizes, Some([600, 1, 1])).unwrap();
        assert_eq!(
            run(&program, sizes, None).unwrap_or_else(|error| panic!("{error}")),
            whole,
            "{sizes:?} {program}"
        );
    }
}

#[test]
fn the_grid_of_a_long_kernel_is_no_longer_than_the_kernel() {
    let terms = |statement: &str| {
        let body: String = (0..20_000).map(|at| statement.replace("AT", &at.to_string())).collect();
        verify(&kernel("4", "16", &body)).unwrap().default_grid().unwrap().threads[0].0.len()
    };
    assert!(terms("if gid.x < n { atomic_add(o[AT], x[gid.x]); }") < 10);
    assert!(terms("atomic_add(o[0], x[gid.x + AT]);") < 10 * 20_000);
}

#[test]
fn it_has_a_workgroup_for_each_tile_that_is_stored() {
    let program =
        |place: &str| kernel("w * h * 3", "8", &format!("store_tile(o, {place}, tile<u32, 4, 16>(1));"));
    for (place, grid) in [
        ("wid.y * 4, wid.x * 16, h, w", [3, 6, 1]),
        ("wid.x * 4, 0, h, 16", [6, 1, 1]),
        ("wid.y * 4, wid.x * 16, h, w, w, wid.z * h * w", [3, 6, 3]),
        ("wid.x / 3 * 4, wid.x % 3 * 16, h, w", [18, 1, 1]),
        ("1, 2, h, w", [1, 1, 1]),
    ] {
        assert_eq!(manifests_grid(&program(place), SIZES), grid, "{place}");
    }
    let error = run(&program("x[wid.x], 0, h, w"), SIZES, None).unwrap_err();
    assert!(error.to_string().contains("threads"), "{error}");
}
