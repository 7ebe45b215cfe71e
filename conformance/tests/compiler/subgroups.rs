//! The subgroup cases at each size. The simulator has 32 lanes, and lavapipe can be given 4, 8 or 16.

use std::path::Path;
use std::process::Command;

use twinlane::prelude::*;
use twinlane_tools::skip_unless_required;

/// With 16 lanes, lavapipe 26 overruns its own stack while compiling any comparison of `f64`s.
fn runs_at(case: &Path, size: u32) -> bool {
    let name = case.file_name().unwrap().to_string_lossy();
    name.starts_with("subgroup_") && !(size == 16 && name == "subgroup_f64.lane")
}

#[test]
fn the_cases_hold_at_every_size() {
    let is_lavapipe =
        WgpuBackend::acquire().is_ok_and(|backend| backend.capabilities().device.starts_with("llvmpipe"));
    let folder = tempfile::tempdir().unwrap();
    let probe = folder.path().join("subgroup_size.lane");
    for size in [4, 8, 16, 32] {
        let backends = if size == 32 { "ptx-sim" } else { "wgpu,wgpu-no-int64" };
        if size < 32 && !is_lavapipe {
            skip_unless_required("wgpu", &format!("subgroups of {size} need lavapipe"));
            continue;
        }
        let kernel = "kernel k(out: output u32[1]) workgroup(64) { out[0] = subgroup_size; }";
        std::fs::write(&probe, format!("{kernel} test \"is as set\" {{ expect out = [{size}]; }}")).unwrap();
        let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/language")).unwrap();
        let cases: Vec<_> =
            cases.map(|entry| entry.unwrap().path()).filter(|path| runs_at(path, size)).collect();
        assert!(cases.len() > 5, "{cases:?}");
        let output = Command::new(env!("CARGO_BIN_EXE_conformance"))
            .arg(&probe)
            .args(cases)
            .args(["--backends", backends, "--require", backends])
            .env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string())
            .output()
            .unwrap();
        assert!(output.status.success(), "at size {size}:\n{}", String::from_utf8_lossy(&output.stdout));
    }
}
