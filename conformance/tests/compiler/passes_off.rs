//! No pass needs another to be right.

use twinlane::{DispatchConfig, Pass, PassSet};
use twinlane_conformance::internal::{Column, Profile, Settings, Source, generate, run};
use walkdir::WalkDir;

fn assert_pass_without(pass: Pass, sources: &[Source]) {
    println!("without {}", pass.name());
    let config = DispatchConfig::default().with_disabled_passes(PassSet::default().with(pass));
    run(sources, &Column::available(&["ptx-sim"]), &Settings { config, ..Settings::default() })
        .assert_passed();
}

/// The cases of large grids are left out: they take longer than all the others together.
#[test]
fn the_cases_pass_with_each_pass_switched_off() {
    let entries = WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).into_iter().map(Result::unwrap);
    let is_quick = |name: &str| name.ends_with(".lane") && !name.starts_with("large_");
    let files = entries.filter(|entry| entry.file_name().to_str().is_some_and(is_quick));
    let sources: Vec<Source> = files.flat_map(|file| Source::under(file.path())).collect();
    assert!(sources.len() > 100);
    Pass::ALL.iter().for_each(|&pass| assert_pass_without(pass, &sources));
}

#[test]
fn random_programs_pass_with_each_pass_switched_off() {
    const PROGRAMS: u64 = 30;
    for (turn, &pass) in (0..).zip(Pass::ALL) {
        let program = |seed| Source::new(format!("seed {seed}"), generate(seed, &Profile::default()));
        assert_pass_without(pass, &(turn * PROGRAMS..(turn + 1) * PROGRAMS).map(program).collect::<Vec<_>>());
    }
}
