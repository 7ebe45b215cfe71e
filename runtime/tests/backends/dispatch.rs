//! Each way to dispatch gives the same results.

use std::sync::Arc;

use twinlane::prelude::*;

use crate::{add_one, bytes, input_and_out, on_every_backend};

const INPUT: [u32; 8] = [0, 1, 2, 3, 4, 5, 1 << 31, u32::MAX];

/// Adding one, and a `select` on a comparison, each with its result for [`INPUT`].
fn programs() -> [(Program, Vec<u8>); 2] {
    let is_large = Expr::gt(Expr::var("value"), Expr::u32(3));
    let body = vec![
        Node::let_bind("i", Expr::InvocationId { axis: 0 }),
        Node::let_bind("value", Expr::load("input", Expr::var("i"))),
        Node::store("out", Expr::var("i"), Expr::select(is_large, Expr::var("value"), Expr::u32(9))),
    ];
    let region = Node::Region { generator: "select".into(), source_region: None, body: Arc::new(body) };
    let select = Program::wrapped(input_and_out(8), [128, 1, 1], vec![region]);
    [
        (add_one(8), bytes(&[1, 2, 3, 4, 5, 6, (1 << 31) + 1, 0])),
        (select, bytes(&[9, 9, 9, 9, 4, 5, 1 << 31, u32::MAX])),
    ]
}

#[test]
fn a_workgroup_larger_than_the_data_needs_no_guard() {
    on_every_backend(|backend, config| {
        for (program, expected) in programs() {
            assert_eq!(backend.dispatch(&program, &[bytes(&INPUT)], config).unwrap(), [expected]);
        }
    });
}

#[test]
fn dispatches_in_flight_together_are_awaited_in_any_order() {
    on_every_backend(|backend, config| {
        let start = |program| backend.dispatch_async(&program, &[bytes(&INPUT)], config).unwrap();
        let in_flight = programs().map(|(program, expected)| (start(program), expected));
        for (pending, expected) in in_flight.into_iter().rev() {
            assert_eq!(pending.await_result().unwrap(), [expected]);
        }
    });
}

#[test]
fn a_pipeline_serves_new_inputs_without_compiling_again() {
    on_every_backend(|backend, config| {
        for ((program, expected), for_zeros) in programs().into_iter().zip([1, 9]) {
            let pipeline = backend.compile_native(&program, config).unwrap();
            backend.reset_telemetry();
            assert_eq!(pipeline.dispatch(&[bytes(&[0; 8])], config).unwrap(), [bytes(&[for_zeros; 8])]);
            let pending = pipeline.dispatch_async(&[bytes(&INPUT)], config).unwrap();
            assert_eq!(pipeline.dispatch(&[bytes(&INPUT)], config).unwrap(), [&expected[..]]);
            assert_eq!(pending.await_result().unwrap(), [expected]);
            assert_eq!(backend.telemetry_snapshot().compilations, 0);
        }
    });
}
