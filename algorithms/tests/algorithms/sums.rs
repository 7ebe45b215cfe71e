//! Scans and reductions.

use std::fmt::Debug;

use bytemuck::Pod;
use twinlane_algorithms::{Reduction, exclusive_scan, inclusive_scan, reduce};
use twinlane_ir::{F16, Number};
use twinlane_runtime::{Backend, BackendExt, ReferenceBackend, Repeat, Sequence};

use crate::support::*;

/// The inclusive scan goes into another buffer, and the exclusive one is in place.
fn scans<T: Number + Pod>(backend: &dyn Backend, data: &[T]) -> [Vec<T>; 2] {
    let (input, output) = (backend.upload(data).unwrap(), soiled::<T>(backend, data.len()));
    [
        run(backend, inclusive_scan::<T>(backend, &input, &output), &output),
        run(backend, exclusive_scan::<T>(backend, &input, &input), &input),
    ]
}

fn check_scans<T: Number + Pod + Debug>(backend: &dyn Backend, data: &[T], add: fn(T, T) -> T) {
    let mut sums = vec![T::zeroed()];
    data.iter().for_each(|&next| sums.push(add(sums[sums.len() - 1], next)));
    let [inclusive, exclusive] = scans(backend, data);
    assert_same(&inclusive, &sums[1..]);
    assert_same(&exclusive, &sums[..data.len()]);
}

fn reduced<T: Number + Pod>(backend: &dyn Backend, data: &[T], reduction: Reduction) -> T {
    let (input, result) = (backend.upload(data).unwrap(), soiled::<T>(backend, 1));
    run(backend, reduce::<T>(backend, &input, &result, reduction), &result)[0]
}

macro_rules! check_reductions {
    ($backend:expr, $ty:ty, $data:expr) => {{
        let data: &[$ty] = &$data;
        let got = [Reduction::Sum, Reduction::Min, Reduction::Max].map(|it| reduced($backend, data, it));
        let fold = |start, combine: fn($ty, $ty) -> $ty| data.iter().copied().fold(start, combine);
        assert_same(
            &got,
            &[fold(0, <$ty>::wrapping_add), fold(<$ty>::MAX, Ord::min), fold(<$ty>::MIN, Ord::max)],
        );
    }};
}

fn check_words(backend: &dyn Backend, length: usize) {
    let data = random(length, |bits| bits as u32);
    check_scans(backend, &data, u32::wrapping_add);
    check_reductions!(backend, u32, data);
}

#[test]
fn words_add_up_at_every_length() {
    on_every_backend(|backend| LENGTHS.into_iter().for_each(|length| check_words(backend, length)));
}

#[test]
fn words_add_up_at_every_subgroup_size() {
    at_every_subgroup_size(|backend| check_words(backend, TILE + 1));
}

#[test]
fn sums_of_tiles_may_fill_several_tiles() {
    on_backends(&["cpu", "wgpu"], |backend| check_words(backend, TILE * TILE + 1));
}

#[test]
#[ignore = "it takes too long for CI"]
fn long_inputs_add_up() {
    on_drivers(|backend| check_words(backend, LONG));
}

#[test]
fn signed_and_wide_integers_wrap_and_have_their_own_limits() {
    on_every_backend(|backend| {
        for length in [0, TILE + 1] {
            check_reductions!(backend, i32, random(length, |bits| bits as i32 | i32::MIN));
            check_reductions!(backend, i64, random(length, |bits| bits as i64 & i64::MAX));
            check_scans(backend, &random(length, |bits| bits), u64::wrapping_add);
        }
    });
}

#[test]
fn floats_give_the_same_bits_everywhere_and_are_near_the_true_sums() {
    // Of so many sizes, nearly every other order of adding gives other bits.
    let data = random(2 * TILE + 77, |bits| (bits as i32) as f32 / (1u64 << (16 + (bits >> 60))) as f32);
    let all = |backend: &dyn Backend| {
        let [inclusive, exclusive] = scans(backend, &data);
        [inclusive, exclusive, vec![reduced(backend, &data, Reduction::Sum)]].concat()
    };
    let expected = all(&ReferenceBackend::default());
    let (mut sum, mut size) = (0.0, 0.0);
    for (i, &next) in data.iter().enumerate() {
        assert!((f64::from(expected[data.len() + i]) - sum).abs() <= size * 4e-6, "exclusive, at {i}");
        (sum, size) = (sum + f64::from(next), size + f64::from(next.abs()));
        assert!((f64::from(expected[i]) - sum).abs() <= size * 4e-6, "inclusive, at {i}");
    }
    assert!((f64::from(expected[2 * data.len()]) - sum).abs() <= size * 4e-6);
    on_every_backend(|backend| assert_same(&all(backend), &expected));
    at_every_subgroup_size(|backend| assert_same(&all(backend), &expected));
}

#[test]
fn subnormals_and_infinities_add_up() {
    // Subnormals add as their bits do, in any order.
    let tiny = random(TILE + 1, |bits| f32::from_bits(bits as u32 % 999));
    on_every_backend(|backend| {
        check_scans(backend, &tiny, |a, b| f32::from_bits(a.to_bits() + b.to_bits()));
        assert_eq!(reduced(backend, &[f32::MAX, f32::MAX, -1.0], Reduction::Sum), f32::INFINITY);
        assert!(reduced(backend, &[f32::INFINITY, f32::NEG_INFINITY], Reduction::Sum).is_nan());
    });
}

#[test]
fn the_least_and_greatest_floats_pass_over_nan() {
    on_every_backend(|backend| {
        let extremes = |data: &[f32]| [Reduction::Min, Reduction::Max].map(|it| reduced(backend, data, it));
        assert_same(&extremes(&[f32::NAN, -2.5, f32::NAN, -7.0]), &[-7.0, -2.5]);
        assert_same(&extremes(&[0.0, -0.0]), &[-0.0, 0.0]);
        assert_same(&extremes(&[f32::NAN]), &[f32::INFINITY, f32::NEG_INFINITY]);
    });
}

#[test]
fn halves_and_doubles_add_up_where_the_device_has_them() {
    on_every_backend(|backend| {
        if backend.capabilities().f64 {
            check_scans(backend, &random(TILE + 1, |bits| (bits >> 24) as f64), |a, b| a + b);
            assert_eq!(reduced(backend, &[3.0f64, 2.0], Reduction::Min), 2.0);
        }
        if backend.capabilities().f16 {
            // 1, 2 and -4 give 1, 3 and -1.
            let (x, greatest) =
                (backend.upload(&[0x3c00u16, 0x4000, 0xc400]).unwrap(), soiled::<u16>(backend, 1));
            assert_eq!(
                run::<u16>(backend, inclusive_scan::<F16>(backend, &x, &x), &x),
                [0x3c00, 0x4200, 0xbc00]
            );
            assert_eq!(
                run::<u16>(backend, reduce::<F16>(backend, &x, &greatest, Reduction::Max), &greatest),
                [0x4200]
            );
        }
    });
}

#[test]
fn steps_run_again_in_a_repeat_and_touch_only_their_part() {
    let mut expected = vec![1u32; 64 + TILE + 2];
    for _ in 0..3 {
        (65..=64 + TILE).for_each(|i| expected[i] = expected[i].wrapping_add(expected[i - 1]));
    }
    on_every_backend(|backend| {
        let whole = backend.upload(&vec![1u32; expected.len()]).unwrap();
        let part = whole.slice(256..whole.len() - 4).unwrap();
        let thrice = Repeat::times(3, inclusive_scan::<u32>(backend, &part, &part).unwrap());
        let outcome = backend.run(&Sequence::new().repeat(thrice).read(&whole)).unwrap();
        assert_same(&outcome.get::<u32>(0).unwrap(), &expected);
    });
}
