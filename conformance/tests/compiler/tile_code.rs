//! What the plain code for tiles costs. Its results are judged by the cases.

use twinlane::{Arch, CompileError, Dialect, Options, Target};

use crate::compile;

fn ptx() -> Target {
    Target::Ptx(Arch::default())
}

#[test]
fn the_shipped_kernels_need_only_what_every_webgpu_device_has() {
    for kernel in [twinlane_kernels::matmul_f16::LANE, twinlane_kernels::attention_f16::LANE] {
        let compiled = compile(kernel, Target::Wgsl(Dialect::Standard), &Options::default());
        let manifest: serde_json::Value = serde_json::from_str(&compiled.manifest()).unwrap();
        let limit = |name: &str| manifest["needs"]["limits"][name].as_u64().unwrap();
        assert!(limit("maxComputeWorkgroupStorageSize") <= 16_384);
        assert!(limit("maxComputeInvocationsPerWorkgroup") <= 256);
        assert_eq!(manifest["needs"]["features"], serde_json::json!(["shader-f16"]));
    }
}

#[test]
fn work_by_elements_and_along_rows_stays_in_registers_and_moves_whole_vectors() {
    let softmax = "kernel softmax(a: read f32[], out: output f32[m * n], m: u32, n: u32) workgroup(128) {
        let scores = load_tile<8, 128>(a, wid.x * 8, 0, m, n);
        let shifted = scores - row_max(scores);
        store_tile(out, wid.x * 8, 0, m, n, shifted * row_add(shifted) + f32(column_index(scores)));
    }";
    let compiled = compile(softmax, ptx(), &Options::default());
    let count = |instruction: &str| compiled.text().matches(instruction).count();
    assert_eq!((compiled.plan().entry_points[0].shared_bytes, count("bar.sync")), (0, 0));
    assert_eq!((count("ld.global.nc.v4"), count("st.global.v4")), (2, 2));
}

#[test]
fn a_plain_product_has_two_barriers_in_its_loop_and_none_outside() {
    let product = "kernel product(a: read i32[], out: output i32[4096], k: u32) workgroup(128) {
        var sum: tile<i32, 64, 64> = 0;
        for base in 0..k step 16 {
            sum = mma(load_tile<64, 16>(a, 0, base, 64, k), load_tile<16, 64>(a, base, 0, k, 64), sum);
        }
        store_tile(out, 0, 0, 64, 64, sum);
    }";
    for (target, barrier) in [(ptx(), "bar.sync"), (Target::Wgsl(Dialect::Standard), "Barrier()")] {
        assert_eq!(compile(product, target, &Options::default()).text().matches(barrier).count(), 2);
    }
}

#[test]
fn the_barriers_around_a_tile_order_buffers_too() {
    let [scalar, tile] = ["c[lid.x] += 1;", "store_tile(c, 0, 0, 8, 8, tile<u32, 8, 8>(7));"];
    let load = "let t = load_tile<8, 8>(c, 0, 0, 8, 8); store_tile(c, 1, 0, 9, 8, t);";
    for body in [[scalar, tile].concat(), [tile, scalar].concat(), load.into()] {
        let kernel = format!("kernel k(c: read_write u32[]) workgroup(64) {{ {body} }}");
        let compiled = compile(&kernel, Target::Wgsl(Dialect::Naga), &Options::default());
        let count = |word: &str| compiled.text().matches(word).count();
        assert_eq!((count("storageBarrier()"), count("@coherent")), (1, 1), "{body}");
    }
}

#[test]
fn tiles_that_would_be_written_out_too_long_are_refused() {
    let text = format!(
        "kernel long(a: read_write u32[256]) workgroup(1) {{
            var t = load_tile<16, 16>(a, 0, 0, 16, 16);
            {}
            store_tile(a, 0, 0, 16, 16, t);
        }}",
        "t = t * t;".repeat(4096)
    );
    let error = twinlane::compile(&text.parse().unwrap(), ptx(), &Options::default()).unwrap_err();
    assert!(matches!(error, CompileError::Limit { available: 1_048_576, .. }), "{error}");
    assert!(error.to_string().contains("operations on tiles"), "{error}");
}
