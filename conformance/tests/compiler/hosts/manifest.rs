//! What a manifest says, where running a kernel can't show it.

use std::collections::BTreeSet;

use bare_wgpu_example::manifest::{Command, Manifest};
use serde_json::{Value, json};
use twinlane::ir::{BufferDecl, DataType, Program};
use twinlane::{Arch, Dialect, OptLevel, Options, Target};

use crate::{compile, options};

fn manifest(text: &str, target: Target, options: &Options) -> Value {
    serde_json::from_str(&compile(text, target, options).manifest()).unwrap()
}

fn for_ptx(text: &str, options: &Options) -> Manifest {
    Manifest(manifest(text, Target::Ptx(Arch::default()), options))
}

#[test]
fn it_names_the_target_and_the_options() {
    let text = "kernel k(a: read_write u32[]) workgroup(8) { a[gid.x] = 1; }";
    let options = options(|it| (it.opt_level, it.fast_math) = (OptLevel::O1, true));
    let json = manifest(text, Target::Ptx("sm_90".parse().unwrap()), &options);
    assert_eq!(json["target"], json!({ "language": "ptx", "arch": "sm_90", "version": "7.8" }));
    let expected = json!({
        "opt_level": 1, "unchecked": false, "fast_math": true, "any_grid": false, "line_info": false,
    });
    assert_eq!(json["options"], expected);
}

#[test]
fn only_exact_floats_on_wgsl_have_probes_and_those_set_what_the_text_declares() {
    let text = "kernel k(a: read_write TYPE[]) workgroup(8) { a[0] = a[1] * a[2]; }";
    let (wgsl, exact) = (Target::Wgsl(Dialect::Naga), &Options::default());
    let native = &options(|it| it.floats = twinlane::Floats::Native);
    for (ty, target, options, floats, has_probes) in [
        ("u32", wgsl, exact, Value::Null, false),
        ("f32", Target::Ptx(Arch::default()), exact, json!("exact"), false),
        ("f32", wgsl, native, json!("native"), false),
        ("f32", wgsl, exact, json!("exact"), true),
        ("f64", wgsl, exact, json!("exact"), true),
    ] {
        let compiled = compile(&text.replace("TYPE", ty), target, options);
        let json: Value = serde_json::from_str(&compiled.manifest()).unwrap();
        assert_eq!((&json["floats"], json.get("probes").is_some()), (&floats, has_probes), "{ty}");
        let probes = json["probes"].as_array().into_iter().flatten();
        let set = probes.flat_map(|probe| probe["overrides"].as_object().unwrap().keys().map(String::as_str));
        let declared =
            compiled.text().lines().filter_map(|it| it.strip_prefix("override ")?.split(':').next());
        assert_eq!(BTreeSet::from_iter(set), BTreeSet::from_iter(declared));
    }
}

#[test]
fn it_lists_the_features_and_limits_of_each_dialect() {
    let text = r#"kernel k(a: read_write f16[], b: read u64[]) workgroup(8, 4, 2) floats(native) {
        shared tile: u32[5];
        tile[lid.x] = u32(b[0]);
        barrier();
        a[gid.x] = f16(subgroup_add(tile[0]));
        assert(gid.x < 9, "small");
    }"#;
    let needs = |dialect| manifest(text, Target::Wgsl(dialect), &Options::default())["needs"].take();
    let expected = json!({
        "features": ["shader-f16", "subgroups"],
        "enables": ["f16", "subgroups"],
        "limits": {
            "maxComputeWorkgroupSizeX": 8,
            "maxComputeWorkgroupSizeY": 4,
            "maxComputeWorkgroupSizeZ": 2,
            "maxComputeInvocationsPerWorkgroup": 64,
            "maxComputeWorkgroupStorageSize": 32,
            "maxStorageBuffersPerShaderStage": 3,
            "maxBindingsPerBindGroup": 4,
            "maxUniformBufferBindingSize": 16,
        },
        "max_subgroup_size": 64,
    });
    assert_eq!(needs(Dialect::Standard), expected);
    assert_eq!(needs(Dialect::Naga)["features"], json!(["shader-f16", "shader-int64", "subgroups"]));
    assert_eq!(needs(Dialect::Naga)["enables"], json!(["f16"]));
    assert_eq!(needs(Dialect::NagaWithoutInt64)["features"], expected["features"]);
}

/// A host of the first release refuses a `format`, `kind`, `type` or feature that it does not know, and ignores a field.
#[test]
fn what_a_host_must_not_ignore_comes_under_a_name_of_its_own() {
    let header = "kernel k(a: read_write u32[], wide: read_write u64[]) workgroup(8)";
    let of = |body: &str, target| manifest(&format!("{header} {{ {body} }}"), target, &Options::default());
    let (naga, ptx) = (Target::Wgsl(Dialect::Naga), Target::Ptx("sm_90".parse().unwrap()));
    let last = |list: &Value| list.as_array().unwrap().last().unwrap().clone();

    let table = of("const T: u8[5] = [1, 2, 3, 4, 5]; a[gid.x] = T[gid.x];", naga);
    let field = json!({ "kind": "constant", "offset": 16, "bytes": 16, "words": [0x0403_0201, 5, 0, 0] });
    assert_eq!((last(&table["arguments"]["fields"]), &table["arguments"]["bytes"]), (field, &json!(32)));

    let atomic = of("atomic_add(wide[0], 1);", naga);
    assert_eq!(atomic["needs"]["features"], json!(["shader-int64", "shader-int64-atomic-all-ops"]));

    let launch = |words: u32| {
        last(
            &of(&format!("shared s: u32[{words}]; s[a[gid.x]] = 1; barrier(); a[gid.x] = s[lid.x];"), ptx)["actions"],
        )
    };
    assert_eq!(launch(12_288)["kind"], "launch");
    assert_eq!(
        [&launch(16_384)["kind"], &launch(16_384)["shared_bytes"]],
        [&json!("launch_shared"), &json!(65_536)]
    );
}

#[test]
fn its_limits_are_those_of_the_workgroup_in_the_text() {
    let text = "kernel k(a: output u32[8]) workgroup(8, 4) { a[lid.x] = subgroup_id; }";
    let needs = |dialect| manifest(text, Target::Wgsl(dialect), &Options::default())["needs"].take();
    let size = |needs: &Value| {
        ["X", "Y"].map(|axis| needs["limits"][format!("maxComputeWorkgroupSize{axis}")].clone())
    };
    assert_eq!([size(&needs(Dialect::Standard)), size(&needs(Dialect::Naga))], [[8, 4], [32, 1]]);
    assert_eq!(needs(Dialect::Standard)["requires"], json!(["subgroup_id"]));
}

#[test]
fn names_stay_text() {
    let name = "\"\\</script>\n\0\u{1b}\u{7f}\u{85}\u{2028}Δ😀\nenable f16;\n";
    let buffers = vec![BufferDecl::output(name, 0, DataType::U32).with_count(1)];
    let program = Program::wrapped(buffers, [1, 1, 1], vec![]).with_name(name);
    let text =
        twinlane::compile(&program, Target::Wgsl(Dialect::Standard), &Options::default()).unwrap().manifest();
    assert!(!text.contains(['<', '\0', '\u{1b}', '\u{7f}', '\u{85}', '\u{2028}']), "{text}");
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!([&json["kernel"], &json["buffers"][0]["name"]], [name; 2]);
    assert_eq!(json["needs"]["enables"], json!([]));
}

#[test]
fn a_deep_expression_stays_flat() {
    let text = format!("kernel k(out: output u8[n{}], n: u32) workgroup(1) {{}}", " + 1".repeat(5000));
    let dispatch = for_ptx(&text, &Options::default()).dispatch(&[], &[&7u32.to_le_bytes()], None).unwrap();
    assert_eq!(dispatch.buffers[0].bytes, 5007);
}

#[test]
fn a_reciprocal_wraps_as_the_kernel_does() {
    let text = "kernel k(a: read_write u32[], m: u32, n: u32) workgroup(1) { a[0] = a[1] / DIVISOR; }";
    for (divisor, m, n, value) in [
        ("(m - n)", 1, 2, u32::MAX),
        ("(m + n)", u32::MAX, 8, 7),
        ("(m * n)", 0x8000_0003, 2, 6),
        ("(m / n)", 9, 0, 9),
        ("(m % n)", 9, 0, 1),
    ] {
        let manifest = for_ptx(&text.replace("DIVISOR", divisor), &Options::default());
        let params: [[u8; 4]; 2] = [m, n].map(u32::to_le_bytes);
        let block = manifest.dispatch(&[&[0; 8]], &[&params[0], &params[1]], None).unwrap().arguments;
        // The last word is a divisor itself.
        assert_eq!(block.chunks(4).nth_back(1).unwrap(), (u32::MAX / value).to_le_bytes(), "{divisor}");
    }
}

#[test]
fn grids_too_large_to_run_here_are_folded_or_refused() {
    let manifest = for_ptx(
        "kernel k(a: read_write u32[]) workgroup(1) { a[0] = gid.y; }",
        &options(|it| it.any_grid = true),
    );
    let launched =
        |grid| match manifest.dispatch(&[&[0; 4]], &[], Some(grid)).map(|it| it.commands).as_deref() {
            Ok([Command::Launch { workgroups, .. }]) => Ok(Some(*workgroups)),
            Ok(_) => Ok(None),
            Err(error) => Err(error.to_string()),
        };
    assert_eq!(launched([5, 7, 1]), Ok(Some([35, 1, 1])));
    assert_eq!(launched([1, 32769, 1]), Ok(Some([32768, 2, 1])));
    assert_eq!(launched([1 << 15, 1 << 15, 2]), Ok(Some([32768, 32768, 2])));
    assert_eq!(launched([1 << 15, 1 << 15, 3]), Ok(Some([32768, 24576, 4])));
    assert_eq!(launched([65535, 65537, 1]), Ok(Some([32768, 32768, 4])));
    assert_eq!(launched([u32::MAX, u32::MAX, 0]), Ok(None));
    assert!(launched([65536, 65536, 1]).unwrap_err().contains("can't be folded"));
}

#[test]
fn the_checksum_is_fnv_1a_of_the_visible_characters() {
    // From the test vectors of the hash's authors.
    let manifest = Manifest(json!({ "checksum": 0xbf9c_f968u32 }));
    assert!(manifest.check_text("foo\r\n\tbar ").is_ok() && manifest.check_text("foobaz").is_err());
}

#[test]
fn a_manifest_from_before_checksums_takes_its_own_text() {
    let manifest = Manifest::parse(include_str!("../../data/manifest-v1/buckets.json"), "wgsl").unwrap();
    manifest.check_text(include_str!("../../data/manifest-v1/buckets.wgsl")).unwrap();
}
