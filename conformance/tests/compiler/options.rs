//! `--unchecked` and `--fast-math`.

use twinlane::prelude::*;
use twinlane::{Arch, Options, Target};
use twinlane_conformance::internal::run_text;

use crate::{EVERYTHING, LEVELS, compile, options};

const KEEPS_ITS_PROMISE: &str = r#"
kernel k(a: read i32[], at: read u32[], out: output i32[len(at)]) workgroup(4) {
    shared tile: i32[4];
    tile[lid.x] = a[at[gid.x]];
    barrier();
    // Only the short circuits keep these in bounds, and the divisor from zero.
    let next = at[gid.x] + 1;
    let is_rising = next < len(a) && a[next] > tile[lid.x];
    let divides = tile[lid.x] != 0 && 60 % tile[lid.x] == 0;
    out[gid.x] = tile[3 - lid.x] / -2 + 100 * i32(is_rising) + 1000 * i32(divides);
}

test "in bounds" {
    a = [0, 7, 6, 20];
    at = [3, 2, 1, 0];
    expect out = [1000, 1097, -3, 90];
}"#;

const ARITHMETIC: &str = r#"
kernel k(x: read f32[4], out: output f32[12]) workgroup(1) {
    out[0] = x[0] * x[1] + x[2];
    out[1] = x[2] / x[3];
    out[2] = sqrt(x[3]);
    out[3] = rsqrt(x[3]);
    out[4] = log(x[3]);
    out[5] = log2(x[3]);
    out[6] = tanh(x[0]);
    out[7] = pow(x[3], x[0]);
    out[8] = min(x[0], x[1]) + max(x[2], x[3]);
    out[9] = round(x[1]);
    out[10] = f32(i64(x[2]));
    out[11] = select(x[0] < x[1], 1.0, 0.0);
}

test "ordinary numbers" {
    x = [0.5, 2.5, -3.0, 4.0];
    expect out = [-1.75, -0.75, 2.0, 0.5, 1.3863, 2.0, 0.4621, 2.0, 4.5, 2.0, -3.0, 1.0] within 0.001 abs;
}"#;

fn ptx(text: &str, options: &Options) -> String {
    compile(text, Target::Ptx(Arch::default()), options).text().to_owned()
}

#[test]
#[allow(unsafe_code)]
fn unchecked_code_gives_the_same_results_with_fewer_checks() {
    for level in LEVELS {
        // SAFETY: the kernel stays in bounds, writes shared memory first, and never divides by zero.
        let config = unsafe { DispatchConfig::default().with_opt_level(level).with_unchecked() };
        run_text(KEEPS_ITS_PROMISE, &EVERYTHING, &config).assert_passed();
    }
    let gather = "kernel k(a: read u32[], out: output u32[8]) workgroup(8) {
        shared s: u32[8]; s[lid.x] += a[a[gid.x]] / a[0]; out[gid.x] = s[lid.x];
    }";
    let (checked, unchecked) =
        (ptx(gather, &Options::default()), ptx(gather, &options(|options| options.unchecked = true)));
    for check in ["setp", "max.", "bar.sync"] {
        assert!(checked.contains(check) && !unchecked.contains(check), "{check}:\n{unchecked}");
    }
}

#[test]
fn fast_math_stays_near_and_alone_uses_the_bare_approximations() {
    for level in LEVELS {
        run_text(
            ARITHMETIC,
            &EVERYTHING,
            &DispatchConfig::default().with_opt_level(level).with_fast_math(true),
        )
        .assert_passed();
    }
    let (exact, fast) =
        (ptx(ARITHMETIC, &Options::default()), ptx(ARITHMETIC, &options(|options| options.fast_math = true)));
    for shortcut in ["tanh.approx", "lg2.approx", "sqrt.approx", "div.approx", ".ftz"] {
        assert!(fast.contains(shortcut) && !exact.contains(shortcut), "{shortcut}");
    }
}

#[test]
fn a_kernel_with_no_assert_has_no_status_buffer() {
    let bindings = |body: &str| {
        crate::wgsl(&format!("kernel k(a: output u32[1]) workgroup(1) {{ {body} }}"))
            .matches("@binding")
            .count()
    };
    assert_eq!((bindings("a[0] = 1;"), bindings("assert(a[0] == 0, \"zero\");")), (1, 2));
}
