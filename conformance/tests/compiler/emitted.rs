//! What users are promised of the emitted text.

use twinlane::{CompileError, Dialect, DispatchConfig, Options, Target};
use twinlane_conformance::internal::run_text;
use twinlane_ptx_sim::{Memory, Module};
use twinlane_tools::{Nvdisasm, Ptxas, available};

use crate::{EVERYTHING, compile, options, ptx, wgsl};

const ADD_ONE: &str = twinlane_kernels::add_one::LANE;

/// The lines of `text` that have `part`.
fn lines_with<'a>(text: &'a str, part: &str) -> Vec<&'a str> {
    text.lines().map(str::trim).filter(|line| line.contains(part)).collect()
}

#[test]
fn only_read_buffers_are_loaded_through_the_read_only_cache() {
    let text = ptx("kernel k(a: read u32[8], b: read_write u32[8]) workgroup(8) { b[lid.x] += a[lid.x]; }");
    assert_eq!(lines_with(&text, "ld.global.nc.u32").len(), 1, "{text}");
    assert_eq!(lines_with(&text, "ld.global.u32").len(), 1, "{text}");
}

#[test]
fn an_atomic_whose_result_is_unused_is_a_reduction() {
    let text = ptx("kernel k(a: read_write u32[3]) workgroup(8) {
        atomic_add(a[0], 1);
        let unused = atomic_max(a[1], 1);
        a[2] = atomic_or(a[1], 2);
    }");
    assert_eq!((lines_with(&text, "red.").len(), lines_with(&text, "atom.").len()), (2, 1), "{text}");
}

/// Checks that the PTX of a kernel has each of these opcodes so many times, and that ptxas takes it at the
/// oldest version.
#[track_caller]
fn assert_counts(kernel: &str, counts: &[(&str, usize)]) -> String {
    let text = ptx(kernel);
    let found: Vec<_> = counts.iter().map(|&(opcode, _)| (opcode, lines_with(&text, opcode).len())).collect();
    assert_eq!(found, counts, "{text}");
    assert_eq!(lines_with(&text, ".version"), [".version 6.3"]);
    available(Ptxas::find()).iter().for_each(|ptxas| ptxas.check(&text, "sm_75").unwrap());
    text
}

#[test]
fn a_vector_element_is_one_access_in_every_space() {
    assert_counts(
        "const T: f32x4[2] = [f32x4(1), f32x4(2)];
        kernel k(a: read f32x4[], b: read_write i32x2[], h: read_write f16x4[], out: output f32x4[8]) workgroup(8) {
            shared s: f32x4[8]; var own: f32x4[9];
            s[lid.x] = a[gid.x] * T[lid.x]; own[lid.x] = s[lid.x]; barrier();
            out[lid.x] = s[7 - lid.x] + own[7 - lid.x]; b[gid.x] += 1; h[gid.x] *= 2;
        }",
        &[
            ("ld.global.nc.v4.f32", 1),
            ("ld.const.v4.f32", 1),
            ("ld.shared.v4.f32", 1),
            ("ld.local.v4.f32", 1),
            ("st.global.v4.f32", 1),
            ("global.v2.s32", 2),
            ("global.v2.b32", 2),
            ("global.f32", 0),
            ("shared.f32", 0),
        ],
    );
}

#[test]
fn a_run_is_one_access_where_its_alignment_is_proved_or_tested() {
    let text = assert_counts(
        "kernel k(a: read f32[], out: output f32[len(a)], at: u32) workgroup(8) {
            shared s: f32[32];
            store4(s, lid.x * 4, load4(a, gid.x * 4)); barrier();
            store4(out, at + gid.x * 4, load4(s, 28 - lid.x * 4));
        }",
        &[("shared.f32", 0)],
    );
    // One test at the start leads to code with no other.
    let tested = &text[text.find(" bra ").unwrap()..text.find("\n$L").unwrap()];
    let counts = ["global.nc.v4.f32", "global.v4.f32", "shared.v4.f32", ".f32", ", 15;"];
    assert_eq!(counts.map(|part| lines_with(tested, part).len()), [1, 1, 2, 4, 0], "{text}");
}

#[test]
fn pairs_of_halves_and_dots_of_bytes_are_the_devices_own_instructions() {
    let text = assert_counts(
        "kernel k(h: read_write f16x4[64], q: read u32x4[64], out: output i32[64]) workgroup(64) {
            var sum = h[lid.x];
            for i in 0..q[0].x { sum = fma(sum, h[i % 64], sum - h[0]); }
            h[lid.x] = -sum * sum;
            let v = q[lid.x];
            out[lid.x] = dot4_i8(v.x, v.y, i32(dot4_u8(v.z, v.w, 0)));
        }",
        &[("mul.rn.f16x2", 2), ("dp4a.s32.s32", 1), ("dp4a.u32.u32", 1), (".f16 ", 0), ("%h", 0)],
    );
    let Some((ptxas, nvdisasm)) = available(Ptxas::find()).zip(available(Nvdisasm::find())) else { return };
    let listing = nvdisasm.list(&ptxas.assemble(&text, "sm_75").unwrap()).unwrap();
    let has = |opcode: &str| listing.instructions().iter().any(|it| it.contains(opcode));
    assert_eq!(["HFMA2", "IDP.4A", "LDG.E.128", "PRMT"].map(has), [true, true, true, false]);
}

#[test]
fn a_table_is_constant_memory_or_immediates() {
    let kernel = |index: &str| {
        format!(
            "const PRIMES: u8[4] = [2, 3, 5, 251];
            kernel k(out: output u32[8]) workgroup(8) {{ out[lid.x] = PRIMES[{index}]; }}"
        )
    };
    assert_counts(&kernel("lid.x"), &[("0x2, 0x3, 0x5, 0xfb", 1), ("ld.const.u8", 1), (".local", 0)]);
    assert_counts(&kernel("3"), &[(".const", 0), (".local", 0), (", 251;", 1)]);
}

#[test]
fn packed_arrays_take_only_the_room_of_their_elements() {
    assert_counts(
        "kernel k(out: output i32[8]) workgroup(8) {
            shared s: i8[100]; var own: u16[50];
            s[lid.x] = -1; own[lid.x] = 7; barrier();
            out[lid.x] = s[7 - lid.x] + i32(own[7 - lid.x]);
        }",
        &[("[100];", 2), ("ld.shared.s8", 1), ("ld.local.u16", 1)],
    );
}

#[test]
fn subgroups_of_any_size_up_to_a_warp_need_no_shared_memory() {
    for size in ["", "subgroup(32)", "subgroup(8)"] {
        assert_counts(
            &format!(
                "kernel k(a: read_write u32[64]) workgroup(64) {size} {{
                    if subgroup_id == 1 {{ return; }}
                    let x = a[lid.x];
                    a[lid.x] = subgroup_shuffle_xor(x, 1) + subgroup_shuffle_up(x, 2) + subgroup_shuffle_down(x, 3);
                }}"
            ),
            &[("shfl.sync.bfly", 1), ("shfl.sync.up", 1), ("shfl.sync.down", 1), (".shared", 0), ("bar.", 0)],
        );
    }
}

#[test]
fn a_wide_atomic_is_one_instruction() {
    assert_counts(
        "kernel k(a: read_write i64[3]) workgroup(8) { atomic_sub(a[0], 1); a[2] = atomic_min(a[1], 2); }",
        &[("red.global.add.u64", 1), ("atom.global.min.s64", 1), (".cas", 0)],
    );
}

#[test]
fn a_branch_that_only_leaves_and_one_that_ends_the_kernel_take_no_jump() {
    let jumps = |body: &str| {
        lines_with(&ptx(&format!("kernel k(a: read_write u32[]) workgroup(8) {{ {body} }}")), "bra").len()
    };
    assert_eq!(jumps("if gid.x < len(a) { a[gid.x] *= 3; }"), 0);
    assert_eq!(jumps("if gid.x >= len(a) { return; } a[gid.x] *= 3;"), 0);
    assert_eq!(jumps("if gid.x < len(a) { a[gid.x] *= 3; } a[0] = 1;"), 1);
}

#[test]
fn each_architecture_gets_the_lowest_version_that_has_it() {
    let versions = [
        ("sm_75", "6.3"),
        ("sm_80", "7.0"),
        ("sm_86", "7.1"),
        ("sm_87", "7.4"),
        ("sm_89", "7.8"),
        ("sm_90", "7.8"),
        ("sm_100", "8.6"),
        ("sm_103", "8.8"),
        ("sm_110", "9.0"),
        ("sm_120", "8.7"),
        ("sm_121", "8.8"),
    ];
    let ptxas = available(Ptxas::find());
    for (arch, version) in versions {
        let compiled = compile(ADD_ONE, Target::Ptx(arch.parse().unwrap()), &Options::default());
        assert_eq!(lines_with(compiled.text(), ".version"), [format!(".version {version}")]);
        if let Some(ptxas) = &ptxas {
            ptxas.assemble(compiled.text(), arch).unwrap();
        }
    }
    let error = "sm_61".parse::<twinlane::Arch>().unwrap_err().to_string();
    assert!(error.contains("sm_61") && error.contains("sm_75, sm_80"), "{error}");
}

#[test]
fn a_label_stays_one_ascii_comment() {
    let text = r#"kernel k(a: output u32[1]) workgroup(1) { region "Δ\n*/ a[0] = 9;\u{2028}" in "outer" { a[0] = 1; } }"#;
    for emitted in [ptx(text), wgsl(text)] {
        assert!(emitted.is_ascii());
        assert_eq!(lines_with(&emitted, "9;"), [r#"// region "\u{394}\n*/ a[0] = 9;\u{2028}" in "outer""#]);
    }
}

#[test]
fn a_kernel_may_have_a_name_that_the_target_has_taken() {
    for name in ["A7", "WARP_SZ", "function_name", "inlined_at", "ret", "_", "min", "gid", "f32_lt", "Args"] {
        let text = format!(
            "kernel {name}(a: output u32[1]) workgroup(1) {{ a[0] = 1; }} test \"runs\" {{ expect a = [1]; }}"
        );
        run_text(&text, &EVERYTHING, &DispatchConfig::default()).assert_passed();
    }
}

#[test]
fn wgsl_reads_as_it_was_written() {
    let text = wgsl(
        "kernel sums(input: read u32[64], out: output u32[8]) workgroup(8) {
        var total = 0;
        for column in 0..8 { total += input[lid.x * 8 + column]; }
        if total > 9 { out[lid.x] = 2; } else if total > 4 { out[lid.x] = 1; }
        while total > 100 { total /= 2; }
        out[0] = total;
    }",
    );
    let body: Vec<&str> = text.lines().skip_while(|line| !line.starts_with("fn sums")).skip(1).collect();
    let expected = "    var total = 0u;
    for (var column = 0u; column < 8u; column++) {
        total = total + input[lid.x * 8u + column];
    }
    if total > 9u {
        out[lid.x] = 2u;
    } else if total > 4u {
        out[lid.x] = 1u;
    }
    while total > 100u {
        total = total / 2u;
    }
    out[0u] = total;
}";
    assert_eq!(body.join("\n"), expected);
}

/// No CPU driver shows this fault, so the text is all that can be checked.
#[test]
fn a_signed_remainder_is_never_left_to_the_driver() {
    let text = "kernel k(a: read_write i32[2]) workgroup(1) { a[0] %= a[1]; }";
    assert!(!wgsl(text).contains('%') && !ptx(text).contains("rem."));
}

#[test]
fn a_byte_offset_past_4_gib_is_whole() {
    let text = "kernel far(a: read_write u64[], i: u32) workgroup(1) { a[i] = 7; a[600000000] = a[i] + 1; }";
    let compiled = compile(text, Target::Ptx(twinlane::Arch::default()), &Options::default());
    let (index, length) = (700_000_000u32, 800_000_000u32);
    // The simulator touches only the pages that are used.
    let mut memory = Memory::new();
    let base = memory.allocate(8 * length as usize).unwrap();
    let module = Module::parse(compiled.text()).unwrap();
    let params: [&[u8]; 3] = [&base.to_le_bytes(), &index.to_le_bytes(), &length.to_le_bytes()];
    module.entry("far").unwrap().launch(&mut memory, [1; 3], [1; 3], &params).unwrap();
    for (element, expected) in [(u64::from(index), 7u64), (600_000_000, 8)] {
        let mut bytes = [0; 8];
        memory.read(base + 8 * element, &mut bytes).unwrap();
        assert_eq!(bytes, expected.to_le_bytes());
    }
}

#[test]
fn launches_are_split_only_where_order_needs_it() {
    let entry_points = |second: &str, options: &Options| {
        let header = "kernel k(a: output u32[64], b: output u32[64]) workgroup(8)";
        let text = format!("{header} {{ a[gid.x] = 1; grid_barrier(); {second} }}");
        compile(&text, Target::Wgsl(Dialect::Standard), options).entry_points().count()
    };
    let default = Options::default();
    assert_eq!(entry_points("", &default), 1);
    assert_eq!(entry_points("b[63 - gid.x] = 2;", &default), 1);
    assert_eq!(entry_points("b[gid.x] = a[gid.x];", &default), 1);
    assert_eq!(entry_points("b[gid.x] = a[63 - gid.x];", &default), 2);
    // With more workgroups on y, `gid.x` no longer tells invocations apart.
    assert_eq!(entry_points("b[gid.x] = a[gid.x];", &options(|options| options.any_grid = true)), 2);
}

#[test]
fn a_missing_feature_or_a_limit_is_named() {
    let refusal = |text: &str, target| {
        twinlane::compile(&text.parse().unwrap(), target, &Options::default()).unwrap_err()
    };
    let error = refusal("kernel k(a: output f64[1]) workgroup(1) {}", Target::Wgsl(Dialect::Standard));
    assert!(matches!(error, CompileError::Unsupported { .. }));
    assert_eq!(error.to_string(), "the kernel needs the feature `f64`, which standard WGSL does not have");

    let ptx = Target::Ptx(twinlane::Arch::default());
    assert_eq!(
        refusal("kernel k(a: output u32[1]) workgroup(64, 32) {}", ptx).to_string(),
        "past the limit on invocations in a workgroup: 2048 asked for, and the target has 1024",
    );
    assert_eq!(
        refusal("kernel k(a: output u32[1]) workgroup(1) { shared s: u32[65536]; a[0] = s[0]; }", ptx)
            .to_string(),
        "past the limit on bytes of shared memory: 262144 asked for, and the target has 232448",
    );
}

#[test]
fn any_number_of_blocks_shares_out_a_grid_from_memory() {
    let program: twinlane::ir::Program = "kernel k(out: read_write u32[48]) workgroup(4) {
        shared sum: u32[1];
        atomic_add(sum[0], wid.x + 10 * wid.y + 100 * wid.z);
        barrier();
        if lid.x == 3 { return; }
        out[(wid.z * num_workgroups.y + wid.y) * 12 + gid.x] += sum[0] + 1;
    }"
    .parse()
    .unwrap();
    let verified = twinlane::ir::internal::verify(&program).unwrap();
    let mut options = Options::default();
    options.any_grid = true;
    let target = twinlane_codegen_ptx::Ptx { is_indirect: true, ..Default::default() };
    let compiled = twinlane_lower::compile(&verified, &target, &options).unwrap();
    available(Ptxas::find()).iter().for_each(|ptxas| drop(ptxas.assemble(compiled.text(), "sm_90").unwrap()));
    let module = Module::parse(compiled.text()).unwrap();
    for (grid, blocks) in [([3u32, 2, 2], 1), ([3, 2, 2], 5), ([3, 2, 2], 40), ([3, 0, 2], 2)] {
        let mut memory = Memory::new();
        let (out, grid_at) = (memory.allocate(192).unwrap(), memory.allocate(12).unwrap());
        memory.fill(out, 192, 0).unwrap();
        memory.write(grid_at, grid.map(u32::to_le_bytes).as_flattened()).unwrap();
        let params: [&[u8]; 2] = [&out.to_le_bytes(), &grid_at.to_le_bytes()];
        module.entry("k").unwrap().launch(&mut memory, [blocks, 1, 1], [4, 1, 1], &params).unwrap();
        let expected = (0..48u32).map(|i| match i % 4 == 3 || grid[1] == 0 {
            true => 0,
            false => 4 * (i / 4 % 3 + 10 * (i / 12 % 2) + 100 * (i / 24)) + 1,
        });
        let mut bytes = [0; 192];
        memory.read(out, &mut bytes).unwrap();
        assert_eq!(
            bytes.to_vec(),
            expected.flat_map(u32::to_le_bytes).collect::<Vec<u8>>(),
            "{blocks} blocks"
        );
    }
}

/// A driver on the CPU sees buffer writes with or without one, so no run can show that it is missing.
#[test]
fn a_barrier_between_buffer_accesses_is_a_storage_barrier_too() {
    let bodies = [
        ("a[lid.x] = 1; barrier(); out[lid.x] = a[7 - lid.x];", true),
        ("s[lid.x] = a[7 - lid.x]; barrier(); a[lid.x] = s[0];", true),
        ("bytes[lid.x] = 1; barrier(); out[lid.x] = bytes[7 - lid.x];", true),
        ("atomic_add(a[0], 1); barrier(); out[lid.x] = a[0];", true),
        ("a[lid.x] = 1; let n = uniform_load(s[0]); out[lid.x] = a[7 - lid.x] + n;", true),
        ("for i in 0..8 { barrier(); a[(lid.x + i) % 8] += 1; }", true),
        ("for i in 0..8 { a[(lid.x + i) % 8] += 1; barrier(); }", true),
        ("s[lid.x] = 1; barrier(); out[lid.x] = s[7 - lid.x];", false),
    ];
    for (body, is_needed) in bodies {
        let text = wgsl(&format!(
            "kernel k(a: read_write u32[8], bytes: read_write u8[8], out: output u32[8]) workgroup(8) {{
                shared s: u32[8];
                {body}
            }}"
        ));
        assert_eq!(text.contains("storageBarrier();"), is_needed, "{text}");
    }
}

fn parsed_by_naga(text: &str, dialect: Dialect, options: &Options) -> naga::Module {
    naga::front::wgsl::parse_str(compile(text, Target::Wgsl(dialect), options).text()).unwrap()
}

/// Nor can a run on the CPU show a missing `@coherent`.
#[test]
fn a_buffer_whose_plain_accesses_a_barrier_orders_is_coherent_for_naga() {
    let bodies: [(&str, &str, &[&str]); 18] = [
        ("8", "a[lid.x] = 1; barrier(); out[lid.x] = a[7 - lid.x];", &["a"]),
        ("8", "s[lid.x] = a[7 - lid.x]; barrier(); a[lid.x] = s[0];", &["a"]),
        ("8", "a[lid.x] = 1; let n = uniform_load(s[0]); out[lid.x] = a[7 - lid.x] + n;", &["a"]),
        ("8", "for i in 0..8 { barrier(); a[(lid.x + i) % 8] += 1; }", &["a"]),
        (
            "8",
            "for i in 0..8 { if i != 3 { for j in 0..2 { a[(lid.x + i) % 8] += j; } } barrier(); }",
            &["a"],
        ),
        ("8", "a[lid.x] = 1; out[lid.x] = 2; barrier(); out[7 - lid.x] = a[7 - lid.x];", &["a", "out"]),
        ("8, 2", "if lid.y == 0 { a[gid.x] = 1; } barrier(); out[gid.x] = a[gid.x];", &["a"]),
        ("8", "a[lid.x] = 1; barrier(); out[lid.x] = a[lid.x + 1];", &["a"]),
        ("8", "a[gid.x] = 1; barrier(); out[lid.x] = a[lid.x];", &["a"]),
        ("8", "for i in 0..8 { barrier(); a[lid.x + i] += 1; }", &["a"]),
        ("8", "let i = gid.x - lid.x; if lid.x == 0 { a[i] = 1; } barrier(); out[lid.x] = a[i];", &["a"]),
        ("8", "let i = lid.x / 2; a[i] = 1; barrier(); out[lid.x] = a[i];", &["a"]),
        // Atomic accesses need none, nor do those of one invocation, nor those on one side of the barrier.
        ("8", "bytes[lid.x] = 1; barrier(); out[lid.x] = bytes[7 - lid.x];", &[]),
        ("8", "atomic_add(a[0], 1); barrier(); out[lid.x] = a[0];", &[]),
        ("8", "s[lid.x] = a[gid.x]; barrier(); a[gid.x] = s[7 - lid.x];", &[]),
        ("8", "let i = wid.x * 8 + lid.x; s[lid.x] = a[i]; barrier(); a[i] = s[7 - lid.x];", &[]),
        ("8", "s[lid.x] = a[0]; barrier(); out[lid.x] = s[7 - lid.x] + a[1];", &[]),
        ("8", "a[lid.x] = 1; grid_barrier(); out[lid.x] = a[7 - lid.x];", &[]),
    ];
    for (size, body, expected) in bodies {
        let text = format!(
            "kernel k(a: read_write u32[8], bytes: read_write u8[8], out: output u32[8]) workgroup({size}) {{
                shared s: u32[8];
                {body}
            }}"
        );
        for (dialect, expected) in
            [(Dialect::Naga, expected), (Dialect::NagaWithoutInt64, expected), (Dialect::Standard, &[])]
        {
            let module = parsed_by_naga(&text, dialect, &Options::default());
            let coherent: Vec<&str> = (module.global_variables.iter())
                .filter(|(_, it)| it.memory_decorations.contains(naga::MemoryDecorations::COHERENT))
                .filter_map(|(_, it)| it.name.as_deref())
                .collect();
            assert_eq!(coherent, expected, "{dialect:?}: {body}");
            let manifest = compile(&text, Target::Wgsl(dialect), &Options::default()).manifest();
            assert_eq!(manifest.contains("\"memory-decoration-coherent\""), !expected.is_empty(), "{body}");
        }
    }
}

/// On DX12, wgpu may leave that built-in value at zero in an indirect dispatch.
#[test]
fn code_for_wgpu_never_asks_the_device_for_the_number_of_workgroups() {
    let strided = "kernel k(a: read_write u32[]) workgroup(8) {
        for i in gid.x..len(a) step num_workgroups.x * 8 { a[i] += num_workgroups.z; }
    }";
    let asks = |text, dialect, any_grid| {
        let module = parsed_by_naga(text, dialect, &options(|it| it.any_grid = any_grid));
        let mut inputs = module.entry_points.iter().flat_map(|entry| &entry.function.arguments);
        inputs.any(|input| input.binding == Some(naga::Binding::BuiltIn(naga::BuiltIn::NumWorkGroups)))
    };
    for (text, any_grid) in [(strided, false), (strided, true), (ADD_ONE, true)] {
        assert!(asks(text, Dialect::Standard, any_grid));
        assert!(!asks(text, Dialect::Naga, any_grid) && !asks(text, Dialect::NagaWithoutInt64, any_grid));
    }
}
