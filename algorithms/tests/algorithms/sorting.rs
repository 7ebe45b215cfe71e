//! The radix sort, against Rust's stable sort.

use std::cmp::Ordering;
use std::fmt::Debug;

use bytemuck::Pod;
use twinlane_algorithms::{Key, Order, sort, sort_pairs};
use twinlane_runtime::{Backend, BackendExt};

use crate::support::*;

const SORT_TILE: usize = 2304;

/// Each key's value is made of its first place, which shows whether equal keys kept their order.
fn check_pairs<K: Key + Pod + Debug, V: Pod + Debug>(
    backend: &dyn Backend,
    data: &[K],
    value_at: fn(u32) -> V,
    order: Order,
    compare: fn(&K, &K) -> Ordering,
) {
    let mut pairs: Vec<(K, V)> = data.iter().copied().zip((0..).map(value_at)).collect();
    let values = backend.upload(&pairs.iter().map(|pair| pair.1).collect::<Vec<_>>()).unwrap();
    let keys = backend.upload(data).unwrap();
    pairs.sort_by(|(a, _), (b, _)| if order == Order::Ascending { compare(a, b) } else { compare(b, a) });
    let (sorted_keys, sorted_values): (Vec<K>, Vec<V>) = pairs.into_iter().unzip();
    assert_same(&run(backend, sort_pairs::<K, V>(backend, &keys, &values, order), &keys), &sorted_keys);
    assert_same(&backend.read(&values).unwrap(), &sorted_values);
}

/// Every byte matters, and many keys are equal. Some are all ones, as a tile's padding is.
fn check_words(backend: &dyn Backend, length: usize) {
    let keys = random(length, |bits| if bits >> 60 == 0 { u32::MAX } else { bits as u32 & 0x8142_2418 });
    check_pairs(backend, &keys, |place| place, Order::Ascending, u32::cmp);
}

fn check_keys(backend: &dyn Backend, length: usize) {
    let mut data = random(length, |bits| bits as u32);
    let keys = backend.upload(&data).unwrap();
    data.sort_unstable();
    assert_same(&run(backend, sort::<u32>(backend, &keys, Order::Ascending), &keys), &data);
}

#[test]
fn pairs_are_sorted_stably_at_every_length() {
    let lengths = [0, 1, SORT_TILE - 1, SORT_TILE, SORT_TILE + 1];
    on_every_backend(|backend| lengths.into_iter().for_each(|length| check_words(backend, length)));
}

#[test]
fn pairs_are_sorted_at_every_subgroup_size() {
    at_every_subgroup_size(|backend| check_words(backend, 1000));
}

#[test]
fn keys_are_sorted_alone() {
    on_every_backend(|backend| [0, 700].into_iter().for_each(|length| check_keys(backend, length)));
    // The counts of its digits take more than one tile of the scan.
    on_drivers(|backend| check_keys(backend, 5 * SORT_TILE + 1));
}

#[test]
fn signed_keys_and_floats_are_sorted_either_way() {
    let edges = [0.0, -0.0, f32::NAN, -f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e-45, -1e-45];
    let floats = [&edges[..], &random(200, |bits| f32::from_bits(bits as u32)), &edges].concat();
    let integers: &[i32] = bytemuck::cast_slice(&floats);
    on_every_backend(|backend| {
        check_pairs(backend, &floats, |place| place, Order::Ascending, f32::total_cmp);
        check_pairs(backend, &floats, |place| place, Order::Descending, f32::total_cmp);
        check_pairs(backend, integers, |place| place, Order::Ascending, i32::cmp);
    });
}

#[test]
fn wide_keys_carry_records() {
    let bits = random(300, |bits| bits & 0x8101_0101_8101_0101);
    let record = |place: u32| [place, !place, 5];
    on_every_backend(|backend| {
        check_pairs(backend, &bits, record, Order::Descending, u64::cmp);
        check_pairs(backend, bytemuck::cast_slice(&bits), record, Order::Ascending, i64::cmp);
        check_pairs(backend, bytemuck::cast_slice(&bits), record, Order::Ascending, f64::total_cmp);
    });
}

#[test]
#[ignore = "it takes too long for CI"]
fn long_inputs_are_sorted() {
    on_drivers(|backend| {
        check_words(backend, LONG);
        check_keys(backend, LONG);
    });
}
