//! Buffers that don't fit.

use twinlane_algorithms::*;
use twinlane_runtime::{Backend, ReferenceBackend, Sequence, Step};

#[test]
fn a_buffer_that_does_not_fit_is_named() {
    let backend = &ReferenceBackend::default();
    let [four, six, eight] = &[4, 6, 8].map(|bytes| backend.allocate(bytes).unwrap());
    let message = |steps: Result<Vec<Step>, Error>| steps.unwrap_err().to_string();
    let cases = [
        (
            inclusive_scan::<u32>(backend, six, six),
            "`input` has 6 bytes, which is no whole number of elements of 4",
        ),
        (exclusive_scan::<f32>(backend, eight, four), "`output` must have a length of 2, but has 1"),
        (reduce::<u32>(backend, four, eight, Reduction::Sum), "`result` must have a length of 1, but has 2"),
        (compact::<u64>(backend, eight, eight, eight, four), "`flags` must have a length of 1, but has 2"),
        (compact::<u64>(backend, eight, four, four, four), "`kept` has 4 bytes"),
        (compact::<u32>(backend, four, four, four, eight), "`count` must have a length of 1"),
        (compact::<u16>(backend, four, eight, four, four), "a value has 2 bytes"),
        (histogram::<u16>(six, six), "`counts` has 6 bytes"),
        (sort::<f64>(backend, four, Order::Ascending), "`keys` has 4 bytes"),
        (sort_pairs::<u32, u32>(backend, eight, four, Order::Ascending), "`values` must have a length of 2"),
        (sort_pairs::<u32, ()>(backend, four, four, Order::Ascending), "a value has 0 bytes"),
    ];
    for (steps, expected) in cases {
        let message = message(steps);
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn buffers_that_partly_overlap_are_refused_when_the_steps_run() {
    let backend = ReferenceBackend::default();
    let whole = backend.allocate(768).unwrap();
    let steps = inclusive_scan::<u32>(&backend, &whole.slice(..512).unwrap(), &whole.slice(256..).unwrap());
    let error = backend.run(&Sequence::new().steps(steps.unwrap())).unwrap_err();
    assert!(error.to_string().starts_with("`input` and `output` overlap"), "{error}");
}
