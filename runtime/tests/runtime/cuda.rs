//! The CUDA backend, with or without a driver.

use twinlane_runtime::internal::choose_arch;
use twinlane_runtime::{Backend, CudaBackend, Error};

use crate::{ADD_ONE, bytes, parse, plain};

#[test]
fn no_driver_is_an_error_and_with_one_add_one_takes_one_upload() {
    let backend = match CudaBackend::acquire() {
        Ok(backend) => backend,
        Err(error) => {
            assert!(matches!(&error, Error::Unavailable { backend, .. } if backend == "cuda"), "{error}");
            return twinlane_tools::skip_unless_required("cuda", &error.message());
        }
    };
    assert_eq!(backend.dispatch(&parse(ADD_ONE), &[bytes(&[1, 2])], &plain()).unwrap(), [bytes(&[2, 3])]);
    let telemetry = backend.telemetry_snapshot();
    // The input's length, and the grid, which coarsened code is told.
    assert_eq!((telemetry.host_upload_operations, telemetry.param_upload_bytes), (1, 8));
}

#[test]
fn a_gpu_gets_what_was_asked_for_if_it_runs_that() {
    let chosen = |wish, own| choose_arch(wish, "it", own).map_or_else(|why| why, |arch| arch.to_string());
    assert_eq!(chosen("", 90), "sm_90");
    assert_eq!(chosen("sm_80", 90), "sm_80");
    assert_eq!(
        [75, 88, 90, 100, 990].map(|own| chosen("native", own)),
        ["sm_75", "sm_87", "sm_90", "sm_100", "sm_121"]
    );
    assert_eq!(chosen("sm_100", 90), "it is too old for TWINLANE_CUDA_ARCH=sm_100");
    assert_eq!(chosen("native", 70), "it is too old: twinlane needs sm_75 (Turing) or later");
    assert!(
        chosen("90", 90).starts_with("TWINLANE_CUDA_ARCH is \"90\"; set it to `native` or to one of sm_75,")
    );
}
