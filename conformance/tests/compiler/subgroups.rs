//! The subgroup cases at each size. The simulator has 32 lanes, and lavapipe can be given 4, 8 or 16.

use std::path::Path;
use std::process::Command;

use twinlane::prelude::*;
use twinlane::{Options, Target};
use twinlane_ptx_sim::{Memory, Module};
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
        std::fs::write(
            &probe,
            format!("{kernel} test \"is as set\" {{ allow subgroup_size; expect out = [{size}]; }}"),
        )
        .unwrap();
        let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/language")).unwrap();
        let cases: Vec<_> =
            cases.map(|entry| entry.unwrap().path()).filter(|path| runs_at(path, size)).collect();
        assert!(cases.len() > 5, "{cases:?}");
        let output = Command::new(env!("CARGO_BIN_EXE_conformance"))
            .arg(&probe)
            .args(cases)
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/cases/groups/subgroup_any_size.lane"))
            .args(["--backends", backends, "--require", backends])
            .env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string())
            .output()
            .unwrap();
        assert!(output.status.success(), "at size {size}:\n{}", String::from_utf8_lossy(&output.stdout));
    }
}

/// The probe fills shared memory, so it runs only if its subgroups are the device's own, and not emulated.
#[test]
fn the_group_cases_hold_at_every_size_of_lavapipe() {
    let lavapipe = WgpuBackend::acquire()
        .map(|it| it.capabilities())
        .ok()
        .filter(|it| it.device.starts_with("llvmpipe"));
    let Some(words) = lavapipe.map(|it| it.max_shared_bytes / 4) else {
        return skip_unless_required("wgpu", "subgroups of 4, 8 and 16 need lavapipe");
    };
    let folder = tempfile::tempdir().unwrap();
    let probe = folder.path().join("own_subgroups.lane");
    for size in [4, 8, 16] {
        let sums = Vec::from_iter((0..32).map(|place| (place / size * size..=place).sum::<u32>()));
        let text = format!(
            r#"kernel k(out: output u32[32]) workgroup(2, 8, 2) subgroup({size}) threads(2, 8, 2) {{
                shared all: u32[{words}];
                let place = gid.x + 2 * lid.y + 16 * gid.z;
                all[place] = place;
                barrier();
                out[place] = subgroup_inclusive_add(31 - all[31 - place]);
            }}
            test "are consecutive" {{ expect out = {sums:?}; }}"#
        );
        std::fs::write(&probe, text).unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_conformance"))
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases"))
            .arg(&probe)
            .args([
                "groups",
                "faults/calls_keep_order_and_uniformity.lane",
                "--backends",
                "wgpu",
                "--require",
                "wgpu",
            ])
            .env("LP_NATIVE_VECTOR_WIDTH", (32 * size).to_string())
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(
            output.status.success() && !report.contains("own_subgroups.lane"),
            "at size {size}:\n{report}"
        );
    }
}

/// The simulator's backend takes PTX for `sm_75`, which reduces by shuffles.
#[test]
fn later_architectures_reduce_in_one_instruction() {
    let text = "kernel k(out: output i32[240]) workgroup(40) {
        let x = i32(lid.x) * 3 - 7;
        let at = 6 * lid.x;
        out[at] = subgroup_add(x); out[at + 1] = subgroup_min(x); out[at + 2] = i32(subgroup_max(u32(x)));
        out[at + 3] = subgroup_and(x | 1); out[at + 4] = subgroup_or(x & 62); out[at + 5] = subgroup_xor(x);
    }";
    let compiled = crate::compile(text, Target::Ptx("sm_90".parse().unwrap()), &Options::default());
    // Aligned stores have a body of their own.
    assert_eq!(["redux.sync", "shfl"].map(|it| compiled.text().matches(it).count()), [2 * 6, 0]);
    let mut memory = Memory::new();
    let out = memory.allocate(960).unwrap();
    let module = Module::parse(compiled.text()).unwrap();
    module.entry("k").unwrap().launch(&mut memory, [1; 3], [40, 1, 1], &[&out.to_le_bytes()]).unwrap();

    let of_warp = |lanes: std::ops::Range<i32>| {
        let values = || lanes.clone().map(|lane| lane * 3 - 7);
        let reductions = [
            values().sum(),
            values().min().unwrap(),
            values().max_by_key(|&x| x as u32).unwrap(),
            values().fold(-1, |all, x| all & (x | 1)),
            values().fold(0, |any, x| any | (x & 62)),
            values().fold(0, |odd, x| odd ^ x),
        ];
        reductions.repeat(lanes.len())
    };
    let expected: Vec<u8> =
        [0..32, 32..40].into_iter().flat_map(of_warp).flat_map(i32::to_le_bytes).collect();
    let mut bytes = vec![0; 960];
    memory.read(out, &mut bytes).unwrap();
    assert_eq!(bytes, expected);
}
