//! Compiling once.

use twinlane_runtime::{Backend, best_backend};

use crate::{ADD_ONE, bytes, parse, plain, reference};

#[test]
fn a_pipeline_compiles_once_for_each_workgroup_size() {
    let backend = reference();
    let program = parse("kernel k(out: output u32[1]) workgroup(4) { out[0] = workgroup_size.x; }");
    let pipeline = backend.compile_native(&program, &plain()).unwrap();
    assert_eq!(backend.telemetry_snapshot().compilations, 1);
    for _ in 0..2 {
        assert_eq!(pipeline.dispatch(&[], &plain()).unwrap(), [bytes(&[4])]);
        assert_eq!(pipeline.dispatch(&[], &plain().with_workgroup_size([7, 1, 1])).unwrap(), [bytes(&[7])]);
    }
    let telemetry = backend.telemetry_snapshot();
    assert_eq!((telemetry.compilations, telemetry.launches), (2, 4));
}

#[test]
fn a_detached_pipeline_outlives_the_best_backend() {
    let backend = best_backend();
    let pipeline = backend.compile_native(&parse(ADD_ONE), &plain()).unwrap().detach().unwrap();
    drop(backend);
    let thread = std::thread::spawn(move || pipeline.dispatch_async(&[bytes(&[41])], &plain()));
    assert_eq!(thread.join().unwrap().unwrap().await_result().unwrap(), [bytes(&[42])]);
}
