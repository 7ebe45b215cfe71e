//! PTX, launched on the simulator from the manifest alone.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bare_wgpu_example::manifest::{Command, Manifest, Result, list, number, text};
use serde_json::Value;
use twinlane::{Arch, DispatchConfig, OptLevel, Target};
use twinlane_conformance::internal::{Profile, Source, generate};
use twinlane_ptx_sim::{Control, Memory, Module};

use super::{ByManifest, Job, PRINTED, Results, pairs, print, refusal};

/// With `is_shifted`, each buffer is aligned to its element and to nothing more.
fn launch(job: &Job<'_>, is_shifted: bool) -> Result<Vec<Vec<u8>>> {
    launch_with(job, is_shifted, &[])
}

/// The status buffer starts with `first_words`, and then zeros.
fn launch_with(job: &Job<'_>, is_shifted: bool, first_words: &[u32]) -> Result<Vec<Vec<u8>>> {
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
        for (at, word) in (address..).step_by(4).zip(first_words) {
            memory.write(at, &word.to_le_bytes())?;
        }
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
            Command::Launch { entry_point, workgroups, dynamic_shared_bytes } => {
                let entry = module.entry(text(&json["entry_points"][entry_point]["name"])?)?;
                let mut control = Control::default();
                control.dynamic_shared_bytes = dynamic_shared_bytes.try_into()?;
                entry.launch_with(&mut memory, workgroups, block, &parameters, &mut control)?;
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
        let bytes = read(status)?;
        print(manifest.printed(&bytes)?);
        manifest.check_status(&bytes)?;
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
    let paths = [
        "optimiser/coarse_vectors.lane",
        "optimiser/coarse_elements.lane",
        "language/packed_stores.lane",
        "vectors/",
    ];
    let _ = simulator(|job| launch(job, true).map_err(refusal)).check(&paths, DispatchConfig::default());
}

#[test]
fn a_manifest_says_how_much_shared_memory_each_launch_asks_for() {
    let text = r#"kernel k(a: read_write u32[2]) workgroup(2) {
        shared near: u32[2]; shared far: u64[20000];
        near[lid.x] = a[lid.x]; barrier();
        a[lid.x] = near[1 - lid.x] * 10;
        grid_barrier();
        far[19999 - lid.x] = u64(a[lid.x]); barrier();
        a[lid.x] += u32(far[19998 + lid.x]);
    }
    test "both launches" { a = [1, 2]; expect a = [30, 30]; }"#;
    let host = simulator(|job| launch(job, false).map_err(refusal));
    assert_eq!(host.check_sources(&[Source::new("far", text)], DispatchConfig::default()).passed(), 1);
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

/// The log starts as it would after so many lines, the first of which said 77.
#[test]
fn the_count_of_lines_wraps_and_no_record_is_written_again() {
    let text = r#"kernel k() workgroup(8) { print("{}", gid.x); }"#;
    let compiled = crate::compile(text, Target::Ptx(Arch::default()), &twinlane::Options::default());
    let job = Job {
        text: compiled.text(),
        manifest: &compiled.manifest(),
        inputs: vec![],
        params: vec![],
        grid: None,
    };
    for before in [(1u64 << 31) - 3, (1 << 32) - 3, 1 << 32, (3 << 32) - 1] {
        launch_with(&job, false, &[0, 0, 0, 0, before as u32, (before >> 31) as u32, 0, 0, 0, 0, 77])
            .unwrap();
        let printed = PRINTED.take();
        assert_eq!(printed.dropped, before + 8 - 65_536);
        assert_eq!(printed.lines[0].text, "77");
        assert!(printed.lines[1..].iter().all(|line| line.text == "0" && line.gid == [0; 3]));
    }
}
