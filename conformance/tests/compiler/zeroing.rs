//! Which outputs the host zeroes, and which shared arrays the kernel does.

use twinlane::prelude::*;
use twinlane::{Arch, Dialect, Options, Target};
use twinlane_conformance::internal::run_text;
use twinlane_lower::host::{HostAction, Values};
use twinlane_tools::SplitMix64;

use crate::{INTERPRETERS, compile};

/// Whether the host zeroes an output of `m * n` elements, and whether the reference leaves a zero in it.
fn outcomes(body: &str) -> impl Fn([u32; 2], [u32; 3]) -> [bool; 2] {
    let text =
        format!("kernel k(o: output u32[m * n], m: u32, n: u32) workgroup(4, 2) subgroup(4) {{ {body} }}");
    let (program, compiled) =
        (text.parse().unwrap(), compile(&text, Target::Ptx(Arch::default()), &Options::default()));
    move |[m, n], grid| {
        let values = Values { params: &[m.into(), n.into()], lengths: &[m * n], grid };
        let is_zeroed =
            compiled.procedure().judged(values).any(|it| matches!(it, (true, HostAction::Zero(_))));
        let config = DispatchConfig::default().with_param("m", m).with_param("n", n).with_grid(grid);
        let results = ReferenceBackend::default().dispatch_typed(&program, &[], &config).unwrap();
        [is_zeroed, results.get::<u32>("o").unwrap().contains(&0)]
    }
}

/// Each overwrites 8 rows of 16 with this grid.
const FILLING: [(&str, [u32; 3]); 19] = [
    ("for at in lid.x * 2..n step 8 { for i in at..at + 2 { o[wid.x * n + i] = 1; } }", [8, 1, 1]),
    ("o[gid.x] = 1;", [32, 1, 1]),
    ("o[gid.x * 2 + 1] = 1; o[gid.x * 2] = 1;", [16, 1, 1]),
    ("if gid.x >= m * n / 4 { return; } for e in 0..4 { o[gid.x * 4 + e] = 1; }", [8, 1, 1]),
    ("if gid.x < n && gid.y < m { o[gid.y * n + gid.x] = 1; }", [4, 4, 1]),
    ("if gid.x >= m || gid.y >= n { return; } o[gid.y * m + gid.x] = 1;", [2, 8, 1]),
    ("for i in lid.x..n step 4 { o[wid.x * n + i] = 1; }", [8, 1, 1]),
    ("for i in lid.x..16 step 4 { o[(wid.x << 4) + i] = 1; }", [8, 1, 1]),
    ("for i in gid.x..len(o) step num_workgroups.x * 4 { o[i] = 1; }", [3, 1, 1]),
    ("for j in 0..n { o[gid.x * n + j] = 1; }", [2, 1, 1]),
    ("if lid.x % 2 == 0 { o[gid.x / 2] = 1; }", [64, 1, 1]),
    ("if lid.x == 0 && lid.y == 0 { o[wid.x] = 1; }", [128, 1, 1]),
    ("if lid.x < 2 { o[wid.x * 2 + lid.x] = 1; }", [64, 1, 1]),
    ("if gid.x % 3 == 1 { o[gid.x] = 1; } else { o[gid.x] = 2; }", [32, 1, 1]),
    ("for j in 0..4 { o[gid.y * n + wid.x * 16 + j / 2 * 8 + lid.x * 2 + (j & 1)] = 1; }", [1, 4, 1]),
    (
        "let at = gid.y * 2 * n + gid.x * 2; o[at] = 1; o[at + 1] = 1; o[at + n] = 1; o[at + n + 1] = 1;",
        [2, 2, 1],
    ),
    ("o[(wid.x / 2 * 2 + lid.y) * 8 + wid.x % 2 * 4 + lid.x] = 1;", [16, 1, 1]),
    ("o[(wid.z * 2 + lid.y) * n + gid.x] = 1; if m == 1 { return; }", [4, 1, 4]),
    ("store_tile(o, wid.y * 4, wid.x * 8, m, n, tile<u32, 4, 8>(1));", [2, 2, 1]),
];

const LEAVING_GAPS: [&str; 16] = [
    "o[gid.x * 3 / 2] = 1;",
    "o[wid.x * 8 + lid.x * 5 % 4] = 1;",
    "o[gid.x * 2] = 1;",
    "o[gid.x + 1] = 1;",
    "o[gid.x * 4] = 1; o[gid.x * 4 + 1] = 1; o[gid.x * 4 + 3] = 1;",
    "let at = gid.y * 2 * n + gid.x * 2; if gid.x * 2 < n { o[at] = 1; o[at + 1] = 1; o[at + n] = 1; }",
    "if gid.x < m { o[gid.y * n + gid.x] = 1; }",
    "if gid.x + 1 < n { o[gid.y * n + gid.x] = 1; }",
    "if lid.x == 0 { o[gid.x] = 1; }",
    "o[wid.x * 8 + lid.x * 2 + lid.x % 2] = 1;",
    "for i in lid.x..n step 8 { o[wid.x * n + i] = 1; }",
    "for j in 0..m { o[gid.x] = 1; if j == 0 { break; } } o[0] = o[1] * 0;",
    "for j in 0..4 { o[gid.x * 4 + j] = 1; if j == 2 { break; } }",
    "for j in 0..4 step m - 8 { o[gid.x] = 1; }",
    "for j in 0..2 { if gid.x == 3 + j { return; } } o[gid.x] = 1;",
    "store_tile(o, wid.y * 4, wid.x * 8, m, n - 1, n, tile<u32, 4, 8>(1));",
];

#[test]
fn the_host_zeroes_every_output_that_is_not_overwritten() {
    let mut random = SplitMix64::new(1);
    let mut draw = |end: u64| (random.draw() % end) as u32;
    for (body, grid) in FILLING.into_iter().chain(LEAVING_GAPS.map(|body| (body, [32, 4, 1]))) {
        let (outcomes, leaves_gaps) = (outcomes(body), LEAVING_GAPS.contains(&body));
        assert_eq!(outcomes([8, 16], grid), [leaves_gaps; 2], "{body}");
        for _ in 0..24 {
            let (sizes, grid) = ([5 + draw(5), 13 + draw(6)], grid.map(|it| it.min(32) + draw(4).min(2) - 1));
            assert_ne!(outcomes(sizes, grid), [false, true], "{sizes:?} in {grid:?}: {body}");
        }
    }
}

#[test]
fn a_stride_that_wraps_fills_nothing() {
    let outcomes =
        outcomes("for j in 0..2 { o[j * (n * 65536 * 32768) + wid.x * (n * 65536 * 16384) + lid.x] = 1; }");
    assert_eq!(outcomes([2, 4], [8, 1, 1]), [true; 2]);
}

/// The simulator's shared memory starts as junk, so a read of what was not written shows.
fn is_shared_zeroed(declared: &str, writes: &str, read: &str) -> bool {
    let kernel = format!(
        "kernel k(x: read u32[], o: output u32[64]) workgroup(16, 4) subgroup(8) {{
            shared s: {declared}; let t = lid.y * 16 + lid.x; let v = x[t] | 1; var r = 0;
            {writes} barrier(); {read} o[t] = r;
        }}"
    );
    let text = format!("{kernel} test \"t\" grid(1) {{ x = random(64, seed 1); }}");
    run_text(&text, &INTERPRETERS, &DispatchConfig::default()).assert_passed();
    compile(&kernel, Target::Wgsl(Dialect::Standard), &Options::default()).plan().entry_points[0]
        .needs_zeroed_shared
}

#[test]
fn shared_arrays_that_are_written_first_are_not_zeroed() {
    let any = "r = s[v % len(s)];";
    for (declared, writes, read) in [
        ("u32[256]", "for e in 0..4 { s[(t % 2 * 4 + e) * 32 + t / 2] = v; }", any),
        ("u32[256]", "for j in 0..2 { for i in t..128 step 64 { s[j * 128 + (i ^ j * 5)] = v; } }", any),
        ("u32[256]", "store4(s, t * 4, u32x4(v));", any),
        ("u32x4[64]", "s[t] = u32x4(v);", "r = s[v % 64].y;"),
        ("u32[8]", "if subgroup_lane == 0 { s[subgroup_id] = v; }", any),
        ("u32[32]", "if t % 8 == 7 { s[t / 8] = v; }", "if t < 8 { r = s[t]; } r += s[v & 7];"),
        ("u32[66]", "s[t + 1] = v; if t < 2 { s[t * 65] = v; }", any),
        ("u32[64]", "if v > 99 { s[t] = v; } else if v > 9 { s[t] = 1; } else { s[t] = 2; }", any),
        ("u32[8][9]", "s[t / 8][t % 8] = v;", "for i in 0..8 { r += s[i][t / 8] + s[t % 8][(v + i) % 8]; }"),
        ("u32[64]", "s[t] = 1; for i in 0..v % 4 { s[t] += i; }", any),
    ] {
        assert!(!is_shared_zeroed(declared, writes, read), "{writes}");
    }
}

#[test]
fn shared_arrays_that_may_be_read_first_are_zeroed() {
    let any = "for i in 0..len(s) { r = r * 3 + s[i]; }";
    for (declared, writes, read) in [
        ("u32[256]", "for e in 0..3 { s[t * 4 + e] = v; }", any),
        ("u32[256]", "for e in 0..4 { s[t * 4 + e] = v; if e == 2 { break; } }", any),
        ("u32[1030]", "for e in 0..v % 4 { s[t * 4 + e] = v; }", any),
        ("u8[1200]", "s[t] = v;", any),
        ("u32[4100]", "s[t] = v;", "r = s[t * 64 + 67];"),
        ("u32[9]", "if subgroup_lane == 0 { s[subgroup_id] = v; }", "if t <= 8 { r = s[t]; }"),
        ("u32[128]", "if v & 2 == 0 { s[t] = v; } else { s[t + 64] = v; }", any),
        ("u32[64]", "let c = t < 32; if c { s[t] = v; } barrier(); if c {} else { r = s[t]; s[t] = v; }", ""),
        ("u32[8][9]", "s[t / 8][t % 8] = v;", "r = s[t / 8][t % 8 + 1];"),
        ("u32[8][9]", "s[t / 16][t % 16] = v;", "r = s[4][0];"),
        ("u32[64]", "for i in 0..x[0] & 0 { s[t] = v; barrier(); }", any),
        ("u32[65]", "s[t] = v;", "r = s[v % 2 * 64];"),
    ] {
        assert!(is_shared_zeroed(declared, writes, read), "{writes}");
    }
}
