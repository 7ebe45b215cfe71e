//! The stand-in driver, and the `cuda` backend on it. All of it needs `scripts/with-cuda-sim`.

#[allow(unsafe_code)]
mod raw;
mod script;
mod strictness;

use twinlane_cuda_sim::{Objects, Simulator};

/// Runs a test in its turn, and checks that it leaves nothing behind.
fn simulated(test: impl FnOnce(&Simulator)) {
    let Some(simulator) = Simulator::take() else {
        return twinlane_tools::skip_unless_required(
            "cuda",
            "the stand-in driver's tests need scripts/with-cuda-sim",
        );
    };
    test(&simulator);
    assert_eq!(simulator.objects(), Objects::default());
}
