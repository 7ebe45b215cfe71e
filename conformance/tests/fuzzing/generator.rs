//! What holds for the programs themselves, whatever runs them.

use std::collections::HashSet;

use twinlane::ir::Floats;
use twinlane::ir::internal::{LaneFile, LaneKernel, verify};
use twinlane::{Arch, DispatchConfig, Options, Pass, Target};
use twinlane_cli_support::cases::Suite;
use twinlane_conformance::internal::{
    Column, Coverage, Feature, Features, Profile, Size, generate, judge_text,
};
use twinlane_tools::SplitMix64;

const SMALL: Profile =
    Profile { size: Size::Small, floats: Floats::Exact, with: Features::NONE, without: Features::NONE };

/// Leaves out the kinds of program that have only a part of the language.
pub fn varied(size: Size) -> Profile {
    Profile {
        size,
        without: [Feature::Gangs, Feature::Nests, Feature::InBounds].into_iter().collect(),
        ..Profile::default()
    }
}

fn coverage_of(texts: impl Iterator<Item = String>) -> Coverage {
    let mut coverage = Coverage::default();
    for (position, text) in (0u64..).zip(texts) {
        let LaneKernel { program: kernel, tests, .. } =
            LaneFile::parse("fuzz", &text).unwrap().kernels.remove(0);
        let mut kernel = kernel.unwrap();
        coverage.add(&kernel, &verify(&kernel).unwrap_or_else(|error| panic!("{error}\n{text}")), &tests[0]);
        if position.is_multiple_of(Coverage::PASS_SAMPLE) {
            kernel.workgroup_size = tests[0].workgroup.unwrap_or(kernel.workgroup_size);
            coverage.add_passes(&Coverage::passes_that_change(&kernel));
        }
    }
    coverage
}

#[test]
fn a_seed_and_a_profile_name_one_program() {
    let kernels = |profile: Profile| -> Vec<String> {
        (0..100).map(|seed| generate(seed, &profile).split("\ntest ").next().unwrap().to_owned()).collect()
    };
    let first = kernels(Profile::default());
    assert_eq!(first, std::thread::spawn(move || kernels(Profile::default())).join().unwrap());
    assert_eq!(first.iter().collect::<HashSet<_>>().len(), 100);
    assert!(kernels(SMALL).concat().len() < first.concat().len());
}

#[test]
fn the_programs_are_valid_and_cover_the_language_and_every_pass() {
    let general = (0..5000).map(|seed| generate(seed, &varied(Size::Normal)));
    assert_eq!(coverage_of(general.chain(nests(800))).missing(), [""; 0]);
}

fn nests(count: u64) -> impl Iterator<Item = String> {
    (0..count).map(|seed| {
        generate(seed, &Profile { with: [Feature::Nests].into_iter().collect(), ..Profile::default() })
    })
}

/// With `--nocapture`, it prints how many of 100 each pass changes.
#[test]
fn many_nests_meet_each_pass_that_they_aim_at() {
    let mut coverage = Coverage::default();
    for text in nests(100) {
        let kernel = LaneFile::parse("fuzz", &text).unwrap().kernels.remove(0).program;
        coverage.add_passes(&Coverage::passes_that_change(&kernel.unwrap()));
    }
    let counts: Vec<_> = Pass::ALL.iter().map(|&pass| (pass.name(), coverage.changed_by(pass))).collect();
    println!("{counts:?}");
    for (pass, least) in [
        (Pass::ShareChecks, 30),
        (Pass::AutoUnroll, 40),
        (Pass::Registers, 10),
        (Pass::FindRuns, 30),
        (Pass::ShareAddresses, 20),
        (Pass::HostValues, 20),
        (Pass::SkipZeroing, 5),
        (Pass::SkipSharedZeroing, 5),
    ] {
        assert!(coverage.changed_by(pass) >= least, "{}: {counts:?}", pass.name());
    }
}

#[test]
fn a_feature_that_is_switched_off_is_in_no_program() {
    let rows: [(Feature, &[&str]); 20] = [
        (Feature::AssertValues, &["assert with values"]),
        (Feature::Dimensions, &["shared array of several dimensions", "table of several dimensions"]),
        (Feature::DivergentSubgroups, &["control that is uniform in the subgroup only"]),
        (Feature::Dots, &["dot", "dot4_i8 of i32", "dot4_u8 of u32"]),
        (Feature::FixedSubgroups, &["subgroup(N)"]),
        (Feature::FloatExtrema, &["atomic_min of writable buffer f32", "atomic_max of shared f32"]),
        (Feature::Functions, &["call that is inlined", "call of a routine"]),
        (Feature::Generics, &["generic function"]),
        (Feature::IfExpressions, &["if expression"]),
        (Feature::MathFunctions, &["exp of f32", "sin of f64", "% of f32"]),
        (Feature::NativeFloats, &["floats(native)"]),
        (Feature::PackedArrays, &["load of shared u8", "store of private u16", "load of table u8"]),
        (Feature::Runs, &["load2", "load4", "store2", "store4"]),
        (Feature::SubgroupIds, &["subgroup_id", "num_subgroups"]),
        (Feature::SubgroupShifts, &["subgroup_shuffle_up of u32", "subgroup_inclusive_add of u32"]),
        (Feature::Tables, &["load of table u32"]),
        (Feature::Tiles, &["load_tile", "mma"]),
        (Feature::Unrolls, &["unroll", "unroll(N)"]),
        (Feature::Vectors, &["part", "+ of a vector", "load of read buffer u32x4"]),
        (Feature::WideAtomics, &["atomic_add of writable buffer u64", "atomic_or of shared i64"]),
    ];
    // Half are off at a time, so that none is absent only for want of another.
    for half in [0, 1] {
        let off = || rows.iter().skip(half).step_by(2);
        let profile = Profile { without: off().map(|row| row.0).collect(), ..Profile::default() };
        let missing = coverage_of((0..300).map(|seed| generate(seed, &profile))).missing();
        let mut items = off().flat_map(|row| row.1);
        assert_eq!(items.find(|item| !missing.iter().any(|name| name == *item)), None);
    }
}

#[test]
fn grid_barriers_are_joined_split_and_joined_on_a_grid_that_forbids_it() {
    let (mut joined, mut split, mut forbidden) = (0, 0, 0);
    for text in (0..3000)
        .map(|seed| generate(seed, &varied(Size::Small)))
        .filter(|text| text.contains("grid_barrier"))
    {
        let LaneKernel { program: kernel, tests, .. } =
            LaneFile::parse("fuzz", &text).unwrap().kernels.remove(0);
        let compiled = twinlane::compile(&kernel.unwrap(), Target::Ptx(Arch::default()), &Options::default());
        let plan = compiled.as_ref().unwrap().plan();
        *(if plan.entry_points.len() == 1 { &mut joined } else { &mut split }) += 1;
        forbidden +=
            u32::from(tests[0].grid.is_some_and(|grid| !compiled.as_ref().unwrap().procedure().serves(grid)));
    }
    assert!(joined > 30 && split > 30 && forbidden > 0, "{joined}, {split}, {forbidden}");
}

#[test]
fn coverage_names_what_no_program_had() {
    let text =
        "kernel k(a: read_write i16[]) workgroup(4) { a[gid.x] >>= 1; } test \"it\" grid(1) { a = []; }";
    let missing = coverage_of([text.to_owned()].into_iter()).missing();
    let is_missing = |item: &&str| missing.iter().any(|name| name == item);
    let had = [
        ">> of i32",
        "load of writable buffer i16",
        "store of writable buffer i16",
        "gid.x",
        "overridden grid",
        "changed by simplify",
    ];
    assert_eq!(had.into_iter().find(is_missing), None);
    assert!([">> of u32", "load of read buffer i16", "gid.y", "while", "threads"].iter().all(is_missing));
    assert!(["changed by coarsen", "changed by hoist"].iter().all(is_missing));
}

/// A barrier more changes no result, so wherever the verifier allows one, the interpreters must find all
/// of the workgroup there, and Tint's own analysis must agree.
#[test]
fn the_barriers_that_the_verifier_accepts_are_uniform() {
    let columns = Column::available(&["ptx-sim", "naga", "tint"]);
    let columns: Vec<&Column> = columns.iter().collect();
    let (mut random, mut accepted, mut refused) = (SplitMix64::new(1), 0, 0);
    for seed in 0..1200 {
        let text = generate(seed, &varied(Size::Small));
        let in_blocks: Vec<usize> = text.match_indices("\n        ").map(|(at, _)| at).collect();
        let Some(&at) = in_blocks.get(random.draw() as usize % in_blocks.len().max(1)) else { continue };
        let text = format!("{} barrier();{}", &text[..at], &text[at..]);
        if let Err(faults) = Suite::read(&Default::default(), "fuzz", &text).unwrap().check(None) {
            let is_about_uniformity = |words: &&str| faults[0].contains(words);
            assert!(
                ["uniform control flow", "must be uniform"].iter().any(is_about_uniformity),
                "{}",
                faults[0]
            );
            refused += 1;
            continue;
        }
        accepted += 1;
        for row in judge_text("fuzz", &text, &columns, &DispatchConfig::default()) {
            assert_eq!(row.failure(), None, "{text}");
        }
    }
    assert!(accepted > 100 && refused > 100, "{accepted} were accepted, and {refused} refused");
}
