//! The example on bare wgpu. It asks for only the features that a manifest lists.

use std::collections::BTreeSet;

use bare_wgpu_example as example;
use bare_wgpu_example::kernel::Kernel;
use bare_wgpu_example::manifest::{Command, Manifest};
use serde_json::{Value, json};
use twinlane::{Dialect, DispatchConfig, Options, Target, WgpuBackend};
use twinlane_tools::skip_unless_required;

use super::{ByManifest, Job, modules, pairs, print, refusal};
use crate::{compile, options};

/// Between them, these have every kind of action, argument and feature. A device is opened for each test.
const CASES: [&str; 16] = [
    "collectives/copies_packed.lane",
    "collectives/gather_after_stores.lane",
    "faults/large_default_grid.lane",
    "faults/runs_at_the_end_of_a_binding.lane",
    "faults/table_contents.lane",
    "faults/unused_and_empty_buffers.lane",
    "kernels/hash_bucket.lane",
    "language/assert.lane",
    "language/barrier_orders_buffers.lane",
    "language/bindings.lane",
    "language/f16.lane",
    "language/f64.lane",
    "language/parameters.lane",
    "language/print_order.lane",
    "language/print_types.lane",
    "language/subgroup_votes.lane",
];

#[test]
fn the_example_runs_its_own_shader_and_a_sample_of_the_cases() {
    // Our backend passes over a driver that is known to be faulty, and says what this one has.
    let capabilities = match WgpuBackend::acquire() {
        Ok(backend) => twinlane::Backend::capabilities(&backend),
        Err(error) => return skip_unless_required("wgpu", &error.to_string()),
    };
    let adapter = example::adapter().unwrap();
    assert_eq!(example::saxpy(&adapter, 2.0, &[1.0, 2.0], &[10.0, 20.0]).unwrap(), [12.0, 24.0]);
    if !(capabilities.f16 && capabilities.f64 && capabilities.subgroups) {
        return skip_unless_required("wgpu", "the bare wgpu example's cases need f16, f64 and subgroups");
    }
    let host = move |job: &Job<'_>| {
        let kernel = Kernel::load(&adapter, job.text, job.manifest).map_err(refusal)?;
        kernel.run_with(&job.inputs, &job.params, job.grid, print).map_err(refusal)
    };
    let backend = ByManifest::new("bare-wgpu", Target::Wgsl(Dialect::Naga), host);
    assert_eq!(backend.check(&CASES, DispatchConfig::default()).skips(), [""; 0]);
}

fn sound_adapter() -> Option<wgpu::Adapter> {
    WgpuBackend::acquire().map_err(|error| skip_unless_required("wgpu", &error.to_string())).ok()?;
    Some(example::adapter().unwrap())
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn the_manifests_probes_give_the_runtimes_facts_and_the_bits_are_right_without_them() {
    let Some(adapter) = sound_adapter() else { return };
    let backend = WgpuBackend::acquire().unwrap();
    if !twinlane::Backend::capabilities(&backend).f64 {
        return skip_unless_required("wgpu", "the test of both probes needs f64");
    }
    let squares =
        "kernel k(x: read_write f32[1], y: read_write f64[1]) workgroup(1) { x[0] *= x[0]; y[0] *= y[0]; }";
    let compiled = compile(squares, Target::Wgsl(Dialect::Naga), &Options::default());
    let found = twinlane::Backend::float_facts(&backend).unwrap().within(compiled.plan().overrides);
    let mut broken: Value = serde_json::from_str(&compiled.manifest()).unwrap();
    broken["probes"] = json!([{ "wgsl": "no shader", "overrides": { "f32_subnormals": 3 } }]);
    for (manifest, facts) in
        [(compiled.manifest(), found.names().collect()), (broken.to_string(), BTreeSet::new())]
    {
        let kernel = Kernel::load(&adapter, compiled.text(), &manifest).unwrap();
        assert_eq!(BTreeSet::from_iter(kernel.facts.iter().map(String::as_str)), facts);
        let (x, y) = (1e-20f32, 1e-160f64);
        let results = kernel.run(&[&x.to_le_bytes(), &y.to_le_bytes()], &[], None).unwrap();
        assert_eq!(results, [&(x * x).to_le_bytes()[..], &(y * y).to_le_bytes()]);
    }
}

#[test]
fn a_manifest_runs_only_with_its_own_text() {
    let Some(adapter) = sound_adapter() else { return };
    pairs::check(Target::Wgsl(Dialect::Naga), |job| {
        let kernel = Kernel::load(&adapter, job.text, job.manifest).map_err(|error| error.to_string())?;
        Ok(kernel.run(&job.inputs, &job.params, job.grid).unwrap())
    });
}

#[test]
fn a_kernel_of_a_module_is_picked_by_its_name() {
    let Some(adapter) = sound_adapter() else { return };
    modules::check(Dialect::Naga, |job, name| {
        let kernel = match name {
            Some(name) => Kernel::load_named(&adapter, job.text, job.manifest, name),
            None => Kernel::load(&adapter, job.text, job.manifest),
        };
        kernel.and_then(|it| it.run(&job.inputs, &job.params, job.grid)).map_err(|error| error.to_string())
    });
}

/// The device is opened without the feature, so wgpu would refuse the attribute.
#[test]
fn a_device_that_is_coherent_as_it_is_needs_no_attribute() {
    let Some(adapter) = sound_adapter() else { return };
    let reverse = "kernel k(a: output u32[4], out: output u32[4]) workgroup(4) {
        a[lid.x] = lid.x;
        barrier();
        out[lid.x] = a[3 - lid.x];
    }";
    let compiled = compile(reverse, Target::Wgsl(Dialect::Naga), &Options::default());
    assert!(compiled.text().contains("@coherent"));
    let kernel = Kernel::load_with(&adapter, compiled.text(), &compiled.manifest(), true).unwrap();
    assert_eq!(words(&kernel.run(&[], &[], None).unwrap()[1]), [3, 2, 1, 0]);
}

/// The code works out the folded grid by itself. Of each layer of the host's, only two workgroups are launched.
#[test]
fn code_for_any_grid_folds_the_largest_grids_as_the_host_does() {
    let Some(adapter) = sound_adapter() else { return };
    let list = "kernel k(count: output u32[1], seen: output u32[8]) workgroup(1) {
        seen[atomic_add(count[0], 1)] = wid.x;
    }";
    let compiled = compile(list, Target::Wgsl(Dialect::Naga), &options(|it| it.any_grid = true));
    let json: Value = serde_json::from_str(&compiled.manifest()).unwrap();
    for total in [65_537, 1 << 30, (1 << 30) + 1, 1 << 31, (1 << 31) + 1, 3 << 30, u32::MAX] {
        let grid = Some([total, 1, 1]);
        let commands = Manifest(json.clone()).dispatch(&[], &[], grid).unwrap().commands;
        let Some(&Command::Launch { workgroups: [width, height, layers], .. }) = commands.last() else {
            panic!("there is no launch")
        };
        let mut narrowed = json.clone();
        let launch = narrowed["actions"].as_array_mut().unwrap().last_mut().unwrap();
        launch["workgroups"] = json!([[1], [2], [layers]]);
        let kernel = Kernel::load(&adapter, compiled.text(), &narrowed.to_string()).unwrap();
        let results = kernel.run(&[], &[], grid).unwrap();
        let mut seen = words(&results[1])[..words(&results[0])[0] as usize].to_vec();
        seen.sort_unstable();
        let starts = (0..layers).flat_map(|z| [0, 1].map(|y| (z * height + y) * width));
        assert_eq!(seen, starts.collect::<Vec<_>>(), "{total}");
    }
}
