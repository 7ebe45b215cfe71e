//! What only the CPU backend must do.

mod callers;
mod memory;
#[cfg(target_os = "linux")]
mod process;
mod threads;

use twinlane::prelude::*;
use twinlane_tools::is_chosen;

/// Runs a case on a backend of so many threads, however many cores there are.
fn on_threads(threads: usize, case: impl FnOnce(&CpuBackend, &DispatchConfig)) {
    if is_chosen("cpu") {
        println!("on {threads} threads");
        case(&CpuBackend::with_threads(threads).unwrap(), &DispatchConfig::default());
    }
}

/// Each element takes as many rounds as its low 12 bits say, so no compiler knows how long a launch is.
const CHURN: &str = "kernel churn(x: read_write u32[]) workgroup(8) {
    let rounds = x[gid.x] & 4095;
    var value = x[gid.x];
    for i in 0..rounds { value = (value ^ i) * 5; }
    x[gid.x] = value;
}";

fn churned(data: &[u32]) -> Vec<u32> {
    data.iter().map(|&word| (0..word & 4095).fold(word, |value, i| (value ^ i).wrapping_mul(5))).collect()
}

#[test]
fn the_best_backend_is_no_driver_for_the_cpu_and_no_interpreter() {
    let backend = best_backend();
    let device = backend.capabilities().device.to_lowercase();
    assert!(["cuda", "wgpu", "cpu"].contains(&backend.name()), "{device}");
    assert!(!["llvmpipe", "swiftshader"].iter().any(|name| device.contains(name)), "{device}");
}
