//! The caller's memory, and resident memory.

use twinlane::prelude::*;

use super::on_threads;
use crate::{PICKY, assert_unlucky, bytes, kernel, pattern};

#[test]
fn inputs_may_start_at_any_byte() {
    let program = kernel(
        "kernel add(a: read u32x4[], b: read_write u32x4[]) workgroup(64) { b[gid.x] = b[gid.x] + a[gid.x]; }",
    );
    let data = pattern(400);
    let doubled = bytes(&Vec::from_iter(data.iter().map(|word| word.wrapping_mul(2))));
    on_threads(2, |backend, config| {
        for offset in 0..=16 {
            let shifted = [vec![0; offset], bytes(&data)].concat();
            let results = backend.dispatch_borrowed(&program, &[&shifted[offset..]; 2], config).unwrap();
            assert_eq!(results, [&doubled[..]], "at {offset}");
        }
    });
}

#[test]
fn a_vector_that_is_refilled_never_shows_what_it_held() {
    const COUNT: usize = 300_000;
    let program = kernel("kernel ones(out: output u8[n], n: u32) workgroup(100) { out[gid.x] = 1; }");
    on_threads(3, |backend, config| {
        for (held, written) in [0, 7, COUNT, COUNT + 9].into_iter().flat_map(|it| [(it, 100), (it, COUNT)]) {
            let mut outputs = vec![vec![0xff; COUNT + 9], vec![0xff; 5]];
            outputs[0].truncate(held);
            let config = config.clone().with_param("n", COUNT as u32).with_grid([written as u32 / 100, 1, 1]);
            let address = outputs[0].as_ptr();
            backend.dispatch_into(&program, &[], &config, &mut outputs).unwrap();
            assert!(outputs == [[vec![1; written], vec![0; COUNT - written]].concat()], "{held}, {written}");
            assert_eq!(outputs[0].as_ptr(), address);
        }
    });
}

#[test]
fn a_failure_late_in_a_long_launch_leaves_the_vectors_as_they_were() {
    on_threads(3, |backend, config| {
        let (mut data, mut outputs) = (vec![1; 100_000], vec![vec![9; 400_000]]);
        data[99_000] = 13;
        let error =
            backend.dispatch_into(&kernel(PICKY), &[&bytes(&data)], config, &mut outputs).unwrap_err();
        assert_unlucky(error, 99_000);
        assert!(outputs == [vec![9; 400_000]]);
        data[99_000] = 14;
        backend.dispatch_into(&kernel(PICKY), &[&bytes(&data)], config, &mut outputs).unwrap();
        assert!(outputs == [bytes(&data)]);
    });
}

#[test]
fn large_uploads_copies_zeroing_and_reads_reach_just_their_bytes() {
    let data = bytes(&pattern(1000)).repeat(1001);
    let end = data.len();
    let mut expected = [&[0; 3], &data[5..], &[0; 2]].concat();
    expected[1001..end - 1_000_003].fill(0);
    on_threads(3, |backend, _| {
        let [a, b] = [end; 2].map(|bytes| backend.allocate(bytes).unwrap());
        let copy = Step::copy(&a.slice(5..).unwrap(), &b.slice(3..).unwrap());
        let steps = [copy, Step::zero(&b.slice(1001..end - 1_000_003).unwrap())];
        let reads = backend.run(&Sequence::new().upload(&a, &data).steps(steps).read(&b).read(&a)).unwrap();
        assert!(reads.into_reads() == [&expected[..], &data[..]]);
    });
}
