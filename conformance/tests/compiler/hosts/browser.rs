//! The JavaScript host, in headless Chromium.

use std::fs;
use std::path::Path;
use std::sync::Mutex;

use bare_wgpu_example::log::Printed;
use serde_json::{Value, json};
use tempfile::TempDir;
use twinlane::{CompileError, Dialect, DispatchConfig, Error, Options, Target};
use twinlane_conformance::internal::{Campaign, Column, Profile, Size};
use twinlane_tools::{Chromium, Page, available};

use super::{ByManifest, Job, Results, modules, pairs, print, refusal};

/// A few less than the cases that SwiftShader can run, so that a host which skips can't pass.
const FLOOR: usize = 470;

/// A page with the host, `browser.js` and the frozen shaders.
fn open() -> Option<(Page, TempDir)> {
    open_with("../../hosts/javascript/twinlane.js")
}

fn open_with(host: &str) -> Option<(Page, TempDir)> {
    let chromium = available(Chromium::find())?;
    let (tests, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"), TempDir::new().unwrap());
    let frozen = fs::read_dir(tests.join("data/manifest-v1")).unwrap().map(|entry| entry.unwrap().path());
    for file in frozen.chain([tests.join("compiler/hosts/browser.js")]) {
        fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
    }
    fs::copy(tests.join(host), folder.path().join("twinlane.js")).unwrap();
    let index = folder.path().join("index.html");
    fs::write(&index, r#"<!doctype html><script type="module" src="browser.js"></script>"#).unwrap();
    Some((chromium.open(&index).unwrap(), folder))
}

fn to_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from_digit(digit.into(), 16).unwrap()).collect()
}

fn from_hex(hex: &Value) -> Vec<u8> {
    let hex = hex.as_str().unwrap();
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

/// The results in hexadecimal, or the fields of the host's error.
fn outcome(page: &mut Page, job: &Job<'_>) -> Result<Value, Error> {
    outcome_of(page, job, None)
}

/// The same for one of several kernels.
fn outcome_of(page: &mut Page, job: &Job<'_>, name: Option<&str>) -> Result<Value, Error> {
    let values: Vec<String> = job.inputs.iter().chain(&job.params).map(|bytes| to_hex(bytes)).collect();
    let mut request =
        json!({ "manifest": job.manifest, "wgsl": job.text, "values": values, "grid": job.grid });
    if let Some(name) = name {
        request["name"] = name.into();
    }
    page.evaluate(&format!("dispatch({request})"))
        .map_err(|error| Error::device("browser", error.to_string()))
}

fn dispatch(page: &Mutex<Page>, job: &Job<'_>) -> Results {
    let mut page = page.lock().unwrap();
    let outcome = outcome(&mut page, job)?;
    if job.manifest.contains("\"record_words\"") {
        let printed = page.evaluate("lastPrinted()").unwrap();
        let line = |it: &Value| serde_json::from_value(json!([it["gid"], it["text"]])).unwrap();
        let lines = printed["lines"].as_array().into_iter().flatten().map(line).collect();
        print(Printed { lines, dropped: printed["dropped"].as_u64().unwrap_or(0) });
    }
    if let Some(results) = outcome.as_array() {
        return Ok(results.iter().map(from_hex).collect());
    }
    let message = outcome["message"].as_str().unwrap();
    Err(match outcome["code"].as_str().unwrap() {
        "feature" => CompileError::unsupported(message.split('`').nth(1).unwrap(), "the browser").into(),
        "limit" => {
            let [asked, available] = ["asked", "available"].map(|field| outcome[field].as_u64().unwrap());
            let name = message.trim_start_matches("past the limit on ").split(':').next().unwrap();
            CompileError::check_limit(name, asked, available).unwrap_err().into()
        }
        "device" | "manifest" | "mismatch" => Error::device("browser", message),
        _ => refusal(message),
    })
}

fn backend_of(mut page: Page) -> ByManifest<impl Fn(&Job<'_>) -> Results + Send + Sync> {
    let device = page.evaluate("describe()").unwrap();
    let has = |feature: &str| device["features"].as_array().unwrap().contains(&feature.into());
    let page = Mutex::new(page);
    let mut backend =
        ByManifest::new("browser", Target::Wgsl(Dialect::Standard), move |job| dispatch(&page, job));
    (backend.capabilities.f16, backend.capabilities.subgroups) = (has("shader-f16"), has("subgroups"));
    backend
}

#[test]
fn the_javascript_host_passes_the_cases() {
    let Some((mut page, _folder)) = open() else { return };
    let device = page.evaluate("describe()").unwrap();
    let report = backend_of(page).check(&[""], DispatchConfig::default());
    let (passed, skips) = (report.passed(), report.skips());
    println!("{}", skips.join("\n"));
    let summary = format!("{} cases in the browser, whose device lacks a feature or a limit", skips.len());
    // The test runner does not capture a write to the handle.
    let line =
        format!("{passed} cases passed on {}; skipped: {summary}\n", device["device"].as_str().unwrap());
    std::io::Write::write_all(&mut std::io::stderr(), line.as_bytes()).unwrap();
    assert!(passed >= FLOOR, "only {passed} cases ran");
}

/// That host knows no probe, so all of its floats are integer arithmetic.
#[test]
fn the_first_releases_host_gets_the_same_float_bits() {
    let Some((page, _folder)) = open_with("data/manifest-v1/first-host.js") else { return };
    let cases = ["floats/arithmetic", "floats/fma", "floats/underflow", "floats/softmax"];
    let report = backend_of(page).check(&cases, DispatchConfig::default());
    assert!(report.skips().iter().all(|it| it.contains("f64")), "{:?}", report.skips());
    assert!(report.passed() >= cases.len());
}

/// The first release's host lacks the vectors that this case has.
#[test]
fn a_long_simulation_has_the_same_bits_without_the_probes() {
    let Some((mut page, _folder)) = open() else { return };
    page.evaluate("leaveOutProbes()").unwrap();
    assert_eq!(backend_of(page).check(&["floats/nbody"], DispatchConfig::default()).passed(), 1);
}

/// `TWINLANE_BROWSER_SEEDS=1000-1999` takes other seeds.
#[test]
fn the_javascript_host_runs_fuzzed_programs() {
    let Some((page, _folder)) = open() else { return };
    let seeds = std::env::var("TWINLANE_BROWSER_SEEDS").unwrap_or("0-11".into());
    let (first, last) = seeds.split_once('-').expect("the seeds are FIRST-LAST");
    let columns = [Column::of(backend_of(page))];
    let summary = Campaign::new(&columns, Profile { size: Size::Small, ..Profile::default() })
        .run(first.parse().unwrap()..=last.parse().unwrap(), |_| {});
    if let Some(finding) = summary.findings.first() {
        panic!("seed {} at {:?}: {:?}\n{}", finding.seed, finding.level, finding.row, finding.text);
    }
    println!("{} programs: {:?} passed, {:?} skipped", summary.programs, summary.passed, summary.skipped);
    assert!(summary.passed["browser"] >= summary.programs / 2);
}

#[test]
fn a_probe_runs_once_for_a_device_and_if_it_fails_there_are_no_facts() {
    let Some((mut page, _folder)) = open() else { return };
    let mut probed = |body: &str, spoil: &dyn Fn(&mut Value)| {
        let text = format!("kernel k(x: read_write f32[2]) workgroup(1) threads(1) {{ {body} }}");
        let compiled = crate::compile(&text, Target::Wgsl(Dialect::Standard), &Options::default());
        let mut manifest: Value = serde_json::from_str(&compiled.manifest()).unwrap();
        spoil(&mut manifest);
        let x = [1e-20f32, 1e-20].map(f32::to_le_bytes).concat();
        let manifest = &manifest.to_string();
        let job = Job { text: compiled.text(), manifest, inputs: vec![&x], params: vec![], grid: None };
        let result = from_hex(&outcome(&mut page, &job).unwrap()[0]);
        (f32::from_le_bytes(result[..4].try_into().unwrap()), page.evaluate("lastLoaded()").unwrap())
    };
    let (tiny, as_it_is) = (1e-20f32 * 1e-20, &|_: &mut Value| {});
    // The shaders are the kernel's and the probe's. SwiftShader flushes, and its `fma` rounds twice.
    let loaded = |shaders: u32, facts: &[&str]| json!({ "shaders": shaders, "facts": facts });
    assert_eq!(probed("x[0] = x[1];", as_it_is), (1e-20, loaded(1, &[])));
    assert_eq!(probed("x[0] *= x[1];", as_it_is), (tiny, loaded(2, &["f32_rounds"])));
    assert_eq!(probed("x[0] = x[1] * x[1];", as_it_is), (tiny, loaded(1, &["f32_rounds"])));
    assert_eq!(probed("x[0] = fma(x[0], x[1], x[0]);", as_it_is), (1e-20, loaded(1, &[])));
    let broken = &|manifest: &mut Value| manifest["probes"][0]["wgsl"] = "no shader".into();
    assert_eq!(probed("x[0] *= x[1];", broken), (tiny, loaded(2, &[])));
}

#[test]
fn the_manuals_example_runs() {
    let Some((mut page, folder)) = open() else { return };
    let saxpy = twinlane_kernels::saxpy::LANE;
    let compiled = crate::compile(saxpy, Target::Wgsl(Dialect::Standard), &Options::default());
    let (_, rest) = include_str!("../../../../docs/embedding.md").split_once("```js\n").unwrap();
    let script = format!("{}export {{ y }};", rest.split_once("```").unwrap().0);
    for (name, text) in
        [("saxpy.wgsl", compiled.text()), ("saxpy.json", &compiled.manifest()), ("manual.js", &script)]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    assert_eq!(page.evaluate("import('./manual.js').then(({ y }) => [...y])"), Ok(json!([12, 24])));
}

#[test]
fn a_manifest_runs_only_with_its_own_text() {
    let Some((mut page, _folder)) = open() else { return };
    pairs::check(Target::Wgsl(Dialect::Standard), |job| match outcome(&mut page, job).unwrap() {
        Value::Array(results) => Ok(results.iter().map(from_hex).collect()),
        error => {
            assert_eq!(error["code"], "mismatch", "{error}");
            Err(error["message"].as_str().unwrap().to_owned())
        }
    });
}

#[test]
fn a_kernel_of_a_module_is_picked_by_its_name() {
    let Some((mut page, _folder)) = open() else { return };
    modules::check(Dialect::Standard, |job, name| match outcome_of(&mut page, job, name).unwrap() {
        Value::Array(results) => Ok(results.iter().map(from_hex).collect()),
        error => Err(error["message"].as_str().unwrap().to_owned()),
    });
}

#[test]
fn code_for_one_subgroup_size_runs_only_where_the_adapter_has_no_other() {
    let Some((mut page, _folder)) = open() else { return };
    let lanes = page.evaluate("describe()").unwrap()["lanes"].as_u64().unwrap() as u32;
    let kernel = format!(
        "kernel k(out: output u32[1]) workgroup(64) subgroup({lanes}) {{ out[0] = subgroup_add(1); }}"
    );
    let options = crate::options(|it| it.device_subgroup_size = Some(lanes));
    let compiled = crate::compile(&kernel, Target::Wgsl(Dialect::Standard), &options);
    let mut run = |most: u32| {
        page.evaluate(&format!("claimSubgroups({lanes}, {most})")).unwrap();
        // Its white space keeps the page from taking the kernel that it has loaded.
        let text = &format!("{}{}", compiled.text(), " ".repeat(most as usize));
        outcome(
            &mut page,
            &Job { text, manifest: &compiled.manifest(), inputs: vec![], params: vec![], grid: None },
        )
        .unwrap()
    };
    assert_eq!(run(lanes), json!([to_hex(&lanes.to_le_bytes())]));
    let error = run(2 * lanes);
    assert!(error["code"] == "feature" && error["message"].to_string().contains("subgroup-size-"), "{error}");
}

#[test]
fn subgroup_kernels_run_where_the_adapter_claims_128_lanes() {
    let Some((mut page, _folder)) = open() else { return };
    page.evaluate("claimSubgroups(4, 128)").unwrap();
    let page = Mutex::new(page);
    let mut backend =
        ByManifest::new("browser", Target::Wgsl(Dialect::Standard), move |job| dispatch(&page, job));
    backend.capabilities.subgroups = true;
    let paths =
        ["language/subgroup_u32.lane", "language/subgroup_votes.lane", "faults/return_before_subgroup.lane"];
    assert_eq!(backend.check(&paths, DispatchConfig::default()).skips(), [""; 0]);
}

#[test]
fn a_pipeline_that_gets_wider_subgroups_than_its_code_serves_is_refused() {
    let Some((mut page, _folder)) = open() else { return };
    let lanes = page.evaluate("describe()").unwrap()["lanes"].as_u64().unwrap();
    // It takes all the storage buffers that a device has by default, and only its first launch has subgroups.
    let outputs: String = (0..7).map(|n| format!("out{n}: output u32[1], ")).collect();
    let text = format!(
        "kernel k({outputs}) workgroup(64) {{
            out0[0] = subgroup_max(lid.x * 0 + 7);
            grid_barrier();
            assert(out0[0] == 7, \"it ran\");
        }}"
    );
    let compiled = crate::compile(&text, Target::Wgsl(Dialect::Standard), &Options::default());
    let mut run = |least: u64, served: u64| {
        page.evaluate(&format!("claimSubgroups({least}, 128)")).unwrap();
        let mut manifest: Value = serde_json::from_str(&compiled.manifest()).unwrap();
        manifest["needs"]["max_subgroup_size"] = served.into();
        let manifest = &manifest.to_string();
        outcome(
            &mut page,
            &Job { text: compiled.text(), manifest, inputs: vec![], params: vec![], grid: None },
        )
        .unwrap()
    };
    assert_eq!(run(1, lanes)[0], "07000000");
    for (error, given) in [(run(1, lanes / 2), lanes), (run(128, 64), 128)] {
        let says_why = error["message"].to_string().contains(&format!("the device gives it {given}"));
        assert!(error["code"] == "feature" && says_why, "{error}");
    }
}

#[test]
fn the_test_of_the_subgroup_size_finds_entry_points_however_they_are_spaced() {
    let Some((mut page, _folder)) = open() else { return };
    let lanes = page.evaluate("describe()").unwrap()["lanes"].as_u64().unwrap();
    page.evaluate("claimSubgroups(1, 128)").unwrap();
    // Only the first launch has the built-in value of its own.
    let kernel = "kernel k(out: output u32[2]) workgroup(64) {
        out[0] = subgroup_size;
        grid_barrier();
        out[1] = subgroup_max(out[0] + lid.x / 64);
    }";
    let compiled = crate::compile(kernel, Target::Wgsl(Dialect::Standard), &Options::default());
    let text = compiled.text();
    for text in [
        text.replace('\n', "\r\n  "),
        text.replace("\nfn ", " fn\t").replace(") {", "){"),
        text.replace('(', " (\n  ").replacen(" (\n  checksummed", "(checksummed", 1).replace(") ", " )\n"),
    ] {
        let mut run = |served: u64| {
            let mut manifest: Value = serde_json::from_str(&compiled.manifest()).unwrap();
            manifest["needs"]["max_subgroup_size"] = served.into();
            let manifest = &manifest.to_string();
            outcome(&mut page, &Job { text: &text, manifest, inputs: vec![], params: vec![], grid: None })
                .unwrap()
        };
        assert_eq!(run(lanes), json!([to_hex(&(lanes as u32).to_le_bytes()).repeat(2)]), "{text}");
        assert_eq!(run(lanes / 2)["code"], "feature", "{text}");
    }
}

const VALUES: &str = "{ keys: Uint32Array.of(7, 8, 9, 100, 23), weights: Int8Array.of(-1, 2, 3), \
                        buckets: 2, scale: 0.5, wide: 2n ** 40n, negate: true }";

/// `data/manifest-v1` was written by the first release, and is never written again.
#[test]
fn a_manifest_of_version_1_runs_for_good() {
    let Some((mut page, _folder)) = open() else { return };
    let mut run = |name: &str, changes: &str, options: &str, edit: &str| {
        let script =
            format!("frozen('{name}', {{ ...{VALUES}, {changes} }}, {options}, (m) => {{ {edit} }})");
        page.evaluate(&script).unwrap()
    };
    // The keys modulo 3 are 1, 2, 0, 1 and 2.
    let expected = json!({
        "scaled": ["Float32Array", -1, -1.5, 0.5, -1, -1.5],
        "counts": ["Uint32Array", 1, 2, 2],
        "gathered": ["Uint32Array", 1, 2, 2],
        "last": ["Uint32Array", 256 + 2],
    });
    assert_eq!(run("buckets", "", "{}", ""), expected);
    assert_eq!(run("buckets-any-grid", "", "{}", ""), expected);
    assert_eq!(run("buckets-any-grid", "", "{ grid: [70000, 1, 1] }", ""), expected);
    assert_eq!(run("buckets", "", "{ grid: [0, 1, 1] }", "")["counts"], json!(["Uint32Array", 0, 0, 0]));
    let grown = "m.later = 1; m.buffers[0].later = []; m.actions.forEach((action) => { action.later = {}; })";
    assert_eq!(run("buckets", "", "{}", grown), expected);

    let failed = run("buckets", "keys: Uint32Array.of(1, 2, 13)", "{}", "");
    assert_eq!((&failed["text"], &failed["gid"]), (&json!("no \"13\" </script> Δ"), &json!([2, 0, 0])));

    for (changes, options, edit, code, words) in [
        ("", "{ grid: [70000, 1, 1] }", "", "any_grid", "65535"),
        ("", "{ grid: [1, 1] }", "", "grid", "three"),
        ("weights: Int8Array.of(1)", "{}", "", "length", "`weights`"),
        ("buckets: 2 ** 32 - 1", "{}", "", "expression", "overflows"),
        ("keys: Float32Array.of(1)", "{}", "", "input", "Uint32Array"),
        ("keys: new ArrayBuffer(5)", "{}", "", "input", "whole elements"),
        ("keys: [1, 2]", "{}", "", "input", "Uint32Array"),
        ("buckets: -1", "{}", "", "input", "`buckets`"),
        ("buckets: 1.5", "{}", "", "input", "`buckets`"),
        ("scale: '1'", "{}", "", "input", "`scale`"),
        ("wide: 2n ** 64n", "{}", "", "input", "`wide`"),
        ("scaled: 1", "{}", "", "input", "no input"),
        ("", "{}", "m.version = 2", "manifest", "version 2"),
        ("", "{}", "m.actions.push({ kind: 'later' })", "manifest", "later"),
        ("", "{}", "m.arguments.fields[0].kind = 'later'", "manifest", "later"),
        ("", "{}", "m.default_grid[0].push('later')", "manifest", "later"),
        ("", "{}", "m.default_grid[0] = [{ later: 0 }]", "manifest", "later"),
        ("", "{}", "m.needs.features.push('later')", "feature", "later"),
        ("", "{}", "m.needs.requires = ['later']", "feature", "later"),
        ("", "{}", "m.needs.limits.maxComputeWorkgroupSizeX = 1e6", "limit", "SizeX"),
        ("", "{}", "m.entry_points[0].name = 'absent'", "device", "absent"),
    ] {
        let error = run("buckets", changes, options, edit);
        assert!(
            error["code"] == code && error["message"].to_string().contains(words),
            "{changes}{edit}: {error}"
        );
    }
}
