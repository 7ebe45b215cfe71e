//! Compaction and histograms.

use std::fmt::Debug;

use bytemuck::Pod;
use twinlane_algorithms::{Bin, compact, histogram};
use twinlane_runtime::{Backend, BackendExt};

use crate::support::*;

fn check_compaction<V: Pod + Debug>(backend: &dyn Backend, values: &[V], flags: &[u32], room: usize) {
    let [given, marks] = [backend.upload(values).unwrap(), backend.upload(flags).unwrap()];
    let (kept, count) = (soiled::<V>(backend, room), soiled::<u32>(backend, 1));
    let mut expected: Vec<V> = backend.read(&kept).unwrap();
    let chosen = || values.iter().zip(flags).filter(|&(_, &flag)| flag != 0);
    expected.iter_mut().zip(chosen()).for_each(|(place, (value, _))| *place = *value);
    assert_same(&run(backend, compact::<V>(backend, &given, &marks, &kept, &count), &kept), &expected);
    assert_eq!(backend.read::<u32>(&count).unwrap(), [chosen().count() as u32]);
}

fn check_words(backend: &dyn Backend, length: usize) {
    let flags = random(length, |bits| [0, 1, 1 << 31][(bits % 3) as usize]);
    check_compaction(backend, &random(length, |bits| bits as u32), &flags, length);
}

#[test]
fn compaction_keeps_the_order_at_every_length() {
    on_every_backend(|backend| LENGTHS.into_iter().for_each(|length| check_words(backend, length)));
    at_every_subgroup_size(|backend| check_words(backend, TILE + 1));
}

#[test]
fn compaction_takes_records_all_flags_or_none_and_too_little_room() {
    let records = random(TILE + 3, |bits| [bits as u32, (bits >> 32) as u32, 7]);
    on_every_backend(|backend| {
        for (flag, room) in [(0, 4), (1, TILE + 3), (1, TILE + 1), (1, 0)] {
            check_compaction(backend, &records, &vec![flag; records.len()], room);
        }
    });
}

#[test]
fn values_may_be_their_own_flags() {
    on_every_backend(|backend| {
        let [x, kept, count] = backend.upload_all([&[0u32, 5, 0, 3], &[9u32; 3], &[9u32]]).unwrap();
        assert_eq!(run::<u32>(backend, compact::<u32>(backend, &x, &x, &kept, &count), &kept), [5, 3, 9]);
    });
}

fn check_histogram<T: Bin + Pod + Into<u32>>(backend: &dyn Backend, data: &[T], bins: usize) {
    let mut expected = vec![0u32; bins];
    data.iter()
        .for_each(|&it| expected.get_mut(it.into() as usize).into_iter().for_each(|count| *count += 1));
    let (input, counts) = (backend.upload(data).unwrap(), soiled::<u32>(backend, bins));
    assert_same(&run(backend, histogram::<T>(&input, &counts), &counts), &expected);
}

#[test]
fn a_histogram_counts_bytes_at_every_length() {
    on_every_backend(|backend| {
        for length in [0, 1, 8191, 8192, 8193] {
            check_histogram(backend, &random(length, |bits| bits as u8), 256);
        }
    });
}

#[test]
fn a_histogram_has_any_number_of_bins_and_passes_over_the_rest() {
    let words = random(3001, |bits| if bits % 7 == 0 { u32::MAX } else { bits as u32 % 3000 });
    on_every_backend(|backend| {
        [0, 1, 2048, 2049].into_iter().for_each(|bins| check_histogram(backend, &words, bins));
        check_histogram(backend, &random(301, |bits| bits as u16), 1 << 16);
    });
}

#[test]
#[ignore = "it takes too long for CI"]
fn long_inputs_are_compacted_and_counted() {
    on_drivers(|backend| {
        check_words(backend, LONG);
        check_histogram(backend, &random(LONG, |bits| bits as u32 % 5000), 4000);
        check_histogram(backend, &vec![3u8; LONG], 4);
    });
}
