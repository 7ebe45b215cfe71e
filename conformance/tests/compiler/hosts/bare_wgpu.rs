//! The example on bare wgpu. It asks for only the features that a manifest lists.

use twinlane::{Dialect, DispatchConfig, Target, WgpuBackend};
use twinlane_tools::skip_unless_required;

use super::example::kernel::Kernel;
use super::{ByManifest, Job, example, pairs, refusal};

/// Between them, these have every kind of action, argument and feature. A device is opened for each test.
const CASES: [&str; 12] = [
    "collectives/copies_packed.lane",
    "collectives/gather_after_stores.lane",
    "faults/large_default_grid.lane",
    "faults/unused_and_empty_buffers.lane",
    "kernels/hash_bucket.lane",
    "language/assert.lane",
    "language/barrier_orders_buffers.lane",
    "language/bindings.lane",
    "language/f16.lane",
    "language/f64.lane",
    "language/parameters.lane",
    "language/subgroup_votes.lane",
];

#[test]
fn the_example_runs_its_own_shader_and_a_sample_of_the_cases() {
    // Our backend passes over a driver that is known to be faulty, and says what this one has.
    let capabilities = match WgpuBackend::acquire() {
        Ok(backend) => twinlane::Backend::capabilities(&backend),
        Err(error) => return skip_unless_required("wgpu", &error.to_string()),
    };
    example::main().unwrap();
    let adapter = example::adapter().unwrap();
    assert_eq!(example::saxpy(&adapter, 2.0, &[1.0, 2.0], &[10.0, 20.0]).unwrap(), [12.0, 24.0]);
    if !(capabilities.f16 && capabilities.f64 && capabilities.subgroups) {
        return skip_unless_required("wgpu", "the bare wgpu example's cases need f16, f64 and subgroups");
    }
    let host = move |job: &Job<'_>| {
        let kernel = Kernel::load(&adapter, job.text, job.manifest).map_err(refusal)?;
        kernel.run(&job.inputs, &job.params, job.grid).map_err(refusal)
    };
    let backend = ByManifest::new("bare-wgpu", Target::Wgsl(Dialect::Naga), host);
    assert_eq!(backend.check(&CASES, DispatchConfig::default()).skips(), [""; 0]);
}

#[test]
fn a_manifest_runs_only_with_its_own_text() {
    if let Err(error) = WgpuBackend::acquire() {
        return skip_unless_required("wgpu", &error.to_string());
    }
    let adapter = example::adapter().unwrap();
    pairs::check(Target::Wgsl(Dialect::Naga), |job| {
        let kernel = Kernel::load(&adapter, job.text, job.manifest).map_err(|error| error.to_string())?;
        Ok(kernel.run(&job.inputs, &job.params, job.grid).unwrap())
    });
}
