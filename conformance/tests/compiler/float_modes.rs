//! The three float modes on PTX, and how the math library is linked.

use twinlane::prelude::*;
use twinlane::{Arch, Dialect, Options, Target};
use twinlane_conformance::SimBackend;
use twinlane_conformance::internal::run_text;
use twinlane_tools::{Ptxas, SplitMix64, Tint, available};

use crate::{EVERYTHING, INTERPRETERS, LEVELS, compile, options, ptx, wgsl};

/// Exact, native and `--fast-math`.
fn modes() -> [DispatchConfig; 3] {
    let exact = DispatchConfig::default;
    [exact(), exact().with_floats(Floats::Native), exact().with_fast_math(true)]
}

/// What `body` leaves in `r` for each `x`. `r` starts as `x`.
fn results(backend: &dyn Backend, body: &str, inputs: &[f32], config: &DispatchConfig) -> Vec<f32> {
    let text = format!(
        "kernel k(a: read f32[], out: output f32[len(a)]) workgroup(32) {{
            let x = a[gid.x]; var r = x; {body} out[gid.x] = r;
        }}"
    );
    let compiled = compile(&text, Target::Ptx(Arch::default()), config.options());
    available(Ptxas::find()).iter().for_each(|ptxas| ptxas.check(compiled.text(), "sm_75").unwrap());
    backend
        .dispatch_typed(&text.parse().unwrap(), &[&inputs], config)
        .unwrap()
        .get::<f32>("out")
        .unwrap()
        .to_vec()
}

fn simulated(body: &str, inputs: &[f32], config: &DispatchConfig) -> Vec<f32> {
    results(&SimBackend::acquire().unwrap(), body, inputs, config)
}

#[track_caller]
fn assert_same(found: &[f32], expected: &[f32], what: &str) {
    let bits = |all: &[f32]| Vec::from_iter(all.iter().map(|it| (!it.is_nan()).then(|| it.to_bits())));
    assert_eq!(bits(found), bits(expected), "{what}: {found:?}, and not {expected:?}");
}

/// Specials and subnormals, and then numbers from `-limit` to `limit`.
fn samples(count: usize, limit: f32) -> Vec<f32> {
    let mut random = SplitMix64::new(1);
    let edges = [0.0, 1e-45, 3e-39, f32::MIN_POSITIVE, 1.0, 1e9, f32::MAX, f32::INFINITY, f32::NAN];
    let spread = (0..count).map(|_| (random.draw() as i64) as f32 / 2f32.powi(63) * limit);
    edges.into_iter().flat_map(|it| [it, -it]).chain(spread).collect()
}

#[test]
fn a_product_is_fused_into_a_sum_unless_floats_are_exact() {
    let inputs = Vec::from_iter((1..40).map(|it| 1.0 + it as f32 / 77.0));
    type Both = fn(f32) -> [f32; 2];
    let shapes: [(&str, Both); 4] = [
        ("r = x * x + -1.5;", |x| [x * x + -1.5, x.mul_add(x, -1.5)]),
        ("r = x * x - 1.5;", |x| [x * x - 1.5, x.mul_add(x, -1.5)]),
        ("r = 1.5 - x * x;", |x| [1.5 - x * x, x.mul_add(-x, 1.5)]),
        ("let p = x * x; if x > 0 { r = p - x; }", |x| [x * x - x, x.mul_add(x, -x)]),
    ];
    for (body, both) in shapes {
        let [apart, fused] = [0, 1].map(|at| Vec::from_iter(inputs.iter().map(|&x| both(x)[at])));
        assert_ne!(apart, fused);
        for (config, expected) in modes().iter().zip([&apart, &fused, &fused]) {
            assert_same(&simulated(body, &inputs, config), expected, body);
        }
    }
}

#[test]
fn only_fast_math_flushes() {
    let body = "r = select(x == 0, 7.0, x * 0.25);";
    let found = modes().map(|config| simulated(body, &[1e-40, 2e-38], &config));
    assert_eq!(found, [[1e-40 * 0.25, 2e-38 * 0.25], [1e-40 * 0.25, 2e-38 * 0.25], [7.0, 0.0]]);
}

/// The simulator fuses and flushes wherever the text allows it.
#[test]
fn the_library_is_exact_in_every_mode_whether_written_out_or_called() {
    let (reference, inputs) = (ReferenceBackend::acquire().unwrap(), samples(150, 4.0));
    let bodies = [
        "r = expm1(x);",
        "r = cbrt(x);",
        "r = hypot(x, x);",
        "r = atan2(x, 0.7);",
        "r = x % 0.37;",
        "r = asin(x);",
        // Far more than are written out.
        &"r = log1p(erf(r));".repeat(60),
    ];
    for body in bodies {
        let expected = results(&reference, body, &inputs, &DispatchConfig::default());
        modes().iter().for_each(|config| assert_same(&simulated(body, &inputs, config), &expected, body));
    }
}

/// The manual allows `ex2.approx` 2 ULP, most of which the simulator uses, and the argument adds a rounding.
#[test]
fn the_native_exponential_is_as_good_as_its_approximation_over_the_whole_range() {
    let inputs = samples(4000, 110.0);
    for (x, found) in inputs.iter().zip(simulated("r = exp(x);", &inputs, &modes()[1])) {
        let expected = f64::from(*x).exp();
        let gap = f64::from((expected as f32).next_up() - expected as f32);
        match (expected as f32).is_finite() {
            true => assert!((f64::from(found) - expected).abs() <= 3.0 * gap, "exp({x}) is {found}"),
            false => assert_same(&[found], &[expected as f32], "exp"),
        }
    }
}

#[test]
fn a_quotient_with_a_constant_is_that_of_a_division() {
    let inputs = samples(40, 1e-36);
    for constant in [1.0, -2.0, 0.125, 3.0, 2f32.powi(126), 2f32.powi(127), f32::MIN_POSITIVE, 1e-45, 0.0] {
        let (over, under) = (format!("r = x / {constant:e};"), format!("r = {constant:e} / x;"));
        let (quotients, reciprocals): (Vec<_>, Vec<_>) =
            inputs.iter().map(|x| (x / constant, constant / x)).unzip();
        assert_same(&simulated(&over, &inputs, &modes()[0]), &quotients, &over);
        assert_same(&simulated(&under, &inputs, &modes()[0]), &reciprocals, &under);
    }
}

#[test]
fn an_exact_atomic_sum_keeps_subnormals_and_gives_the_old_value() {
    // Around 2^-101, the least addend that needs no care.
    let edge = 2f32.powi(-101);
    let sizes =
        [0.0, 1e-45, f32::MIN_POSITIVE.next_down(), edge / 2.0, edge.next_down(), edge, edge.next_up(), 1.0];
    let numbers = sizes.into_iter().flat_map(|it| [it, -it]);
    let (old, addends): (Vec<f32>, Vec<f32>) =
        numbers.clone().flat_map(|a| numbers.clone().map(move |b| (a, b))).unzip();
    let sums = Vec::from_iter(old.iter().zip(&addends).map(|(a, b)| a + b));
    let program = "kernel k(a: read_write f32[], b: read_write f32[], x: read f32[], old: output f32[len(x)]) workgroup(96) {
        atomic_add(a[gid.x], x[gid.x]);
        old[gid.x] = atomic_add(b[gid.x], x[gid.x]);
    }";
    let backend = SimBackend::acquire().unwrap();
    let found =
        backend.dispatch_typed(&program.parse().unwrap(), &[&old, &old, &addends], &modes()[0]).unwrap();
    for (name, expected) in [("a", &sums), ("b", &sums), ("old", &old)] {
        assert_same(&found.get::<f32>(name).unwrap(), expected, name);
    }
    let swaps = |mode: &str, body: &str| {
        ptx(&format!("kernel k(a: read_write f32[2]) workgroup(1) {mode} {{ shared s: f32[1]; {body} }}"))
            .contains(".cas")
    };
    assert!(swaps("", "atomic_add(a[0], a[1]);") && !swaps("floats(native)", "atomic_add(a[0], a[1]);"));
    assert!(!swaps("", "atomic_add(a[0], 1.0); a[1] = atomic_add(s[0], a[1]);"));
}

#[test]
fn a_function_that_is_used_often_is_in_the_text_once() {
    let kernel = |uses: usize| {
        format!(
            "kernel k(a: read_write f32[2]) workgroup(1) {{ {} }}",
            "a[0] = pow(a[0], a[1]);".repeat(uses)
        )
    };
    assert!(!ptx(&kernel(3)).contains("call"));
    let [some, more] = [100, 200].map(|uses| ptx(&kernel(uses)));
    assert_eq!(more.matches(".func").count(), 1);
    assert!(more.lines().count() - some.lines().count() < 100 * 12);
    assert_eq!(wgsl(&kernel(100)).matches("fn pow_f32(").count(), 1);
}

#[test]
fn functions_go_wherever_an_operation_may() {
    let text = format!(
        "fn exp_f32(x: f32) -> f32 {{ var sum = exp2(x); {} return sum; }}
        kernel k(out: output f32[8], half: output f16x2[8], n: f32) workgroup(8) subgroup(4) {{
            shared s: f32[8];
            s[lid.x] = log2(f32x2(8, f32(1 << lid.x))).y;
            // Each of these conditions is uniform.
            if exp(n) > 2 {{ barrier(); }}
            var rounds = 0.0;
            while cos(rounds + n) > -0.9 {{ rounds += 1; barrier(); }}
            var sum = 0.0;
            if subgroup_id == 1 {{ sum = subgroup_add(exp2(s[7 - lid.x])); }}
            out[lid.x] = sum + exp_f32(rounds) + exp_f32(n) % 1.5;
            half[lid.x] = copysign(exp2(f16x2(f16(n), f16(lid.x))), f16x2(-1, 1));
        }}
        test \"whole powers\" {{
            n = 1.0;
            expect out = [4.5, 4.5, 4.5, 4.5, 19.5, 19.5, 19.5, 19.5];
            expect half = [-2, 1, -2, 2, -2, 4, -2, 8, -2, 16, -2, 32, -2, 64, -2, 128];
        }}",
        "sum = max(sum, x);".repeat(120)
    );
    for level in LEVELS {
        run_text(&text, &EVERYTHING, &DispatchConfig::default().with_opt_level(level)).assert_passed();
    }
}

#[test]
fn a_native_exp2_flushes_only_where_that_does_not_show() {
    let text =
        "kernel k(x: read f32[], whole: output f32[3], halves: output f16[6]) workgroup(3) floats(native) threads(3) {
            let power = exp2(x[gid.x]);
            whole[gid.x] = power;
            halves[gid.x] = f16(power);
            halves[gid.x + 3] = f16(exp2(x[gid.x] + 1));
        }
        test \"tiny powers\" {
            x = [-130.0, -24.0, 3.0];
            expect whole = [7.34684e-40, 5.9604645e-8, 8.0] within 2 ulp;
            expect halves = [0.0, 6e-8, 8.0, 0.0, 1.2e-7, 16.0];
        }";
    run_text(text, &INTERPRETERS, &DispatchConfig::default()).assert_passed();
    let kernel = ptx(text.split("test").next().unwrap());
    assert_eq!(["ex2.approx.f32", "ex2.approx.ftz.f32"].map(|it| kernel.matches(it).count()), [1, 1]);
}

#[test]
fn kernels_of_one_text_may_use_the_same_function_in_different_modes() {
    let programs = [("sin_f32", ""), ("b", "floats(native)"), ("c", "")].map(|(name, mode)| {
        let body = "a[0] = erf(sin(a[0]));".repeat(30);
        format!("kernel {name}(a: read_write f32[1]) workgroup(1) {mode} {{ {body} }}").parse().unwrap()
    });
    let text =
        |target| twinlane::compile_all(&programs, target, &Options::default()).unwrap()[0].text().to_owned();
    available(Ptxas::find())
        .iter()
        .for_each(|it| it.check(&text(Target::Ptx(Arch::default())), "sm_75").unwrap());
    available(Tint::find())
        .iter()
        .for_each(|it| it.validate(&text(Target::Wgsl(Dialect::Standard))).unwrap());
}

#[test]
fn a_function_has_the_line_of_its_use() {
    let text = "kernel k(a: read_write f32[2]) workgroup(1) {\nlet x = a[0];\nlet y = exp(x);\na[1] = y;\n}";
    let compiled = compile(text, Target::Ptx(Arch::default()), &options(|it| it.line_info = true));
    let stretches = compiled.text().split(".loc 1 ").filter(|it| it.contains("fma.rn"));
    assert_eq!(Vec::from_iter(stretches.map(|it| it.split(' ').next())), [Some("3")]);
}
