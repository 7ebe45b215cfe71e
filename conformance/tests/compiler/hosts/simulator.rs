//! PTX, launched on the simulator from the manifest alone.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bare_wgpu_example::manifest::{Command, Manifest, Result, list, number, text};
use serde_json::Value;
use twinlane::{Arch, DispatchConfig, OptLevel, Target};
use twinlane_conformance::internal::{Profile, Source, generate};
use twinlane_ptx_sim::{Memory, Module};

use super::{ByManifest, Job, Results, pairs, refusal};

/// With `is_shifted`, each buffer is aligned to its element and to nothing more.
fn launch(job: &Job<'_>, is_shifted: bool) -> Result<Vec<Vec<u8>>> {
    let manifest = Manifest::parse(job.manifest, "ptx")?;
    let dispatch = manifest.dispatch(&job.inputs, &job.params, job.grid)?;
    let (json, module, mut memory) =
        (&manifest.0, Module::parse(manifest.check_text(job.text)?)?, Memory::new());

    // The simulator's new memory holds junk, and it refuses an access just past the end.
    let (mut addresses, mut parameters) = (Vec::new(), Vec::new());
    for (buffer, declared) in dispatch.buffers.iter().zip(list(&json["buffers"])) {
        let shift = if is_shifted { number(&declared["element_bytes"])? } else { 0 };
        let bytes = buffer.padded_bytes;
        let address = if bytes == 0 { 0 } else { memory.allocate(shift + bytes)? + shift as u64 };
        if let Some(input @ [_, ..]) = buffer.input {
            memory.write(address, input)?;
        }
        addresses.push(address);
        parameters.push((number(&declared["binding"])?, address.to_le_bytes().to_vec()));
    }
    let mut status = None;
    if !json["status"].is_null() {
        let bytes = number(&json["status"]["bytes"])?;
        let address = memory.allocate(bytes)?;
        memory.fill(address, bytes, 0)?;
        parameters.push((number(&json["status"]["binding"])?, address.to_le_bytes().to_vec()));
        status = Some((address, bytes));
    }
    for (position, field) in list(&json["arguments"]["fields"]).iter().enumerate() {
        let bytes = &dispatch.arguments[number(&field["offset"])?..][..number(&field["bytes"])?];
        parameters.push((number(&json["arguments"]["binding"])? + position, bytes.to_vec()));
    }
    assert!(parameters.iter().map(|(binding, _)| *binding).eq(0..parameters.len()));
    let parameters: Vec<&[u8]> = parameters.iter().map(|(_, bytes)| bytes.as_slice()).collect();

    let block: [u32; 3] = serde_json::from_value(json["workgroup_size"].clone())?;
    let bytes = |buffer: usize| dispatch.buffers[buffer].bytes;
    for command in &dispatch.commands {
        match *command {
            Command::Zero(buffer) | Command::Copy { to: buffer, .. } if bytes(buffer) == 0 => {}
            Command::Zero(buffer) => memory.fill(addresses[buffer], bytes(buffer), 0)?,
            Command::Copy { from, to } => memory.copy(addresses[to], addresses[from], bytes(to))?,
            Command::Launch { entry_point, workgroups } => {
                let entry = module.entry(text(&json["entry_points"][entry_point]["name"])?)?;
                entry.launch(&mut memory, workgroups, block, &parameters)?;
            }
        }
    }
    let read = |(address, size)| -> Result<Vec<u8>> {
        let mut bytes = vec![0; size];
        if size > 0 {
            memory.read(address, &mut bytes)?;
        }
        Ok(bytes)
    };
    if let Some(status) = status {
        manifest.check_status(&read(status)?)?;
    }
    let results = dispatch.buffers.iter().zip(addresses).filter(|(buffer, _)| buffer.is_result);
    results.map(|(buffer, address)| read((address, buffer.bytes))).collect()
}

/// Which parts of the format a manifest has.
fn traits(json: &Value) -> impl Iterator<Item = &'static str> {
    let of_kind = |kind: &'static str| list(&json["actions"]).iter().filter(move |it| it["kind"] == kind);
    let is_folded = json["options"]["any_grid"] == true;
    let traits = [
        ("asserting", !json["status"].is_null()),
        ("coarsened", !is_folded && of_kind("launch").any(|it| it["workgroups"][0][2] == "div_ceil")),
        ("collective", of_kind("collective").count() > 0),
        ("folded", is_folded),
        ("reciprocal", list(&json["arguments"]["fields"]).iter().any(|it| it["value"][0] == u32::MAX)),
        ("several launches", of_kind("launch").count() > 1),
        ("skipped zeroing", of_kind("zero").any(|it| !it["when"].is_null())),
    ];
    traits.into_iter().filter_map(|(name, is_there)| is_there.then_some(name))
}

fn simulator<H: Fn(&Job<'_>) -> Results + Send + Sync + 'static>(host: H) -> ByManifest<H> {
    ByManifest::new("ptx-manifest", Target::Ptx(Arch::default()), host)
}

#[test]
fn every_case_runs_from_its_ptx_manifest() {
    let seen = Arc::new(Mutex::new(BTreeSet::new()));
    let noted = Arc::clone(&seen);
    let host = move |job: &Job<'_>| {
        let results = launch(job, false).map_err(refusal)?;
        noted.lock().unwrap().extend(traits(&serde_json::from_str(job.manifest).unwrap()));
        Ok(results)
    };
    let report = simulator(host).check(&[""], DispatchConfig::default());
    assert_eq!(report.skips(), [""; 0]);
    assert_eq!(seen.lock().unwrap().len(), 7, "only {seen:?} ran");
}

#[test]
fn random_programs_run_from_their_ptx_manifests() {
    let source = |seed| Source::new(format!("seed {seed}"), generate(seed, &Profile::default()));
    let sources: Vec<Source> = (0..200).map(source).collect();
    let host = simulator(|job| launch(job, false).map_err(refusal));
    assert_eq!(host.check_sources(&sources, DispatchConfig::default()).passed(), sources.len());
}

#[test]
fn a_pointer_need_only_be_aligned_to_its_element() {
    let paths =
        ["optimiser/coarse_vectors.lane", "optimiser/coarse_elements.lane", "language/packed_stores.lane"];
    let _ = simulator(|job| launch(job, true).map_err(refusal)).check(&paths, DispatchConfig::default());
}

#[test]
fn code_for_any_grid_serves_small_and_empty_ones_too() {
    let paths = ["language/default_grid.lane", "language/grid_3d.lane", "collectives/phases_2d_grid.lane"];
    for level in [OptLevel::O0, OptLevel::O2] {
        let host = ByManifest { any_grid: true, ..simulator(|job| launch(job, false).map_err(refusal)) };
        let _ = host.check(&paths, DispatchConfig::default().with_opt_level(level));
    }
}

#[test]
fn a_manifest_runs_only_with_its_own_text() {
    pairs::check(Target::Ptx(Arch::default()), |job| launch(job, false).map_err(|error| error.to_string()));
}
