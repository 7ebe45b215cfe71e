//! The CUDA backend, with or without a driver.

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
