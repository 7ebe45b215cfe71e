//! A quick test of the math library on the reference, whose bits the other backends must give.
//!
//! The true values come from the host's `f64` functions, from integers, and from a table of MPFR's.
//! `scripts/prove-math` and `scripts/math/sample.py` are the thorough checks.

use std::f64::consts::FRAC_2_SQRT_PI;

use twinlane::prelude::*;
use twinlane_tools::SplitMix64;

use crate::types::Ty;

type Host = fn(f64, f64) -> f64;

const OF_ALL_FLOATS: [(&str, Host); 11] = [
    ("exp(x)", |x, _| x.exp()),
    ("exp2(x)", |x, _| x.exp2()),
    ("log(x)", |x, _| x.ln()),
    ("log2(x)", |x, _| x.log2()),
    ("pow(x, y)", f64::powf),
    ("sin(x)", |x, _| x.sin()),
    ("cos(x)", |x, _| x.cos()),
    ("tanh(x)", |x, _| x.tanh()),
    ("erf(x)", |x, _| erf(x)),
    ("rsqrt(x)", |x, _| x.sqrt().recip()),
    ("x % y", |x, y| x % y),
];

const OF_NARROW_FLOATS: [(&str, Host); 11] = [
    ("expm1(x)", |x, _| x.exp_m1()),
    ("log1p(x)", |x, _| x.ln_1p()),
    ("tan(x)", |x, _| x.tan()),
    ("asin(x)", |x, _| x.asin()),
    ("acos(x)", |x, _| x.acos()),
    ("atan(x)", |x, _| x.atan()),
    ("atan2(x, y)", f64::atan2),
    ("sinh(x)", |x, _| x.sinh()),
    ("cosh(x)", |x, _| x.cosh()),
    ("cbrt(x)", |x, _| x.cbrt()),
    ("hypot(x, y)", f64::hypot),
];

/// These give every result that is a float exactly.
const KEEP_EXACT: [&str; 4] = ["exp2(x)", "log2(x)", "pow(x, y)", "x % y"];

/// Rust has none. The terms of this series have one sign, so it is good to a few ULPs.
fn erf(x: f64) -> f64 {
    if x.abs() > 6.0 {
        return x.signum();
    }
    let sum =
        (1..=(20.0 + 20.0 * x.abs()) as u32).rfold(1.0, |sum, n| 1.0 + sum * x * x / (f64::from(n) + 0.5));
    FRAC_2_SQRT_PI * (-x * x).exp() * sum * x
}

/// The true result lies `offset` ULPs above the float `nearest`. With no `bound`, only that float will do.
struct Case {
    operands: [f64; 2],
    nearest: f64,
    offset: f64,
    bound: Option<f64>,
}

impl Case {
    fn exact(operands: [f64; 2], nearest: f64) -> Self {
        Self { operands, nearest, offset: 0.0, bound: None }
    }

    fn by_host(ty: Ty, (call, host): (&str, Host), operands @ [x, y]: [f64; 2]) -> Self {
        let bound = match ty {
            // Rounded from `f32`.
            Ty::F16 => 0.5 + 2.0 / 8192.0,
            Ty::F32 => 2.0,
            // The host errs as much as we do, so the table judges this type's accuracy.
            _ => 8.0,
        };
        let truth = host(x, y);
        let nearest = ty.float(ty.nearest(truth));
        let is_special = |x: f64| x == 0.0 || !x.is_finite();
        // Most of the host's `f64` results are floats only because they were rounded.
        let is_float = nearest == truth && (ty != Ty::F64 || truth.abs() == 1.0 || call == "x % y");
        if is_special(truth)
            || !nearest.is_finite()
            || is_float && (is_special(x) || KEEP_EXACT.contains(&call))
        {
            return Self::exact(operands, nearest);
        }
        Self { operands, nearest, offset: (truth - nearest) / ty.ulp(nearest), bound: Some(bound) }
    }

    fn admits(&self, ty: Ty, result: f64) -> bool {
        let Self { nearest, offset, bound, .. } = *self;
        let is_near = |bound| ((result - nearest) / ty.ulp(nearest) - offset).abs() <= bound;
        let has_sign = result.is_sign_negative() == nearest.is_sign_negative();
        if nearest.is_nan() { result.is_nan() } else { has_sign && bound.map_or(result == nearest, is_near) }
    }
}

fn faults(ty: Ty, call: &str, cases: &[Case]) -> Vec<String> {
    assert!(!cases.is_empty(), "{call} has no cases");
    let program: Program = format!(
        "kernel math(xs: read {ty}[], ys: read {ty}[], out: output {ty}[len(xs)]) workgroup(64) {{
            let x = xs[gid.x];
            let y = ys[gid.x];
            out[gid.x] = {call};
        }}"
    )
    .parse()
    .unwrap();
    let column =
        |at: usize| ty.buffer(&cases.iter().map(|it| ty.nearest(it.operands[at])).collect::<Vec<_>>());
    let reference = ReferenceBackend::acquire().unwrap();
    let outputs = reference.dispatch(&program, &[column(0), column(1)], &DispatchConfig::default()).unwrap();
    let results = ty.elements(&outputs[0]).into_iter().map(|bits| ty.float(bits));
    let wrong = cases.iter().zip(results).filter(|(case, result)| !case.admits(ty, *result));
    let describe = |(case, result): (&Case, f64)| {
        format!("{call} at {ty} of {:?} gave {result:?}, not {:?}", case.operands, case.nearest)
    };
    wrong.take(3).map(describe).collect()
}

fn assert_none(faults: impl IntoIterator<Item = Vec<String>>) {
    let faults: Vec<String> = faults.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// Holds each function of this type to the host's, on the bits that `operands` gives for one or two operands.
fn check_by_host(ty: Ty, operands: impl Fn(usize) -> Vec<[u64; 2]>) {
    let functions = OF_ALL_FLOATS.iter().chain(OF_NARROW_FLOATS.iter().filter(|_| ty != Ty::F64));
    assert_none(functions.map(|&function @ (call, _)| {
        let operands = operands(if call.trim_end_matches(')').ends_with('y') { 2 } else { 1 });
        let case = |bits: &[u64; 2]| Case::by_host(ty, function, bits.map(|bits| ty.float(bits)));
        faults(ty, call, &operands.iter().map(case).collect::<Vec<_>>())
    }));
}

#[test]
fn special_values_are_those_of_c() {
    for ty in Ty::FLOATS {
        let edges = ty.edges();
        check_by_host(ty, |arity| {
            let seconds = if arity == 2 { &edges[..] } else { &[0] };
            edges.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect()
        });
    }
}

#[test]
fn every_f16_gives_the_nearest_result_or_nearly() {
    // An odd multiplier gives each second operand once too.
    check_by_host(Ty::F16, |_| (0..1 << 16).map(|x| [x, Ty::F16.wrap(x * 40_503)]).collect());
}

#[test]
fn f32_functions_are_within_2_ulp() {
    check_by_host(Ty::F32, |_| {
        let mut random = SplitMix64::new(1);
        let mut draw = |kind: usize| match (random.draw(), [1.0, 4.0, 110.0].get(kind % 4)) {
            (bits, Some(scale)) => Ty::F32.nearest(bits as i64 as f64 / i64::MAX as f64 * scale),
            (bits, None) => Ty::F32.wrap(bits),
        };
        (0..4000).map(|kind| [draw(kind), draw(kind / 4)]).collect()
    });
}

#[test]
fn f64_functions_are_within_1_ulp_of_mpfr() {
    let case = |line: &str| {
        let words: Vec<&str> = line.split(' ').collect();
        let [x, y, nearest] = [0, words.len() - 3, words.len() - 2].map(|at| words[at].parse().unwrap());
        match words[words.len() - 1] {
            "exact" => Case::exact([x, y], nearest),
            offset => Case { operands: [x, y], nearest, offset: offset.parse().unwrap(), bound: Some(1.0) },
        }
    };
    assert_none(OF_ALL_FLOATS.map(|(call, _)| {
        let prefix = format!("{} ", call.split_once('(').map_or("rem", |(name, _)| name));
        let lines =
            include_str!("../data/math-f64.txt").lines().filter_map(|line| line.strip_prefix(&prefix));
        faults(Ty::F64, call, &lines.map(case).collect::<Vec<_>>())
    }));
}

/// `x * 2^exponent`, if that is a finite float of this type.
fn scaled(ty: Ty, x: u64, exponent: i32) -> Option<f64> {
    let double = |x: f64, by: f64| (0..exponent.abs()).fold(x, |x, _| x * by.powi(exponent.signum()));
    let result = ty.float(ty.nearest(double(x as f64, 2.0)));
    (x < 1 << 53 && double(result, 0.5) == x as f64).then_some(result)
}

#[test]
fn powers_that_are_floats_are_exact() {
    for ty in Ty::FLOATS {
        let (least_normal, _, epsilon) = ty.float_limits();
        let least = (least_normal * epsilon).log2().round() as i32;
        let twos: Vec<[f64; 2]> =
            (least..-least).filter_map(|k| Some([k.into(), scaled(ty, 1, k)?])).collect();
        let exp2: Vec<_> = twos.iter().map(|&[k, power]| Case::exact([k, 0.0], power)).collect();
        let log2: Vec<_> = twos.iter().map(|&[k, power]| Case::exact([power, 0.0], k)).collect();
        let mut pow: Vec<_> = twos.iter().map(|&[k, power]| Case::exact([0.5, -k], power)).collect();

        // With b = odd * 2^shift, (b^root)^(n / root) is b^n. The last shift makes that subnormal.
        for (odd, n) in (3..200u64).step_by(2).flat_map(|odd| (1..34).map(move |n| (odd, n))) {
            for (root, shift) in [1, 2, 4].into_iter().flat_map(|root| [0, 3, least / n].map(|it| (root, it)))
            {
                let power = |n: i32| scaled(ty, odd.checked_pow(n as u32)?, shift * n);
                let Some((x, result)) = power(n).and_then(|result| Some((power(root)?, result))) else {
                    continue;
                };
                pow.push(Case::exact([x, f64::from(n) / f64::from(root)], result));
                pow.extend((root == 1).then(|| Case::exact([-x, n.into()], result * (-1f64).powi(n))));
            }
        }
        assert_none([
            faults(ty, "exp2(x)", &exp2),
            faults(ty, "log2(x)", &log2),
            faults(ty, "pow(x, y)", &pow),
        ]);
    }
}
