//! The JavaScript host on Dawn and lavapipe, for the subgroup matrices that the browser's SwiftShader lacks.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;
use twinlane::{Backend, CooperativeMatrices, Dialect, Target, WgpuBackend};
use twinlane_tools::{SplitMix64, Tint, available};

/// Its workgroup is no line, and a buffer has the name of one of Tint's words.
const KERNEL: &str = "
kernel product(a: read u32[], b: read u32[], c: output u32[1024], row_major: output u32[1])
    workgroup(4, 16) floats(native) threads(4, 16)
{
    var sum = f32(load_tile<32, 32>(a, 0, 0, 32, 32));
    for base in 0..32 step 16 {
        sum = mma(f16(load_tile<32, 16>(a, 0, base, 32, 32)), f16(load_tile<16, 32>(b, base, 0, 32, 32)), sum);
    }
    store_tile(c, 0, 0, 32, 32, u32(sum));
}";

fn answers(jobs: &[Value]) -> Vec<Value> {
    let (tests, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"), TempDir::new().unwrap());
    let [script, file] = ["dawn.mjs", "jobs.json"].map(|name| folder.path().join(name));
    fs::copy(tests.join("compiler/hosts/dawn.mjs"), &script).unwrap();
    fs::copy(tests.join("../../hosts/javascript/twinlane.js"), folder.path().join("twinlane.js")).unwrap();
    fs::write(folder.path().join("package.json"), r#"{ "type": "module" }"#).unwrap();
    fs::write(&file, json!(jobs).to_string()).unwrap();
    let mut node = Command::new(env::var_os("TWINLANE_NODE").unwrap_or("node".into()));
    let output =
        node.current_dir(env::var_os("TWINLANE_TINT").unwrap_or(".".into())).args([&script, &file]).output();
    assert!(output.as_ref().is_ok_and(|it| it.status.success()), "{output:?}");
    serde_json::from_slice(&fs::read(file).unwrap()).unwrap()
}

#[test]
fn text_for_subgroup_matrices_runs_only_where_the_adapter_has_their_shape() {
    let device = WgpuBackend::acquire().map(|backend| backend.capabilities().device).unwrap_or_default();
    if available(Tint::find()).is_none() || !(device.contains("llvmpipe") && device.contains("256 bits")) {
        return;
    }
    let mut random = SplitMix64::new(3);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..1024).map(|_| random.draw() % 100)));
    let job = |side: Option<u32>| {
        let matrices = side.and_then(|side| CooperativeMatrices::new(side, 8, 32 << 10));
        let options = crate::options(|it| it.cooperative_matrices = matrices);
        let compiled = crate::compile(KERNEL, Target::Wgsl(Dialect::Standard), &options);
        assert_eq!(compiled.text().contains("subgroupMatrixMultiplyAccumulate("), side.is_some());
        let manifest: Value = serde_json::from_str(&compiled.manifest()).unwrap();
        json!({ "manifest": manifest, "wgsl": compiled.text(), "a": a, "b": b })
    };
    let element = |at: usize| a[at] + (0..32).map(|k| a[at / 32 * 32 + k] * b[k * 32 + at % 32]).sum::<u64>();
    let expected = json!(Vec::from_iter((0..1024).map(element)));
    let answers = answers(&[None, Some(8), Some(16)].map(job));
    assert_eq!(answers[..2], [expected.clone(), expected]);
    assert!(answers[2].to_string().contains("`cooperative-matrix-16x16x16-f16-f32`"), "{}", answers[2]);
}
