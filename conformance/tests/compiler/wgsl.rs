//! What WGSL's compilers make of functions, tables, vectors and subgroups, and what each device is given.

use naga::{AddressSpace, TypeInner};
use twinlane::prelude::*;
use twinlane::{CompileError, Dialect, Options, Target, WgpuSettings};
use twinlane_conformance::internal::{Column, Settings, Source, run};
use twinlane_tools::{Tint, available, skip_unless_required};

use crate::{compile, wgsl};

/// `slow` is too large to inline, and so is what calls `step_16` thrice.
const LARGE: &str = "fn step(x: u32) -> u32 { return (x ^ (x >> 7)) * 31 + (x & 3) - 1; }
    fn step_4(x: u32) -> u32 { return step(step(step(step(x)))); }
    fn step_16(x: u32) -> u32 { return step_4(step_4(step_4(step_4(x)))); }
    fn slow(x: u32) -> u32 { return step_16(step_16(step_16(x))); }";

fn validated(text: &str) -> naga::Module {
    let module =
        naga::front::wgsl::parse_str(text).unwrap_or_else(|it| panic!("{}", it.emit_to_string(text)));
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all());
    validator.validate(&module).unwrap_or_else(|it| panic!("{}", it.emit_to_string(text)));
    module
}

fn for_naga(kernel: &str) -> naga::Module {
    validated(compile(kernel, Target::Wgsl(Dialect::Naga), &Options::default()).text())
}

/// The arrays that are declared as vectors.
fn vector_arrays(module: &naga::Module) -> Vec<&str> {
    let is_vector = |ty| matches!(module.types[ty].inner, TypeInner::Vector { .. });
    let has_vectors = |ty| matches!(module.types[ty].inner, TypeInner::Array { base, .. } if is_vector(base));
    module
        .global_variables
        .iter()
        .filter(|(_, it)| has_vectors(it.ty))
        .filter_map(|(_, it)| it.name.as_deref())
        .collect()
}

fn squares(count: u32) -> String {
    let entries = Vec::from_iter((0..count).map(|n| (n * n).to_string())).join(", ");
    format!(
        "const SQUARES: u32[{count}] = [{entries}];
        kernel k(at: read_write u32[]) workgroup(4) {{ at[gid.x] = SQUARES[at[gid.x]]; }}"
    )
}

#[test]
fn a_table_is_never_a_variable_of_an_invocation() {
    for (count, dialect, constants) in
        [(64, Dialect::Standard, 1), (2048, Dialect::Standard, 0), (64, Dialect::Naga, 0)]
    {
        let module = validated(compile(&squares(count), Target::Wgsl(dialect), &Options::default()).text());
        assert_eq!(module.constants.len(), constants, "{count} in {dialect:?}");
        assert!(module.global_variables.iter().all(|(_, it)| it.space != AddressSpace::Private));
        let locals = &module.entry_points[0].function.local_variables;
        assert!(locals.iter().all(|(_, it)| matches!(module.types[it.ty].inner, TypeInner::Scalar(_))));
    }
}

#[test]
fn a_large_function_keeps_its_name_and_those_of_its_parameters() {
    let module = for_naga(&format!(
        "{LARGE} fn hash(key: u32, seed: u32) -> u32 {{ return step_16(step_16(step_16(key))) + seed + lid.x; }}
        kernel k(a: read_write u32[]) workgroup(8) {{ a[gid.x] = hash(a[gid.x], 1) + hash(gid.x, a[0]); }}"
    ));
    let (_, hash) = module.functions.iter().find(|(_, it)| it.name.as_deref() == Some("hash")).unwrap();
    assert!(hash.arguments.iter().filter_map(|it| it.name.as_deref()).eq(["key", "seed", "lid"]));
}

#[test]
fn runs_are_vector_accesses_unless_a_single_store_could_race_with_one() {
    let bodies: [(&str, &[&str]); 3] = [
        ("store4(out, 4 * gid.x, load4(a, 4 * gid.x));", &["a", "out"]),
        ("out[gid.x] = load2(a, 2 * gid.x).x + load2(a, 2 * gid.x).y + a[1];", &["a"]),
        ("store4(out, 4 * gid.x + 4, f32x4(a[gid.x])); if gid.x < 4 { out[gid.x] = 1; }", &[]),
    ];
    for (body, expected) in bodies {
        let kernel = format!("kernel k(a: read f32[], out: output f32[len(a)]) workgroup(8) {{ {body} }}");
        assert_eq!(vector_arrays(&for_naga(&kernel)), expected, "{body}");
    }
}

#[test]
fn pairs_of_halves_and_packed_dot_products_are_single_operations() {
    let text = wgsl(
        "kernel k(h: read_write f16x2[8], w: read_write u32[8], s: read_write i32[8]) workgroup(8) floats(native) {
            let x = h[lid.x];
            h[lid.x] = fma(x, x, x * x);
            let a = w[lid.x];
            w[lid.x] = dot4_u8(a, a, a);
            s[lid.x] = dot4_i8(a, a, 1);
        }",
    );
    for part in ["fma(x, x, x * x)", "dot4U8Packed(a, a) + a", "dot4I8Packed(a, a) + 1i"] {
        assert!(text.contains(part), "{text}");
    }
}

/// A device may change any float that it holds, though no driver here does so when it only copies one.
#[test]
fn exact_floats_are_kept_and_passed_as_integers() {
    let module = for_naga(
        "const TABLE: f32[2] = [0.1, 1e-40];
        kernel k(a: read_write f32x4[], h: read_write f16[], d: read_write f64[], x: f32, y: f16) workgroup(8) {
            shared tile: f16x2[8];
            var own: f32[4];
            own[lid.x] = TABLE[lid.x];
            tile[lid.x] = f16x2(y, h[lid.x]);
            barrier();
            h[lid.x] = subgroup_shuffle(tile[7 - lid.x].y, 1);
            a[gid.x] = select(lid.x > 2, a[0], f32x4(x, own[lid.x / 2], inf, 0.1));
            d[gid.x] = select(lid.x > 2, d[0], -0.0);
        }",
    );
    let is_float = |inner: &TypeInner| inner.scalar_kind() == Some(naga::ScalarKind::Float);
    assert!(!module.types.iter().any(|(_, ty)| is_float(&ty.inner)));
}

/// A device may keep the subnormals of `f64` and flush those of `f32`, though no driver here does.
#[test]
fn a_watch_on_one_type_does_not_cover_another() {
    let module = for_naga(
        "kernel k(d: read_write f64[], out: output f32[len(d)]) workgroup(8) {
            let wide = d[gid.x];
            d[gid.x] = wide * 1e-278;
            out[gid.x] = f32(wide) * f32(wide);
        }",
    );
    let is_call = |statement: &naga::Statement, name| {
        matches!(statement, naga::Statement::Call { function, .. }
            if module.functions[*function].name.as_deref() == Some(name))
    };
    let mut blocks = vec![&module.entry_points[0].function.body];
    let mut is_watched = false;
    while let Some(block) = blocks.pop() {
        for statement in block {
            is_watched |= is_call(statement, "f32_watch");
            if let naga::Statement::If { accept, reject, .. } = statement {
                blocks.extend([accept, reject]);
            }
        }
    }
    assert!(is_watched);
}

/// No run on the CPU can show a missing fence or attribute.
#[test]
fn barriers_order_buffers_across_calls() {
    let bodies = [
        ("a[lid.x] = 1; let i = meet(lid.x); out[lid.x] = a[i];", true),
        ("fill(a); barrier(); out[lid.x] = a[7 - lid.x];", true),
        ("for i in 0..8 { a[meet(i)] += 1; }", true),
        ("out[lid.x] = meet(lid.x);", false),
        ("a[lid.x] = 1; out[lid.x] = workgroup_add(lid.x) + a[lid.x];", false),
    ];
    for (body, is_ordered) in bodies {
        let kernel = format!(
            "{LARGE} fn meet(x: u32) -> u32 {{ barrier(); return step_16(step_16(step_16(x))); }}
            fn fill(to: read_write u32[]) {{ to[lid.x] = step_16(step_16(step_16(lid.x))); }}
            kernel k(a: read_write u32[8], out: output u32[8]) workgroup(8) {{ {body} }}"
        );
        let compiled = compile(&kernel, Target::Wgsl(Dialect::Naga), &Options::default());
        for part in ["storageBarrier();", "@coherent var<storage, read_write> a:"] {
            assert_eq!(compiled.text().contains(part), is_ordered, "{part} for {body}");
        }
    }
}

#[test]
fn a_dialect_with_no_64_bit_integers_refuses_their_atomics_by_name() {
    let program = "kernel k(a: output u64[1]) workgroup(1) { atomic_add(a[0], 1); }".parse().unwrap();
    for dialect in [Dialect::Standard, Dialect::NagaWithoutInt64] {
        let error = twinlane::compile(&program, Target::Wgsl(dialect), &Options::default()).unwrap_err();
        assert!(
            matches!(&error, CompileError::Unsupported { feature, .. } if feature == "64-bit atomics"),
            "{error}"
        );
    }
}

#[test]
fn kernels_whose_names_and_bindings_meet_share_one_text() {
    let kernels = [
        format!("{LARGE} kernel k(a: read_write u32[], n: u32) workgroup(8) {{ let args_k = slow(n); a[gid.x] = slow(args_k); }}"),
        format!("{LARGE} kernel k(a: read_write f16[], n: u32) workgroup(8) {{ a[slow(n)] = f16(subgroup_add(slow(lid.x))); }}"),
        "kernel a(k: read_write u8[], slow: u32) workgroup(2, 2) { k[gid.x] = slow; grid_barrier(); k[0] = k[1]; }".into(),
        squares(8),
        "kernel exact(a: read_write f16x2[], x: f32) workgroup(8) { a[0] = f16x2(f16(erf(x))) * a[1]; }".into(),
        "kernel native(a: read_write f16[], x: f32) workgroup(8) floats(native) { a[u32(x)] *= f16(erf(x)); }".into(),
    ];
    let programs = kernels.map(|it| it.parse().unwrap());
    let text = |dialect| {
        twinlane::compile_all(&programs, Target::Wgsl(dialect), &Options::default()).unwrap()[0]
            .text()
            .to_owned()
    };
    assert_eq!(validated(&text(Dialect::Naga)).entry_points.len(), 7);
    if let Some(tint) = available(Tint::find()) {
        tint.validate(&text(Dialect::Standard)).unwrap();
    }
}

/// A backend on a device with these limits, and with no optional feature but `f16`.
fn plain_device(required_limits: wgpu::Limits) -> Option<WgpuBackend> {
    WgpuBackend::acquire().map_err(|error| skip_unless_required("wgpu", &error.to_string())).ok()?;
    let adapter = bare_wgpu_example::adapter().unwrap();
    let required_features = adapter.features() & wgpu::Features::SHADER_F16;
    let descriptor = wgpu::DeviceDescriptor { required_features, required_limits, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor)).unwrap();
    Some(WgpuBackend::from_device(device, queue, &WgpuSettings::default()).unwrap())
}

/// It has neither subgroups nor `@coherent`, and no room for the table in a uniform buffer.
#[test]
fn a_device_with_the_least_runs_tables_ordered_vectors_and_a_fixed_subgroup_size() {
    let limits = wgpu::Limits { max_uniform_buffer_binding_size: 128, ..Default::default() };
    let Some(backend) = plain_device(limits) else { return };
    let mut text = squares(33)
        + r#"test "table" { at = [3, 32, 33]; expect at = [9, 1024, 0]; }
        kernel sums(out: output u32[64]) workgroup(64) subgroup(32) { out[lid.x] = subgroup_add(lid.x); }
        test "emulated" { expect out[31..33] = [496, 1520]; }"#;
    let halves = backend.capabilities().f16.then_some([("f16x2", 2), ("f16x4", 4)]);
    for (ty, lanes) in [("f32x2", 2), ("i32x4", 4)].into_iter().chain(halves.into_iter().flatten()) {
        let rotated = Vec::from_iter((0..3 * lanes).map(|lane| (lane + lanes) % (3 * lanes)));
        text += &format!(
            r#"kernel rotate_{ty}(data: read_write {ty}[]) workgroup(3) {{
                let next = data[(lid.x + 1) % 3];
                barrier();
                data[lid.x] = next;
            }}
            test "{ty}" {{ data = range({}); expect data = {rotated:?}; }}"#,
            3 * lanes
        );
    }
    let report = run(&[Source::new("least.lane", text)], &[Column::of(backend)], &Settings::default());
    report.assert_passed();
    assert_eq!(report.skips(), [""; 0]);
}

#[test]
fn only_a_loop_that_lavapipe_leaves_rolled_is_unrolled_and_its_arrays_widened() {
    let summed = |ty: &str, rounds: u32, widens_reads| {
        let kernel = format!(
            "kernel k(x: read {ty}[256], out: output {ty}[64]) workgroup(64) {{
                shared staged: {ty}[256];
                for e in 0..4 {{ staged[lid.x * 4 + e] = x[lid.x * 4 + e]; }}
                barrier();
                var sum: {ty} = 0;
                for i in 0..{rounds} {{ sum += staged[i]; }}
                out[lid.x] = sum;
            }}"
        );
        let target = twinlane_codegen_wgsl::Wgsl { widens_reads, ..Dialect::Naga.into() };
        let verified = twinlane::ir::internal::verify(&kernel.parse().unwrap()).unwrap();
        validated(twinlane_lower::compile(&verified, &target, &Options::default()).unwrap().text())
    };
    assert_eq!(vector_arrays(&summed("u32", 64, true)), ["x", "staged"]);
    // The copies of exact floats would cost the driver too much.
    for module in [summed("u32", 32, true), summed("f32", 64, true), summed("u32", 64, false)] {
        assert!(vector_arrays(&module).is_empty());
    }
}

#[test]
fn a_second_body_makes_a_buffer_coherent_only_if_the_first_would() {
    let needs = |before: &str| {
        let kernel = format!(
            "kernel k(x: read u32[], out: read_write u32[]) workgroup(64) {{
                var sum = 0;
                for i in 0..16 {{ sum += x[gid.x * 16 + i]; }}
                {before}
                barrier();
                for i in 0..16 {{ out[gid.x * 16 + i] = sum; }}
            }}"
        );
        let compiled = compile(&kernel, Target::Wgsl(Dialect::Naga), &Options::default());
        assert_eq!(compiled.text().matches("workgroupBarrier").count(), 2, "it has two bodies");
        compiled.plan().features.coherent
    };
    assert_eq!(["", "sum += out[gid.x * 16 + 16];"].map(needs), [false, true]);
}
