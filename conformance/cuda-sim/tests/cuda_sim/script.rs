//! `scripts/with-cuda-sim`, run on this very program.

use std::process::Command;

use crate::raw::{Rig, code};
use crate::simulated;

const CARELESS: &str = "TWINLANE_TEST_CARELESS";

#[test]
fn a_violation_whose_code_is_ignored_fails_the_command() {
    simulated(|_| {
        if let Some(bytes) = std::env::var_os(CARELESS) {
            let (_rig, mut address) = (Rig::new(0), 0);
            if code!(cuMemAlloc_v2(&mut address, bytes.len())).result().is_ok() {
                let _ = code!(cuMemFree_v2(address));
            }
            return;
        }
        let allocate = |bytes: usize| {
            let mut command =
                Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/with-cuda-sim"));
            command.arg(std::env::current_exe().unwrap()).arg("script::").env(CARELESS, "x".repeat(bytes));
            command.output().unwrap()
        };
        assert!(allocate(1).status.success());
        let output = allocate(0);
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("cuMemAlloc_v2: an allocation of zero bytes")
        );
        assert_eq!(output.status.code(), Some(1));
    });
}
