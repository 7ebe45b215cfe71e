//! Approximate instructions stay within the manual's bounds, but use a good part of them.

use std::f64::consts::PI;

use crate::support::{evaluate, random, results};

type Function = fn(f64) -> f64;
type Range = (f64, f64);

fn ulp(x: f64) -> f64 {
    let x = x.abs() as f32;
    (x.next_up() - x).into()
}

/// The worst error of a function of `a` on `range`, in the `unit` at each true value.
fn worst(code: &str, uses: &str, range: Range, exact: Function, unit: Function) -> Option<f64> {
    let point = |x: u64| [(range.0 + (range.1 - range.0) * (x as f64 / u64::MAX as f64)) as f32, 3.0, 0.0];
    let inputs: Vec<[f32; 3]> = random(7).take(2000).map(point).collect();
    let results: Vec<f32> = evaluate(["f32", "f32"], code, uses, &inputs)?;
    let truths = inputs.iter().map(|input| exact(input[0].into()));
    truths
        .zip(results)
        .map(|(truth, result)| (f64::from(result) - truth).abs() / unit(truth))
        .max_by(f64::total_cmp)
}

#[test]
fn errors_use_most_of_their_bounds() {
    let bare = |opcode: &str| format!(r#"PTX(f32, "f", "{opcode}.approx.f32 %0, %1;", "f"(a))"#);
    let rows: [(String, &str, Range, Function, Function); 11] = [
        ("__sinf(a)".into(), "sin.approx", (-2.0 * PI, 2.0 * PI), f64::sin, |_| (-20.5f64).exp2()),
        ("__cosf(a)".into(), "cos.approx", (-314.0, 314.0), f64::cos, |_| (-14.7f64).exp2()),
        ("__log2f(a)".into(), "lg2.approx", (0.5, 2.0), f64::log2, |_| (-22f64).exp2()),
        ("__log2f(a)".into(), "lg2.approx", (2.0, 1e9), f64::log2, |y| y * (-22f64).exp2()),
        ("rsqrtf(a)".into(), "rsqrt.approx", (0.0, 1e4), |x| 1.0 / x.sqrt(), |y| y * (-22.9f64).exp2()),
        ("__fdividef(a, b)".into(), "div.approx", (-1e4, 1e4), |x| x / 3.0, |y| 2.0 * ulp(y)),
        (
            r#"PTX(f32, "f", "div.full.f32 %0, %1, %2;", "f"(b), "f"(a))"#.into(),
            "div.full",
            (1e37, 3e38),
            |x| 3.0 / x,
            |y| 2.0 * ulp(y),
        ),
        (bare("ex2"), "ex2.approx", (-140.0, 127.0), f64::exp2, |y| 2.0 * ulp(y)),
        (bare("rcp"), "rcp.approx", (-1e4, 1e4), f64::recip, ulp),
        (bare("sqrt"), "sqrt.approx", (0.0, 1e4), f64::sqrt, |y| y * (-23f64).exp2()),
        (bare("tanh"), "tanh.approx", (-9.0, 9.0), f64::tanh, |y| y.abs() * (-11f64).exp2()),
    ];
    for (code, uses, range, exact, bound) in rows {
        let Some(share) = worst(&code, uses, range, exact, bound) else { return };
        assert!((0.75..=1.0).contains(&share), "{code} uses {share} of its bound");
    }
}

/// NVIDIA's library is good to a few units on hardware. Errors here are at their worst all the time.
#[test]
fn library_functions_come_out_close() {
    let rows: [(&str, &str, Range, Function, f64); 8] = [
        ("sinf(a)", "fma.rn.f32", (-100.0, 100.0), f64::sin, 2.0),
        ("cosf(a)", "st.local ld.global.nc", (1e6, 1e30), f64::cos, 2.0),
        ("logf(a)", "fma.rn.f32", (0.0, 50.0), f64::ln, 1.0),
        ("expf(a)", "ex2.approx fma.rm.f32", (-80.0, 80.0), f64::exp, 4.0),
        ("tanhf(a)", "ex2.approx rcp.approx", (-12.0, 12.0), f64::tanh, 4.0),
        ("atanf(a)", "rcp.approx", (-12.0, 12.0), f64::atan, 4.0),
        ("exp((f64)a)", "fma.rn.f64", (-80.0, 80.0), f64::exp, 0.501),
        ("log((f64)a)", "rcp.approx.ftz.f64", (0.0, 50.0), f64::ln, 0.501),
    ];
    for (code, uses, range, exact, bound) in rows {
        let Some(ulps) = worst(code, uses, range, exact, ulp) else { return };
        assert!(ulps <= bound, "{code} is {ulps} units out");
    }
}

#[test]
fn special_values_follow_the_tables() {
    let (inf, nan) = (f32::INFINITY, f32::from_bits(0x7fff_ffff));
    let apply = |opcode: &str, operands: &[f32]| {
        let operands: Vec<_> = operands.iter().map(|x| format!("0f{:08x}", x.to_bits())).collect();
        results(1, &format!("{opcode}.f32 %r0, {};", operands.join(", ")))[0]
    };
    for (opcode, expected) in [
        ("rcp.approx", [-0.0, -inf, inf, 0.0, nan]),
        ("sqrt.approx", [nan, -0.0, 0.0, inf, nan]),
        ("rsqrt.approx", [nan, -inf, inf, 0.0, nan]),
        ("sin.approx", [nan, -0.0, 0.0, nan, nan]),
        ("cos.approx", [nan, 1.0, 1.0, nan, nan]),
        ("lg2.approx", [nan, -inf, -inf, inf, nan]),
        ("ex2.approx", [0.0, 1.0, 1.0, inf, nan]),
        ("tanh.approx", [-1.0, -0.0, 0.0, 1.0, nan]),
    ] {
        assert_eq!(
            [-inf, -0.0, 0.0, inf, f32::NAN].map(|x| apply(opcode, &[x])),
            expected.map(f32::to_bits),
            "{opcode}"
        );
    }
    for (opcode, operands, expected) in [
        ("lg2.approx.ftz", &[1e-40][..], -inf),
        ("lg2.approx", &[-2.0], nan),
        ("ex2.approx.ftz", &[-130.0], 0.0),
        ("tanh.approx", &[1e-40], 1e-40),
        ("div.approx", &[1e38, -1e38], -0.0),
        ("div.approx", &[inf, 1e38], nan),
    ] {
        assert_eq!(apply(opcode, operands), expected.to_bits(), "{opcode} {operands:?}");
    }
}
