//! Tests that run themselves again, in a new process under `scripts/with-cuda-sim`.

use std::process::Command;
use std::{env, fs};

use twinlane_runtime::{CudaBackend, Error};

use crate::raw::{Rig, code};
use crate::simulated;

/// Set in the new process.
const ARGUMENT: &str = "TWINLANE_TEST_ARGUMENT";

fn again(test: &str, argument: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/with-cuda-sim"));
    command.arg(env::current_exe().unwrap()).arg(format!("script::{test}")).env(ARGUMENT, argument);
    command
}

/// Checks that the test itself passed, and gives the script's status and what it said.
fn outcome(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn a_violation_whose_code_is_ignored_fails_the_command() {
    simulated(|_| {
        if let Ok(bytes) = env::var(ARGUMENT) {
            let (_rig, mut address, bytes) = (Rig::new(0), 0, bytes.parse().unwrap());
            if code!(cuMemAlloc_v2(&mut address, bytes)).result().is_ok() {
                let _ = code!(cuMemFree_v2(address));
            }
            return;
        }
        assert_eq!(outcome(&mut again("a_violation", "1")).0, Some(0));
        let (status, said) = outcome(&mut again("a_violation", "0"));
        assert!(said.contains("cuMemAlloc_v2: an allocation of zero bytes"), "{said}");
        assert_eq!(status, Some(1));
    });
}

#[test]
fn a_driver_that_lacks_a_call_is_too_old() {
    simulated(|_| {
        if let Ok(call) = env::var(ARGUMENT) {
            let error = CudaBackend::acquire().unwrap_err();
            assert!(matches!(error, Error::Unavailable { .. }), "{error}");
            return assert!(
                error.to_string().contains(&format!("too old, since it lacks `{call}`")),
                "{error}"
            );
        }
        // A copy of the stand-in in which the call has another name.
        let call = "cuGraphInstantiateWithFlags";
        let mut library = fs::read(env::var_os("TWINLANE_CUDA_SIM").unwrap()).unwrap();
        for start in 0..library.len() {
            if library[start..].starts_with(call.as_bytes()) {
                library[start] = b'x';
            }
        }
        let path = format!("{}/older-driver-{}", env!("CARGO_TARGET_TMPDIR"), std::process::id());
        fs::write(&path, library).unwrap();
        let (status, said) = outcome(again("a_driver_that_lacks", call).env("TWINLANE_CUDA_SIM", &path));
        fs::remove_file(path).unwrap();
        assert_eq!(status, Some(0), "{said}");
    });
}
