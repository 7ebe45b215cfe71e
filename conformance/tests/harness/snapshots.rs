//! Snapshots of emitted text.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use twinlane_conformance::internal::{Column, Report, Settings, Source, run};

use crate::support::copy;

fn snapshots(sources: &[Source], folder: &Path, updates: bool) -> Report {
    run(sources, &[Column::snapshots(folder, updates)], &Settings::default())
}

/// To approve a change: `conformance kernels/*.lane --snapshots conformance/snapshots --update-snapshots`.
#[test]
fn the_benchmark_kernels_compile_to_the_approved_text() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    // Those in folders of their own are held to counts of instructions.
    let files = fs::read_dir(root.join("../kernels")).unwrap().map(|entry| entry.unwrap().path());
    let kernels = files.filter(|file| file.extension().is_some_and(|extension| extension == "lane"));
    let report = snapshots(
        &Vec::from_iter(kernels.flat_map(|file| Source::under(&file))),
        &root.join("snapshots"),
        false,
    );
    report.assert_passed();
    assert_eq!(fs::read_dir(root.join("snapshots")).unwrap().count(), 2 * report.passed());
}

#[test]
fn a_missing_or_changed_snapshot_fails_until_it_is_updated() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let [old, new] = ["u32", "f32"].map(|ty| [Source::new("../k.lane", copy(ty, "a = [];"))]);
    assert!(snapshots(&old, folder, false).failures()[0].contains("k.ptx.snap is missing"));
    assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    snapshots(&old, folder, true).assert_passed();
    snapshots(&old, folder, false).assert_passed();

    let failure = snapshots(&new, folder, false).failures().remove(0);
    let has_line = |sign, text| failure.lines().any(|it| it.trim().starts_with(sign) && it.contains(text));
    assert!(failure.contains("k.wgsl.snap has changed"), "{failure}");
    assert!(has_line('-', "array<u32>") && has_line('+', "array<F32>"), "{failure}");
    snapshots(&old, folder, false).assert_passed();
    snapshots(&new, folder, true).assert_passed();
    snapshots(&new, folder, false).assert_passed();
}

#[test]
fn files_of_one_name_never_share_a_snapshot() {
    let folder = TempDir::new().unwrap();
    let [a, b, kept] = ["a", "b", "kept"].map(|name| folder.path().join(name));
    for path in [&a, &b] {
        fs::create_dir(path).unwrap();
        fs::write(path.join("k.lane"), copy("f64", "a = [];")).unwrap();
    }
    let apart = [Source::under(&a), Source::under(&b)].concat();
    assert!(snapshots(&apart, &kept, true).failures()[0].contains("is also the snapshot of"));
    snapshots(&Source::under(folder.path()), &kept, true).assert_passed();
    assert!(fs::read_to_string(kept.join("b/k.wgsl.snap")).unwrap().contains("array<F64>"));
}
