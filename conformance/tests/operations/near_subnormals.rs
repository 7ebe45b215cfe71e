//! Chains of float operations on wgpu, with operands packed around each size at which the device's arithmetic
//! gives way to integers, and with terms that cancel. The reference is the judge.

use twinlane::prelude::*;
use twinlane::{Dialect, FloatFacts, Options, Target, WgpuSettings};
use twinlane_tools::{SplitMix64, Tint, available, skip_unless_required};

use crate::types::Ty;

/// Each sets `r` from `a`, `b` and `c`. `LEAST` is the least normal number, and `EDGE` is 2^fraction times that.
const CHAINS: &[&str] = &[
    "r = a + b;",
    "r = a * b;",
    "r = fma(a, b, c);",
    "r = a * b + c;",
    "r = (a - b) * c;",
    "r = a * b * c * 0.001;",
    "r = (a + EDGE * 8) * 0.5 - EDGE * 4;",
    "r = a - EDGE * 2;",
    "r = fma(a, b, EDGE / LEAST * EDGE * 4) * 0.25;",
    "let k = EDGE / LEAST * EDGE / 2; r = fma(a, k + LEAST / EDGE * k, -k - LEAST / EDGE * k * 2);",
    "r = max(a + 1, -abs(b)) * select(a < b, c, 0.5);",
    "r = (a - b) * (a - b) + (c + a) * (c + a);",
    "r = fma(a, a, 0.25) * b * c * c * c;",
    "r = a * b; if r > c { r -= c; } else if r == 0 { r = b; } r *= 0.5;",
    "var k = a; for i in 0..rounds { if b * k > c { r += k; } } k = b; if r != 0 { k = r * k; } r = k;",
    "out[gid.x] = a; for i in 0..rounds { r += out[gid.x] * b; } out[gid.x] = c;",
    "for i in 0..rounds { r += exp2(a * b - r) * c; }",
    "r = a / b - c;",
    "r = sqrt(a) * b;",
    "r = floor(a) * b + ceil(c) * T(a <= c);",
    "r = c; for i in 0..rounds { r = fma(a, b, r); }",
    "r = a; for i in 0..rounds { r *= b; if r > c { break; } }",
    "r = c; for i in 0..rounds { r -= a; out[gid.x] = r; r += b; }",
    "var t: T[2]; t[rounds & 1] = a; t[1 - (rounds & 1)] = c; r = t[0] * b - t[1];",
];
const OPERANDS: usize = 3000;

/// Doubt lasts to the end of an invocation, and would hide a fault. So each runs one chain, on loads of its own.
fn kernel(ty: Ty, chains: &[&str]) -> Program {
    let (normal, fraction) = format(ty);
    let arm = |(number, chain): (usize, &&str)| {
        let loads =
            format!("let at = 3 * (gid.x - {number} * {OPERANDS}); let a = x[at]; let b = x[at + 1];");
        format!(
            "if gid.x / {OPERANDS} == {number} {{ {loads} let c = x[at + 2]; var r = T(0); {chain} out[gid.x] = r; }}\n"
        )
    };
    let text = format!(
        "type T = {ty}; const LEAST: T = {:e}; const EDGE: T = {:e};
        kernel chains(x: read T[], out: output T[{}]) workgroup(64) {{ let rounds = len(x) / {OPERANDS}; {} }}",
        f64::from(normal).exp2(),
        f64::from(normal + fraction).exp2(),
        chains.len() * OPERANDS,
        chains.iter().enumerate().map(arm).collect::<String>(),
    );
    text.parse().unwrap()
}

/// The exponent of the least normal number, and the width of the fraction.
fn format(ty: Ty) -> (i32, i32) {
    if ty == Ty::F32 { (-126, 23) } else { (-1022, 52) }
}

fn operands(ty: Ty) -> Vec<u64> {
    let ((normal, fraction), mut random) = (format(ty), SplitMix64::new(3));
    let (edge, edges) = (normal + fraction, ty.edges());
    let sizes = [
        normal - fraction / 2,
        normal,
        edge,
        edge + fraction,
        normal / 2,
        edge / 2,
        normal / 2 + fraction,
        0,
    ];
    let mut draw = |below: usize| (random.draw() >> 8) as usize % below;
    let mut all = Vec::new();
    for _ in 0..OPERANDS {
        let size = sizes[draw(sizes.len())];
        let mut number = |size: i32| {
            let last = f64::from(-fraction).exp2();
            let digits = [1.0, 1.0 + last, 2.0 - last, 1.0 + draw(1 << fraction) as f64 * last][draw(4)];
            let near = digits * [1.0, -1.0][draw(2)] * f64::from(size + draw(7) as i32 - 3).exp2();
            if draw(10) == 0 { edges[draw(edges.len())] } else { ty.nearest(near) }
        };
        let a = number(size);
        let partners =
            [size, 0, normal - size, edge - size, edge + fraction - size, -normal].map(&mut number);
        let others = [size, normal, 0].map(&mut number);
        let mut neighbour = |of: f64| ty.wrap(ty.nearest(of).wrapping_add([0, 0, 1, u64::MAX][draw(4)]));
        let (same, opposite) = (neighbour(ty.float(a)), neighbour(-ty.float(a)));
        let b = [&partners[..], &[same, opposite]].concat()[draw(8)];
        let cancelling = ty.wrap(ty.nearest(-ty.float(a) * ty.float(b)).wrapping_add(draw(2) as u64));
        all.extend([a, b, [&others[..], &[cancelling; 3]].concat()[draw(6)]]);
    }
    all
}

fn check(ty: Ty, chains: &[&str], allowed_facts: FloatFacts) {
    let mut settings = WgpuSettings::default();
    settings.allowed_facts = allowed_facts;
    let backend = match WgpuBackend::acquire_with(&settings) {
        Ok(backend) if ty == Ty::F32 || backend.capabilities().f64 => backend,
        Ok(_) => return skip_unless_required("wgpu", "the adapter has no f64"),
        Err(error) => return skip_unless_required("wgpu", &error.message()),
    };
    let (program, operands) = (kernel(ty, chains), operands(ty));
    let run = |backend: &dyn Backend| {
        ty.elements(
            &backend.dispatch(&program, &[ty.buffer(&operands)], &DispatchConfig::default()).unwrap()[0],
        )
    };
    let (found, expected) = (run(&backend), run(&ReferenceBackend::acquire().unwrap()));
    assert_eq!(found.len(), chains.len() * OPERANDS);
    for (at, (&found, &expected)) in found.iter().zip(&expected).enumerate() {
        assert!(
            found == expected || (ty.float(found).is_nan() && ty.float(expected).is_nan()),
            "`{}` on {ty} {:x?} gave {found:#x}, not {expected:#x}",
            chains[at / OPERANDS],
            &operands[3 * (at % OPERANDS)..][..3],
        );
    }
}

#[test]
fn chains_on_wgpu() {
    for ty in [Ty::F32, Ty::F64] {
        CHAINS.chunks(5).for_each(|chains| check(ty, chains, FloatFacts::ALL));
    }
    let vectors = "var v = f32x2(a, c); for i in 0..rounds { v = v * b + v.x; } r = v.y;";
    check(Ty::F32, &[vectors], FloatFacts::ALL);
}

#[test]
fn division_and_roots_from_estimates_on_wgpu() {
    let is_kept = |name: &str| !name.ends_with("_divides") && !name.ends_with("_roots");
    let facts = FloatFacts::ALL.iter().filter(|fact| is_kept(fact.name())).collect();
    for ty in [Ty::F32, Ty::F64] {
        check(ty, &["r = a / b;", "r = sqrt(a);", "r = sqrt(abs(c / a)) * b;"], facts);
    }
}

#[test]
fn a_float_that_decides_on_a_barrier_stays_uniform_for_tint() {
    let Some(tint) = available(Tint::find()) else { return };
    let long = "y = y * y + 1.5;".repeat(40);
    let functions = format!(
        "fn both(x: f32, z: var f32) -> f32 {{ var y = z; {long} z = y; return x * x; }}
        fn wait(x: f32, z: f32) -> f32 {{ var y = z; {long} if x * x > 2 {{ barrier(); }} return y; }}"
    );
    for body in [
        "if p * p > 2 { barrier(); }",
        "if exp(p * p) > 2 { return; } barrier();",
        "var q = p; while q < 9 { own *= own; q *= p; barrier(); }",
        "var q = p; for i in 0..len(a) { barrier(); own *= own; q *= p; if q > 9 { break; } }",
        "for i in 0..len(a) { barrier(); own *= own; if f32(i) * p > 9 { return; } }",
        "var n = 0; if p * p > 2 { n = 1; } for i in 0..n { barrier(); }",
        "own += uniform_load(s[u32(p * p)]);",
        "if both(p * p, own) > 2 { barrier(); } own += both(own, own);",
        "own = wait(p * p, own) + wait(p, own);",
    ] {
        let text = format!(
            "{functions} kernel k(a: read_write f32[], p: f32) workgroup(8) {{
                shared s: f32[8]; var own = a[gid.x] * p; s[lid.x] = own; {body} a[gid.x] = own;
            }}"
        );
        let compiled =
            twinlane::compile(&text.parse().unwrap(), Target::Wgsl(Dialect::Standard), &Options::default());
        tint.validate(compiled.unwrap().text()).unwrap_or_else(|error| panic!("{body}: {error}"));
    }
}
