//! Our own kernels under the race detector and under schedules, and one step budget on two backends.

use twinlane::Error;
use twinlane::prelude::*;
use twinlane_sim_backend::SimBackend;

use crate::{bytes, words};

fn kernel(name: &str) -> Program {
    let file = twinlane_kernels::LANE_FILES.iter().find(|(file, _)| *file == format!("{name}.lane"));
    file.unwrap().1.parse().unwrap()
}

#[test]
fn our_kernels_have_no_race_and_one_result_in_any_order() {
    let numbers = |count: u32, bound: u32| bytes(&Vec::from_iter((0..count).map(|i| i * 7919 % bound)));
    let floats = |count: u32| bytes(&Vec::from_iter((0..count).map(|i| ((i % 13) as f32).to_bits())));
    let plain = DispatchConfig::default;
    // Three edges for each of 300 nodes.
    let offsets = || bytes(&Vec::from_iter((0..=300).map(|node| 3 * node)));
    let wave = [numbers(300, 300), bytes(&[280]), offsets(), numbers(900, 300), numbers(900, 4)];
    let runs = [
        ("hash_bucket", vec![numbers(1000, 999)], plain().with_param("buckets", 17u32)),
        ("stencil", vec![floats(40 * 20)], plain().with_param("w", 40u32).with_param("h", 20u32)),
        ("spmv", vec![offsets(), numbers(900, 300), floats(900), floats(300)], plain()),
        (
            "dominator_step",
            vec![offsets(), numbers(900, 300), numbers(3000, u32::MAX)],
            plain().with_param("words", 10u32).with_param("entry", 0u32),
        ),
        (
            "queue_delta",
            wave.into_iter().chain([10, 300, 1].map(|count| numbers(count, 1))).collect(),
            plain().with_param("allow", 1u32),
        ),
        ("add_one", vec![numbers(1000, 999)], plain()),
        ("saxpy", vec![floats(1000), floats(1000)], plain().with_param("a", 2.0f32)),
        ("histogram", vec![numbers(3000, 999)], plain().with_grid([3, 1, 1])),
        ("reduce_sum", vec![numbers(1000, 999)], plain()),
        ("matmul", vec![floats(48 * 48), floats(48 * 48)], plain().with_param("n", 48u32)),
    ];
    for (name, inputs, config) in runs {
        let run = |backend: &dyn Backend| {
            let results = backend.dispatch(&kernel(name), &inputs, &config).unwrap();
            let mut results = Vec::from_iter(results.iter().map(|result| words(result)));
            // Its queue is filled in any order.
            if name == "queue_delta" {
                results[1].sort_unstable();
            }
            results
        };
        let expected = run(&ReferenceBackend::default());
        for seed in 0..3 {
            assert_eq!(
                run(&ReferenceBackend::default().with_race_detection(true).with_schedule(seed)),
                expected
            );
            assert_eq!(run(&SimBackend::acquire().unwrap().with_schedule(seed)), expected, "{name}");
        }
    }
}

#[test]
fn one_budget_serves_the_reference_and_the_simulator() {
    // Each of 4 invocations goes back 9 times in each of two launches.
    let program: Program = "kernel k(a: output u32[4], b: output u32[4], n: u32) workgroup(2) {
        for i in 0..n { a[gid.x] += i; }
        grid_barrier();
        for i in 0..n { b[gid.x] += a[3 - gid.x]; }
    }"
    .parse()
    .unwrap();
    let config = DispatchConfig::default().with_param("n", 10u32);
    let backends = |steps| -> [Box<dyn Backend>; 2] {
        let simulator = SimBackend::acquire().unwrap().with_step_budget(steps).with_schedule(1);
        [Box::new(ReferenceBackend::default().with_step_budget(steps)), Box::new(simulator)]
    };
    for backend in backends(72) {
        assert_eq!(backend.dispatch(&program, &[], &config).unwrap()[1], bytes(&[450; 4]));
        // Each step of a sequence has the whole budget.
        let [a, b] = [16; 2].map(|size| backend.allocate(size).unwrap());
        let step = Step::launch(&program, [&a, &b]).with_config(config.clone());
        backend.run(&Sequence::new().repeat(Repeat::times(5, [step]))).unwrap();
    }
    for backend in backends(71) {
        let outcome = backend.dispatch(&program, &[], &config);
        assert!(matches!(outcome, Err(Error::StepBudget { budget: 71, .. })), "{outcome:?}");
        assert!(backend.dispatch(&program, &[], &config.clone().with_param("n", 2u32)).is_ok());
    }
}
