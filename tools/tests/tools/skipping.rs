//! Runs other tests of this binary again, in a process whose tools have been taken away.

use std::process::Command;

/// A test for each tool, and the variable that finds the tool.
const USERS: [(&str, &str, &str); 3] = [
    ("nvrtc", "TWINLANE_NVRTC", "nvidia::nvrtc_refuses_with_its_log"),
    ("ptxas", "TWINLANE_PTXAS", "nvidia::ptxas_accepts_good_text"),
    ("tint", "TWINLANE_TINT", "tint::a_divergent_barrier_is_refused"),
];
const NOWHERE: &str = "/no/such/tool";

/// Whether `test` passed, and all that it printed.
fn rerun(test: &str, variable: &str, value: &str, require: &str) -> (bool, String) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", test])
        .env(variable, value)
        .env("TWINLANE_REQUIRE", require)
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_missing_tool_is_skipped_aloud() {
    for (tool, variable, test) in USERS {
        let (passed, said) = rerun(test, variable, NOWHERE, "wgpu,ptx-sim");
        assert!(passed && said.contains(&format!("skipped: {tool} is missing")), "{said}");
        assert!(said.contains("scripts/install-tools"), "{said}");
    }
}

#[test]
fn a_required_tool_is_not_skipped() {
    for (tool, variable, test) in USERS {
        let (passed, said) = rerun(test, variable, NOWHERE, &format!("wgpu, {tool}"));
        assert!(!passed && said.contains(&format!("TWINLANE_REQUIRE names {tool}")), "{said}");
    }
}

#[test]
fn a_misspelt_requirement_fails() {
    let (_, variable, test) = USERS[1];
    let (passed, said) = rerun(test, variable, NOWHERE, "ptxass");
    assert!(!passed && said.contains("knows no `ptxass`"), "{said}");
}

#[test]
fn a_broken_tool_is_not_skipped() {
    let not_a_tool = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    for (tool, variable, test) in &USERS[..2] {
        let (passed, said) = rerun(test, variable, not_a_tool, "");
        assert!(!passed && said.contains(&format!("{tool} failed to run")), "{said}");
    }
}
