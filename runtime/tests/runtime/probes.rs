//! The probes of a device's floats: what they find, what they reject, and when they run.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use twinlane_codegen_wgsl::probe as text_of;
use twinlane_ir::Floats;
use twinlane_lower::{FloatFact, FloatFacts, Probe};
use twinlane_runtime::internal::{Queue, imitate_floats, wgpu_device};
use twinlane_runtime::wgpu::naga::{
    self,
    valid::{Capabilities, ValidationFlags, Validator},
};
use twinlane_runtime::{Backend, BackendExt, Sequence, Step, WgpuBackend, WgpuSettings};

use crate::wgpu::wgpu;
use crate::{ADD_ONE, bytes, parse, plain, reference};

const ARITHMETIC: &str = "kernel k(x: read f32[], out: output f32x4[len(x) * len(x)]) workgroup(64) {
    let a = x[gid.x % len(x)];
    let b = x[gid.x / len(x)];
    out[gid.x] = f32x4(if a < b { a * b - a } else { f32(gid.x * 99999) }, fma(a, b, -a), a / b, sqrt(a));
}";

/// Whether the results of [`ARITHMETIC`] have the reference's bits.
fn is_exact(backend: &WgpuBackend) -> bool {
    let x = [0.0, -0.0, 1.0000001, 0.1, -3.0, 1e-20, 1e-40, f32::MIN_POSITIVE, 3e38, f32::INFINITY, f32::NAN];
    let bits = |backend: &dyn Backend| {
        let out =
            backend.dispatch_typed(&parse(ARITHMETIC), &[&x], &plain()).unwrap().get::<f32>("out").unwrap();
        Vec::from_iter(out.into_iter().map(|it| (!it.is_nan()).then_some(it.to_bits())))
    };
    bits(backend) == bits(&reference())
}

/// The faults below are made of its own operations, and need its fused `fma`.
fn lavapipe() -> Option<WgpuBackend> {
    let backend = wgpu()?;
    if !backend.capabilities().device.contains("llvmpipe") {
        twinlane_tools::skip_unless_required("wgpu", "the tests of the probe's verdicts are for lavapipe");
        return None;
    }
    Some(backend)
}

/// Its facts of `f32` and `f16`. It flushes subnormals.
const LAVAPIPE: &str =
    "f32_rounds, f32_fuses, f32_compares, f32_divides, f32_roots, f32_converts, f16_widens, f16_narrows";

#[test]
fn lavapipe_has_its_known_facts() {
    let Some(backend) = lavapipe() else { return };
    let of_f64 = "f64_rounds, f64_fuses, f64_compares, f64_divides, f64_roots, f64_converts";
    assert_eq!(backend.float_facts().unwrap().to_string(), format!("{LAVAPIPE}, {of_f64}"));
    assert_eq!(reference().float_facts(), None);
}

/// The facts that this text finds in the place of a probe. The other probe fails to compile.
fn facts_of(backend: &WgpuBackend, probe: Probe, text: String) -> String {
    // One that is refused would find no facts either.
    let module = naga::front::wgsl::parse_str(&text).unwrap();
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    let edit = move |given: &str| if given == text_of(probe) { text.clone() } else { "broken".to_owned() };
    imitate_floats(backend, edit).unwrap().float_facts().unwrap().to_string()
}

/// The facts of a device in which each of these functions gives its expression. That may use `a`, `b`, `c`, and
/// the right result `r`.
fn facts_with(backend: &WgpuBackend, probe: Probe, faults: &[(&str, &str)]) -> String {
    let spoil = |text: String, &(name, wrong): &(&str, &str)| {
        let (before, rest) = text.split_once(&format!("fn {name}(")).unwrap();
        let (head, _) = rest.split_once('{').unwrap();
        let operands = head.split(',').filter_map(|it| Some(it.split_once(':')?.0)).collect::<Vec<_>>();
        let named = operands.iter().zip(["a", "b", "c"]).filter(|(given, _)| **given != "zero");
        let named = String::from_iter(named.map(|(given, name)| format!("let {name} = {given};")));
        let call = format!("let r = right_{name}({});", operands.join(", "));
        format!("{before} fn {name}({head}{{ {call} {{ {named} return {wrong}; }} }} fn right_{name}({rest}")
    };
    facts_of(backend, probe, faults.iter().fold(text_of(probe).to_owned(), spoil))
}

#[test]
fn a_device_with_a_fault_in_its_arithmetic_has_no_facts() {
    let Some(backend) = lavapipe() else { return };
    // So the faults are rejected for what they compute, and not for how they are put in.
    assert_eq!(facts_with(&backend, Probe::F32, &[("f32_device_add", "r")]), LAVAPIPE);
    for (what, name, wrong) in [
        (
            "a tie goes away from zero",
            "f32_device_add",
            "r + u32(r == a && (a ^ b) >> 31 == 0 && (b << 9) == 0 && (a >> 23) - (b >> 23) == 24 && (b << 1) != 0 && (a << 1) < 0xff000000)",
        ),
        (
            "the last bit of a product is not sticky",
            "f32_device_mul",
            "r - u32((a * b) << 9 == 0x80000200 && (r & 1) == 1 && (r << 1) - 0x1000000 < 0xfe000000 && (a << 9) != 0 && (b << 9) != 0)",
        ),
        (
            "overflow saturates",
            "f32_device_sub",
            "r - u32(r << 1 == 0xff000000 && max(a << 1, b << 1) < r << 1)",
        ),
        ("NaN is 0", "f32_device_mul", "select(r, 0u, r << 1 > 0xff000000)"),
        ("a sum is never -0", "f32_device_add", "select(r, 0u, r == 0x80000000)"),
        (
            "what vanishes is junk",
            "f32_device_mul",
            "r | u32(r << 1 == 0 && min(a << 1, b << 1) >= 0x1000000)",
        ),
    ] {
        assert_eq!(facts_with(&backend, Probe::F32, &[(name, wrong)]), "none", "{what}");
    }
    assert_eq!(
        facts_of(&backend, Probe::F32, text_of(Probe::F32).replace("zeros.x", "0u")),
        "none",
        "no fences"
    );
}

#[test]
fn a_fault_in_another_operation_costs_only_its_own_fact() {
    let Some(backend) = lavapipe() else { return };
    let plain_faults = [
        ("f32_device_fma", "add(mul(a, b), c)"),
        ("f32_device_le", "!f32_device_lt(b, a, zero)"),
        ("f32_device_from_u32", "r - u32(a >> 31 == 1 && (a & 511) == 384)"),
        ("f16_device_to_f32", "select(r, r & 0x80000000, (a & 0x7c00) == 0)"),
        ("f32_device_to_f16", "r - u32(a == 0x477ff000)"),
    ];
    assert_eq!(facts_with(&backend, Probe::F32, &plain_faults), "f32_rounds, f32_divides, f32_roots");
    let rounds_twice = (
        "f32_device_fma",
        "select(r, mul(a, b), (r << 1) < 0xff000000 && (r << 1 >> 24) > (c << 1 >> 24) + 53)",
    );
    let facts = facts_with(
        &backend,
        Probe::F32,
        &[rounds_twice, ("f32_device_ceil", "select(r, 0u, r == 0x80000000)")],
    );
    assert_eq!(facts, LAVAPIPE.replace(" f32_fuses,", "").replace(" f32_converts,", ""));
}

/// One step of Newton's from an estimate is wrong only where the result is all but a tie.
#[test]
fn a_quotient_or_a_root_that_is_seldom_wrong_is_rejected() {
    let Some(backend) = lavapipe() else { return };
    let f32_faults = [
        (
            "f32_device_div",
            "select(r, fuse(fuse((r + 1) ^ 0x80000000, b, a), right_f32_device_div(0x3f800000, b, zero) + 1, r + 1), \
             max((a << 1) - 0x60000000, (b << 1) - 0x60000000) < 0x40000000 && min(a << 20, b << 20) != 0)",
        ),
        (
            "f32_device_sqrt",
            "select(r, fuse(fuse((r + 1) ^ 0x80000000, r + 1, a), right_f32_device_div(0x3f000000, r, zero) + 1, r + 1), \
             a - 0x30000000 < 0x20000000 && (a << 20) - 0x800000 < 0xff000000)",
        ),
    ];
    assert_eq!(
        facts_with(&backend, Probe::F32, &f32_faults),
        LAVAPIPE.replace(" f32_divides, f32_roots,", "")
    );
    let f64_faults = [
        (
            "f64_device_div",
            "select(r, fuse(fuse((r + 1) ^ (1lu << 63), b, a), right_f64_device_div(0x3fflu << 52, b, zero) + 1, r + 1), \
             max((a << 1 >> 53) - 900, (b << 1 >> 53) - 900) < 250 && min(a << 40, b << 40) != 0)",
        ),
        (
            "f64_device_sqrt",
            "select(r, fuse(fuse((r + 1) ^ (1lu << 63), r + 1, a), right_f64_device_div(0x3felu << 52, r, zero) + 1, r + 1), \
             (a >> 52) - 900 < 250 && ((a + 8) << 40) >> 44 != 0)",
        ),
        ("f64_device_to_f32", "right_f64_device_to_f32(a & ~1lu, zero)"),
    ];
    assert_eq!(facts_with(&backend, Probe::F64, &f64_faults), "f64_rounds, f64_fuses, f64_compares");
}

/// Stands in for a probe that finds the facts in `bits`.
fn stub(bits: u32) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @group(0) @binding(1) var<uniform> zeros: vec4u;
        @compute @workgroup_size(64)
        fn main(@builtin(global_invocation_id) gid: vec3u) {{ out[gid.x] = zeros.x + {bits}u; }}"
    )
}

#[test]
fn only_exact_floats_run_a_probe_and_only_once_and_its_verdict_is_used() {
    let Some(backend) = lavapipe() else { return };
    let runs = Arc::new(AtomicU32::new(0));
    let counted = Arc::clone(&runs);
    let lie = move |_: &str| {
        counted.fetch_add(1, Ordering::Relaxed);
        stub(u32::MAX)
    };
    let backend = imitate_floats(&backend, lie).unwrap();
    backend.dispatch(&parse(ADD_ONE), &[bytes(&[1])], &plain()).unwrap();
    backend.dispatch(&parse(ARITHMETIC), &[bytes(&[1])], &plain().with_floats(Floats::Native)).unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 0);

    let square = parse("kernel k(x: read_write f32[]) workgroup(1) { x[0] *= x[0]; }");
    std::thread::scope(|scope| {
        scope.spawn(|| backend.clone().dispatch(&square, &[bytes(&[0])], &plain()).unwrap());
        // It has been told that subnormals are kept.
        assert!(!is_exact(&backend));
    });
    assert_eq!(runs.load(Ordering::Relaxed), 1);
}

#[test]
fn results_are_exact_with_any_facts_masked_or_a_probe_that_fails() {
    let Some(backend) = wgpu() else { return };
    for probe in ["no shader".to_owned(), stub(u32::MAX).replace("(64)", "(32)")] {
        let backend = imitate_floats(&backend, move |_| probe.clone()).unwrap();
        assert!(backend.float_facts() == Some(FloatFacts::NONE) && is_exact(&backend));
    }
    for names in
        [&["f32_rounds"][..], &["f32_rounds", "f32_fuses"], &["f32_rounds", "f32_divides", "f32_roots"]]
    {
        let mut settings = WgpuSettings::default();
        settings.allowed_facts = names.iter().filter_map(|name| FloatFact::named(name)).collect();
        let masked = WgpuBackend::acquire_with(&settings).unwrap();
        assert!(is_exact(&masked), "{names:?}");
        assert!(masked.float_facts().unwrap().names().all(|name| names.contains(&name)));
    }
}

#[test]
fn a_borrowed_device_with_no_features_is_probed_too() {
    let Some(owner) = lavapipe() else { return };
    let adapter =
        WgpuBackend::adapters().into_iter().find(|it| it.get_info() == owner.device().adapter_info());
    let (device, queue) = pollster::block_on(adapter.unwrap().request_device(&Default::default())).unwrap();
    let backend = WgpuBackend::from_device(device, queue, &WgpuSettings::default()).unwrap();
    assert!(is_exact(&backend));
    assert_eq!(backend.float_facts().unwrap().to_string(), LAVAPIPE);

    let square = parse("kernel k(x: read_write f16[]) workgroup(1) { x[0] *= x[0]; }");
    let run = |floats| backend.dispatch_typed(&square, &[&[0x4200u16]], &plain().with_floats(floats));
    assert_eq!(run(Floats::Exact).unwrap().get::<u16>("x").unwrap(), [0x4880]);
    assert!(run(Floats::Native).unwrap_err().to_string().contains("f16"));
}

/// It tries ever slower probes, until one outlasts the starts. None does if they wait.
#[test]
fn a_start_does_not_wait_for_a_slow_probe() {
    let Some(backend) = wgpu() else { return };
    let double = parse("kernel k(x: read_write f32[1]) workgroup(1) { x[0] += x[0]; }");
    let outlasts = |turns: u32| {
        let churn = format!(
            "if gid.x == 0 {{ for (var i = 0u; i < {turns}u; i++) {{ out[1] ^= out[1] * 5 + i; }} }} out[gid.x] ="
        );
        let backend = imitate_floats(&backend, move |_| stub(0).replace("out[gid.x] =", &churn)).unwrap();
        let x = backend.upload(&[1.5f32]).unwrap();
        let dispatch = backend.dispatch_async(&double, &[bytes(&[1])], &plain()).unwrap();
        let sequence = Sequence::new().step(Step::launch(&double, [&x])).read(&x);
        let runs = [(); 2].map(|()| backend.run_async(&sequence).unwrap());
        let is_running = wgpu_device(&backend).submit_may_wait();
        assert_eq!(runs.map(|it| it.await_result().unwrap().get::<f32>(0).unwrap()), [[3.0], [6.0]]);
        assert_eq!(dispatch.await_result().unwrap(), [bytes(&[2])]);
        is_running
    };
    assert!((22..=28).step_by(2).any(|power| outlasts(1 << power)));
}
