//! What `expect` and `ignore` accept, and what the data forms stand for.

use twinlane::DispatchConfig;
use twinlane::ir::Floats;
use twinlane_conformance::internal::run_text;
use twinlane_tools::SplitMix64;

use crate::support::{copy, fails, liar, mock, passes, reference};

/// The first draws from the seed 1234567, as Rosetta Code's task on SplitMix64 publishes them.
const DRAWS: [u64; 5] = [
    6457827717110365317,
    3203168211198807973,
    9817491932198370423,
    4593380528125082431,
    16408922859458223821,
];

#[test]
fn splitmix64_gives_its_published_values() {
    let mut generator = SplitMix64::new(1234567);
    assert_eq!(DRAWS.map(|_| generator.draw()), DRAWS);
    assert_eq!(SplitMix64::new(0).draw(), 0xe220_a839_7b1d_cdaf);
}

#[test]
fn random_takes_one_draw_an_element() {
    let unit = |draw: u64| (draw >> 40) as f64 / 8388608.0 - 1.0;
    let lists = [
        ("u64", format!("{DRAWS:?}")),
        ("i32", format!("{:?}", DRAWS.map(|draw| draw as i32))),
        ("u16", format!("{:?}", DRAWS.map(|draw| draw as u16))),
        ("i8", format!("{:?}", DRAWS.map(|draw| draw as i8))),
        ("f64", format!("{:?}", DRAWS.map(unit))),
        ("f32", format!("{:?}", DRAWS.map(unit))),
        ("f16", format!("{:?}", DRAWS.map(unit))),
        ("bf16", format!("{:?}", DRAWS.map(unit))),
    ];
    for (ty, list) in lists {
        passes(reference(), &copy(ty, &format!("a = random(5, seed 1234567); expect out = {list};")));
    }
    // From the seed 0, the draws end in af, f4, 4f and ec.
    passes(reference(), &copy("bool", "a = random(4, seed 0); expect out = [true, false, true, false];"));
}

#[test]
fn range_and_repeat_fill_any_type() {
    for ty in ["u32", "i64", "u8", "f16", "f32", "bf16"] {
        passes(reference(), &copy(ty, "a = range(4); expect out = [0, 1, 2, 3];"));
        passes(reference(), &copy(ty, "a = [7, 7, 7]; expect out = [7; 3];"));
        passes(reference(), &copy(ty, "a = []; expect out = range(0);"));
    }
}

#[test]
fn a_mismatch_shows_the_buffer_the_indices_and_a_diff() {
    let text = copy("i32", "a = [1, 2, -3, 4, 5];\nexpect out[1..5] = [2, 3, 4, 6];");
    let words = ["<text>:4:1", "`out`", "2 of 4 elements differ, at 2, 4", " [1] 2", "-[2] 3", "+[2] -3"];
    fails(reference(), &text, &words);
    let long =
        fails(reference(), &copy("u32", "a = range(9000); expect out = [0; 9000];"), &["8999 of 9000"]);
    assert!(long.lines().count() < 30, "{long}");
}

#[test]
fn tolerances_hold_to_the_last_step() {
    let rows = [
        ("f32", "1.0000002", "[1.0] within 2 ulp", true),
        ("f32", "1.0000004", "[1.0] within 2 ulp", false),
        ("f32", "-1e-45", "[1e-45] within 2 ulp", true),
        ("f32", "-1e-45", "[1e-45] within 1 ulp", false),
        ("f32", "-1.0", "[1.0] within 1000 ulp", false),
        ("f64", "1.0000000000000002", "[1.0] within 1 ulp", true),
        ("f64", "1.0000000000000004", "[1.0] within 1 ulp", false),
        ("f16", "1.0009765625", "[1.0] within 1 ulp", true),
        ("f16", "1.001953125", "[1.0] within 1 ulp", false),
        ("bf16", "1.0078125", "[1.0] within 1 ulp", true),
        ("bf16", "1.015625", "[1.0] within 1 ulp", false),
        ("f32", "1.5", "[1.0] within 0.5 abs", true),
        ("f32", "0.4999", "[1.0] within 0.5 abs", false),
        ("f32", "inf", "[3.4028235e38] within 1 ulp", false),
        ("f32", "inf", "[inf] within 0.1 abs", true),
        ("f32", "nan", "[1.0] within 1e300 abs", false),
        ("f32", "nan", "[nan] within 1 ulp", true),
        ("f32", "-0.0", "[0.0] within 0 ulp", true),
        ("f32", "-0.0", "[0.0]", false),
        ("u32", "3, 1, 1", "[1, 3, 1] unordered", true),
        ("u32", "3, 3, 1", "[1, 3, 1] unordered", false),
        ("f32", "nan, -2.0", "[-2.0, nan] unordered", true),
    ];
    for (ty, actual, expected, agrees) in rows {
        let text = copy(ty, &format!("a = [{actual}]; expect out = {expected};"));
        if agrees {
            passes(reference(), &text);
        } else {
            fails(reference(), &text, &["not as expected"]);
        }
    }
}

#[test]
fn what_nothing_covers_is_compared_with_the_reference() {
    let wrong_at_2 = || liar(8, &[99]);
    for lines in ["", "expect out[0..2] = [0, 1];", "ignore out[0..2]; ignore out[3..4];"] {
        let text = copy("u32", &format!("a = range(4); {lines}"));
        fails(wrong_at_2(), &text, &["[mock]", "`out` is not as on the reference", "at 2", "+[2] 99"]);
    }
    for lines in ["ignore out;", "ignore out[2..3];", "expect out[2..3] = [99];"] {
        passes(wrong_at_2(), &copy("u32", &format!("a = range(4); {lines}")));
    }
    fails(wrong_at_2(), &copy("u32", "a = range(4); ignore out; expect out[2..3] = [2];"), &["at 2"]);
}

#[test]
fn a_tolerance_excuses_only_what_the_language_leaves_open() {
    // It also gives the subgroup size, which has no second element.
    let two_ulps_up = || {
        mock(|outcome| {
            let mut results = outcome?;
            results[0].iter_mut().skip(4).take(1).for_each(|byte| *byte = 2);
            Ok(results)
        })
    };
    for expected in ["reference", "[5.0, 1.0]"] {
        let exact = copy("f32", &format!("a = [5.0, 1.0]; expect out = {expected} within 2 ulp;"));
        let with = |body: &str| {
            exact.replacen("{ out", &format!("{{ shared n: u32[1]; shared f: f32[1]; {body} out"), 1)
        };
        let of_four = |text: String| text.replace("workgroup(4)", "workgroup(4) subgroup(4)");
        let subgroups = with("let lanes = subgroup_add(1);");
        for fixed in [exact.clone(), with("atomic_add(n[0], 1);"), of_four(subgroups.clone())] {
            fails(two_ulps_up(), &fixed, &["within its tolerance, but", "at 1"]);
        }
        let native = exact.replace("workgroup(4)", "workgroup(4) floats(native)");
        for open in [native, with("atomic_add(f[0], 1);"), subgroups] {
            passes(two_ulps_up(), &open);
            fails(two_ulps_up(), &open.replace("2 ulp", "1 ulp"), &["not as expected", "at 1"]);
        }
        let config = DispatchConfig::default();
        for config in [config.clone().with_floats(Floats::Native), config.with_fast_math(true)] {
            run_text(&exact, &[two_ulps_up()], &config).assert_passed();
        }
    }
}

#[test]
fn a_tolerance_allows_for_the_order_of_integer_atomics() {
    let text = "kernel k(out: output f32[8]) workgroup(8) {
        shared next: u32[1];
        out[gid.x] = 1.0 + f32(atomic_add(next[0], 1)) / 1024.0;
    } test \"it\" { expect out = [1.0; 8] within 0.01 abs; }";
    passes(liar(4, &[2]), text);
}

#[test]
fn any_nan_equals_any_nan_but_true_is_one() {
    passes(liar(0, &[0xff; 4]), &copy("f32", "a = [nan];"));
    passes(liar(0, &[0xff; 2]), &copy("bf16", "a = [nan]; expect out = [nan];"));
    fails(liar(0, &[0xfe, 0xff, 0xff, 0xff]), &copy("i32", "a = [-1];"), &["+[0] -2"]);
    fails(liar(0, &[2]), &copy("bool", "a = [true];"), &["-[0] true", "+[0] 0x2"]);
}

#[test]
fn parameters_and_the_grid_reach_the_kernel() {
    let text = "kernel k(out: output i64[4], n: i64) workgroup(1) { out[gid.x] = n; }
        test \"it\" grid(2) { n = -5000000000; expect out = [-5000000000, -5000000000, 0, 0]; }";
    passes(reference(), text);
}
