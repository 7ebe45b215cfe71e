//! Right backends pass the fuzzer, and wrong ones don't.

use std::num::NonZeroU64;
use std::process::Command;

use twinlane::ir::internal::Op;
use twinlane::{DispatchConfig, OptLevel};
use twinlane_conformance::internal::{
    Campaign, Column, FailureKind, Feature, Outline, Profile, Size, Summary, generate, run_text,
};

use crate::generator::varied;
use crate::reduce_mocks::{faulty, mistaking, simulator};

fn assert_clean(summary: &Summary) {
    if let Some(finding) = summary.findings.first() {
        panic!("seed {} at {:?}: {:?}\n{}", finding.seed, finding.level, finding.row, finding.text);
    }
}

#[test]
fn the_simulator_agrees_with_the_reference() {
    let columns = Column::available(&["reference", "ptx-sim"]);
    let summary = Campaign::new(&columns, Profile::default()).run(0..=599, |_| {});
    assert_clean(&summary);
    assert_eq!(
        (summary.programs, summary.passed["reference"], summary.passed["written-out"]),
        (600, 600, 200)
    );
    assert!(summary.passed["ptx-sim"] >= 1200, "{:?}", summary.passed);
    for (way, least) in [("unchecked", 120), ("misaligned", 150), ("in a sequence", 50)] {
        assert!(summary.varied[&("ptx-sim".to_owned(), way)] >= least, "{:?}", summary.varied);
    }
}

#[test]
fn the_cpu_agrees_with_the_reference() {
    let columns = Column::available(&["cpu"]);
    let summary = Campaign::new(&columns, Profile::default()).run(0..=99, |_| {});
    assert_clean(&summary);
    // `-O 1` gives the code of `-O 2`.
    assert_eq!(summary.passed["cpu"], 200);
    for (way, least) in [("unchecked", 20), ("in a sequence", 5)] {
        assert!(summary.varied[&("cpu".to_owned(), way)] >= least, "{:?}", summary.varied);
    }
}

#[test]
fn wgpu_and_the_validators_take_the_programs() {
    let columns = Column::available(&["wgpu", "naga", "tint", "ptxas"]);
    let mut campaign = Campaign::new(&columns, Profile { size: Size::Small, ..Profile::default() });
    campaign.sample = NonZeroU64::new(5).unwrap();
    let summary = campaign.run(0..=29, |_| {});
    assert_clean(&summary);
    // Six programs are in the sample, each at two levels or three.
    let skipped = summary.skipped.iter().filter(|((column, _), _)| column == "naga").map(|(_, runs)| runs);
    assert!((12..=18).contains(&(summary.passed["naga"] + skipped.sum::<u64>())), "{:?}", summary.passed);
}

#[test]
fn a_wrong_backend_is_caught_at_its_level_and_reduced() {
    let is_wrong = |config: &DispatchConfig| config.options().opt_level == OptLevel::O1;
    let columns = [mistaking("wrong", simulator(), [Op::Rotr, Op::Rotl], is_wrong)];
    let mut campaign = Campaign::new(&columns, Profile::default());
    (campaign.max_failures, campaign.settings.jobs) = (1, 1.try_into().ok());
    let Summary { findings, programs, .. } = campaign.run(0..=199, |_| {});
    let [finding] = &findings[..] else { panic!("{findings:?}") };
    assert_eq!((finding.level, programs), (OptLevel::O1, finding.seed + 1));
    assert_eq!(finding.row.failure().unwrap().0, FailureKind::Mismatch);

    let case = &finding.reduced.clone().unwrap().unwrap().text;
    assert!(case.contains("rotr") && case.len() < finding.text.len() / 2, "{case}");
    let config = DispatchConfig::default().with_opt_level(OptLevel::O1);
    assert_eq!(run_text(case, &columns, &config).failures().len(), 1, "{case}");
    run_text(case, &[Column::of(simulator())], &config).assert_passed();
}

/// Coverage says what programs have. This says that what they have reaches their results.
#[test]
fn each_of_these_mistakes_changes_a_result() {
    let mistakes = [
        (" barrier();", ""),
        ("grid_barrier();", ""),
        (" <= ", " < "),
        (" && ", " || "),
        ("break;", "continue;"),
        ("return;", ""),
        ("sat_add(", "max("),
        ("trunc(", "floor("),
        ("is_inf(", "is_nan("),
        ("tanh(", "sinh("),
        ("atomic_min(", "atomic_max("),
        ("subgroup_xor(", "subgroup_or("),
        ("subgroup_exclusive_add(", "subgroup_add("),
        ("subgroup_shuffle_up(", "subgroup_shuffle_down("),
        ("workgroup_exclusive_add(", "workgroup_add("),
        ("subgroup(8)", "subgroup(16)"),
        (").y", ").x"),
        ("].z = ", "].w = "),
        ("return ", "return 0 * "),
    ];
    for (right, wrong) in mistakes {
        let columns = [faulty("wrong", simulator().with_step_budget(100_000), move |outline, _| {
            *outline = Outline::of(&outline.program().to_string().replace(right, wrong).parse()?);
            Ok(())
        })];
        let mut campaign = Campaign::new(&columns, varied(Size::Normal));
        (campaign.levels, campaign.reduction) = (vec![OptLevel::O2], None);
        let has_it = |seed: &u64| generate(*seed, &campaign.profile).contains(right);
        let is_caught = |seed: u64| {
            let findings = campaign.run(seed..=seed, |_| {}).findings;
            findings.iter().any(|finding| matches!(finding.row.failure(), Some((FailureKind::Mismatch, _))))
        };
        assert!((0..5000).filter(has_it).take(40).any(is_caught), "`{wrong}` passes for `{right}`");
    }
}

fn fuzz(arguments: &str) -> (Option<i32>, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_conformance")).args(arguments.split(' ')).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_command_reports_runs_and_coverage() {
    let (code, text) = fuzz("fuzz --seed 7 --count 5 --backends ptx-sim -O 0");
    assert_eq!(code, Some(0), "{text}");
    for words in
        ["not covered: ", "ptx-sim: 5 runs passed", "5 programs from seed 7 (normal, exact floats): 0 failed"]
    {
        assert!(text.contains(words), "no `{words}` in: {text}");
    }
    assert_eq!(fuzz("fuzz --seed 7 --print"), (Some(0), generate(7, &Profile::default())));
    let without = [Feature::Functions, Feature::WideAtomics].into_iter().collect();
    let program = generate(7, &Profile { without, ..Profile::default() });
    assert_eq!(fuzz("fuzz --seed 7 --print --without functions,wide-atomics"), (Some(0), program));
    assert!((0..9).all(|seed| {
        fuzz(&format!("fuzz --seed {seed} --print --floats native")).1.contains("floats(native)")
    }));
    for wrong in ["--count 0", "--without fractions", "--fast-math", "--seed 18446744073709551615 --count 2"]
    {
        assert_eq!(fuzz(&format!("fuzz {wrong}")).0, Some(2), "{wrong}");
    }
}

/// With one step to spend, the first program with a loop fails.
#[test]
fn a_failure_is_saved_and_its_command_brings_it_back() {
    let folder = tempfile::tempdir().unwrap();
    let flags = "--step-budget 1 --reduce-seconds 0";
    let (code, text) = fuzz(&format!(
        "fuzz --backends ptx-sim {flags} -j 1 --max-failures 1 --output {}",
        folder.path().display()
    ));
    assert_eq!(code, Some(1), "{text}");
    let after = |prefix| text.lines().find_map(|line| line.strip_prefix(prefix)).unwrap();
    let seed = after("FAIL seed ").split(':').next().unwrap().parse().unwrap();
    let run = "// Run: conformance FILE --backends reference -O 2";
    let case = std::fs::read_to_string(after("  case: ")).unwrap();
    assert!(case.starts_with(&(generate(seed, &Profile::default()) + run)), "{case}");
    let (code, again) = fuzz(&format!("{} --reduce-seconds 0", after("  again: conformance ")));
    assert_eq!((code, again.lines().next()), (Some(1), text.lines().next()));
}

#[test]
fn a_required_validator_gets_a_program_however_few_there_are() {
    let arguments = "fuzz --backends ptx-sim --require naga --seed 1 --count 2".split(' ');
    let output = Command::new(env!("CARGO_BIN_EXE_conformance")).args(arguments).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("naga: "), "{report}");
}
