//! What group operations and vectors become on each target. Their results are for the cases to show.

use twinlane::prelude::*;
use twinlane::{Dialect, Options, Target};
use twinlane_conformance::internal::{Column, run_text};
use twinlane_ptx_sim::{Memory, Module};

use crate::{EVERYTHING, INTERPRETERS, LEVELS, compile, ptx, wgsl};

const NORMALISE: &str = "kernel k(x: read f32[], out: output f32[len(x)]) workgroup(256) {
    let v = x[gid.x] - workgroup_max(x[gid.x]);
    out[gid.x] = v / workgroup_add(v);
}";

/// These sizes reach each way of combining the subgroups' totals, with whole and partial blocks.
#[test]
fn workgroup_operations_hold_at_every_kind_of_size() {
    for subgroup in ["", "subgroup(4)", "subgroup(16)", "subgroup(64)"] {
        let mut text = format!(
            "kernel k(x: read f32[], sums: output f32[len(x) * 2], counts: output u32[len(x)])
                workgroup(1) {subgroup} {{
                sums[lid.x * 2] = workgroup_add(x[lid.x]);
                sums[lid.x * 2 + 1] = workgroup_exclusive_add(x[lid.x]);
                counts[lid.x] = workgroup_exclusive_add(1) + workgroup_max(lid.x) + 1 - workgroup_add(1);
            }}"
        );
        for size in [2, 3, 16, 31, 33, 69, 144, 257, 288] {
            text += &format!(
                "test \"{size}\" grid(1) workgroup({size}) {{
                    x = random({size}, seed 1); expect counts = range({size});
                }}"
            );
        }
        run_text(&text, &INTERPRETERS, &DispatchConfig::default()).assert_passed();
    }
}

#[test]
fn a_reduction_takes_one_barrier_on_ptx_and_no_subgroups_on_wgsl() {
    let text = ptx(NORMALISE);
    assert_eq!([text.matches("bar.sync").count(), text.matches("shfl.sync.bfly").count()], [2, 10], "{text}");

    let compiled = compile(NORMALISE, Target::Wgsl(Dialect::Standard), &Options::default());
    let text = compiled.text();
    assert_eq!(text.matches("workgroupUniformLoad").count(), 2, "{text}");
    assert!(!text.contains("subgroup") && !text.contains("storageBarrier"), "{text}");
    assert_eq!(compiled.plan().entry_points[0].shared_bytes, 256 * 4);
}

/// The simulator's backend takes PTX for `sm_75`, which has no `redux`.
#[test]
fn later_architectures_reduce_integers_with_no_shuffle() {
    for size in [20, 45, 352] {
        let text = format!(
            "kernel k(out: output u32[2]) workgroup({size}) {{
                out[0] = workgroup_add(lid.x); out[1] = workgroup_min(1000 - lid.x);
            }}"
        );
        let compiled = compile(&text, Target::Ptx("sm_90".parse().unwrap()), &Options::default());
        assert!(!compiled.text().contains("shfl"), "{}", compiled.text());
        let (mut memory, mut bytes) = (Memory::new(), [0; 8]);
        let (out, module) = (memory.allocate(8).unwrap(), Module::parse(compiled.text()).unwrap());
        module.entry("k").unwrap().launch(&mut memory, [1; 3], [size, 1, 1], &[&out.to_le_bytes()]).unwrap();
        memory.read(out, &mut bytes).unwrap();
        assert_eq!(bytes, [(0..size).sum(), 1001 - size].map(u32::to_le_bytes).as_flattened());
    }
}

#[test]
fn subgroups_of_up_to_a_warp_take_no_shared_memory_on_ptx() {
    for (size, is_emulated) in [(8, false), (32, false), (64, true)] {
        let text = ptx(&format!(
            "kernel k(out: output f32[128], n: u32) workgroup(128) subgroup({size}) {{
                if subgroup_id >= n {{ return; }}
                out[lid.x] = subgroup_add(f32(lid.x));
            }}"
        ));
        assert_eq!([text.contains(".shared"), text.contains("bar.sync")], [is_emulated; 2], "{text}");
    }
}

/// The subgroup that returns would read out of bounds, and divide by zero, if it came along unguarded.
#[test]
#[allow(unsafe_code)]
fn unchecked_invocations_that_sit_out_do_no_harm() {
    let text = r#"kernel k(x: read u32[], out: output u32[1]) workgroup(128) subgroup(64) {
        if subgroup_id == 1 { return; }
        out[0] = subgroup_add(x[subgroup_id * 100000] / (1 - subgroup_id));
    }
    test "one of two" grid(1) { x = [3]; expect out = [192]; }"#;
    for level in LEVELS {
        // SAFETY: the first subgroup reads element 0, and divides by one.
        let config = unsafe { DispatchConfig::default().with_opt_level(level).with_unchecked() };
        run_text(text, &EVERYTHING, &config).assert_passed();
    }
}

/// Tint takes 63 blocks within each other, so lowering can't add one for each of the program's 48.
#[test]
fn deep_loops_stay_within_the_nesting_that_targets_take() {
    let swap = "v = subgroup_shuffle_xor(v, 1);";
    let loops = [
        format!("for i in 0..n {{ if subgroup_id == 1 {{ {swap} }} if i == 2 {{ break; }}"),
        "unroll for i in 0..1 { if subgroup_id == n + 1 { continue; } if n == 2 { break; }".into(),
    ];
    for opening in loops {
        let text = format!(
            "kernel k(out: output u32[128], n: u32) workgroup(128) subgroup(64) {{
                var v = lid.x;
                if subgroup_id == 1 {{ return; }}
                {}  v += 1;  {}
                out[lid.x] = v;
            }}
            test \"once\" grid(1) {{ n = 1; expect out[0..2] = [1, 2]; }}",
            opening.repeat(40),
            "}".repeat(40),
        );
        run_text(&text, &Column::available(&["ptx-sim", "tint"]), &DispatchConfig::default()).assert_passed();
    }
}

#[test]
fn runs_are_wide_accesses() {
    let copy = "kernel k(x: read f32[1024], out: output f32[1024]) workgroup(256) {
        shared tile: f32[1024];
        store4(tile, lid.x * 4, load4(x, lid.x * 4));
        barrier();
        store4(out, lid.x * 4, load4(tile, 1020 - lid.x * 4));
    }";
    let text = ptx(copy);
    for access in ["ld.global.nc.v4.f32", "st.shared.v4.f32", "ld.shared.v4.f32", "st.global.v4.f32"] {
        assert!(text.contains(access), "no {access} in {text}");
    }
    assert!(!text.contains("shared.f32"), "{text}");
    assert_eq!(wgsl(copy).matches("array<F32x4").count(), 3, "{}", wgsl(copy));

    // A store to one element would write its whole vector.
    let mixed = copy.replace("barrier();", "barrier(); out[lid.x * 4] = 1.0;");
    assert_eq!(wgsl(&mixed).matches("array<F32x4").count(), 2, "{}", wgsl(&mixed));
}

#[test]
fn a_load_is_wide_although_some_lanes_are_unused_or_known() {
    for used in ["v.x + v.y + v.z", "v.y + v.w", "known + dot(v, v)"] {
        let text = ptx(&format!(
            "kernel k(x: read f32[], out: output f32[64]) workgroup(64) {{
                let known = x[lid.x * 4];
                let v = load4(x, lid.x * 4);
                out[lid.x] = {used};
            }}"
        ));
        assert!(text.contains("ld.global.nc.v4.f32"), "{text}");
    }
}

#[test]
fn pairs_of_halves_use_the_targets_own_instructions() {
    let text = ptx("kernel k(x: read f16x4[2], out: output f16x4[1]) workgroup(1) {
        out[0] = fma(x[0], x[1], x[0] * x[1] - x[0]) + x[1];
    }");
    for operation in ["fma", "mul", "sub", "add"] {
        assert_eq!(text.matches(&format!("{operation}.rn.f16x2")).count(), 2, "{operation} in {text}");
    }
}

#[test]
fn unrolling_gives_private_arrays_constant_indices() {
    let text = wgsl(
        "kernel k(x: read f32[4], out: output f32[1]) workgroup(1) {
        var kept: f32[4];
        var at = 3;
        unroll for i in 0..2 * 2 { kept[at] = x[i]; at -= 1; }
        out[0] = kept[u32(x[0])];
    }",
    );
    assert!(!text.contains("for ("), "{text}");
    assert!((0..4).all(|at| text.contains(&format!("kept[{at}u] = "))), "{text}");
}
