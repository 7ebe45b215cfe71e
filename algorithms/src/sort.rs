//! For each byte of the keys, from the lowest: counts each tile's digits, scans the counts, and scatters.

use bytemuck::Pod;
use twinlane_ir::{DataType, Number};
use twinlane_runtime::{Backend, Buffer, Step};

use crate::lengths::{WORD, check_length, length, words_in};
use crate::tiling::Tiling;
use crate::{Error, exclusive_scan};

const DIGITS: usize = 256;
/// With the group operations' own, its shared arrays fit the 16 KiB that every device has.
const TILING: Tiling = Tiling { threads: DIGITS, items: 9 };

/// `u32`, `i32`, `f32`, `u64`, `i64` and `f64`. They are sorted as words, so every device takes them all.
///
/// Floats have the order of [`f32::total_cmp`]: -0.0 is below 0.0, and a NaN is at the end that its sign says.
pub trait Key: Number {}

impl Key for u32 {}
impl Key for i32 {}
impl Key for f32 {}
impl Key for u64 {}
impl Key for i64 {}
impl Key for f64 {}

/// Which keys come first. Either way, equal ones keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    /// The least.
    Ascending,
    /// The greatest.
    Descending,
}

/// Steps that sort `keys` in place.
///
/// # Errors
/// If the buffer's length does not fit, or there is no room for the scratch, which is 1.12 times as large.
pub fn sort<K: Key>(backend: &dyn Backend, keys: &Buffer, order: Order) -> Result<Vec<Step>, Error> {
    passes(backend, K::DATA_TYPE, keys, &backend.allocate(0)?, 0, order)
}

/// Steps that sort `keys` in place, and move each element of `values` along with its key.
///
/// # Errors
/// If the size of `V` is no multiple of 4, a buffer's length does not fit, or there is no room for the scratch.
pub fn sort_pairs<K: Key, V: Pod>(
    backend: &dyn Backend,
    keys: &Buffer,
    values: &Buffer,
    order: Order,
) -> Result<Vec<Step>, Error> {
    let words = words_in::<V>()?;
    check_length("values", values, words * WORD, length("keys", keys, K::DATA_TYPE.size_bytes())?)?;
    passes(backend, K::DATA_TYPE, keys, values, words, order)
}

fn passes(
    backend: &dyn Backend,
    key: DataType,
    keys: &Buffer,
    values: &Buffer,
    value_words: usize,
    order: Order,
) -> Result<Vec<Step>, Error> {
    let count = length("keys", keys, key.size_bytes())?;
    let settings = [("KEY_WORDS", &(key.size_bytes() / WORD) as _), ("VALUE_WORDS", &value_words as _)];
    let [count_digits, scatter] =
        TILING.kernels(include_str!("sort.lane"), &settings, ["count_digits", "scatter"]);
    let starts = backend.allocate(DIGITS * TILING.tiles(count) * WORD)?;
    let scan = exclusive_scan::<u32>(backend, &starts, &starts)?;
    let spare = [backend.allocate(keys.len())?, backend.allocate(values.len())?];

    // The number of passes is even, so the last one writes the caller's buffers.
    let (mut from, mut to, mut steps) = ([keys, values], spare.each_ref(), Vec::new());
    for byte in 0..key.size_bytes() {
        let [flip, flip_negative] = flips(key, byte, order);
        let for_byte = |step: Step| {
            step.with_param("byte", byte as u32)
                .with_param("flip", flip)
                .with_param("flip_negative", flip_negative)
                .with_grid(TILING.grid(count))
        };
        steps.push(for_byte(Step::launch(&count_digits, [from[0], &starts])));
        steps.extend(scan.iter().cloned());
        steps.push(for_byte(Step::launch(&scatter, [&starts, from[0], from[1], to[0], to[1]])));
        (from, to) = (to, from);
    }
    Ok(steps)
}

/// The bits to turn over in this byte, so that it sorts as an unsigned one: where the key's highest bit is
/// clear, and where it is set.
fn flips(key: DataType, byte: usize, order: Order) -> [u32; 2] {
    let sign = if byte + 1 == key.size_bytes() { 0x80 } else { 0 };
    let ascending = match key {
        DataType::F32 | DataType::F64 => [sign, 0xff],
        DataType::I32 | DataType::I64 => [sign, sign],
        _ => [0, 0],
    };
    ascending.map(|flip| if order == Order::Descending { flip ^ 0xff } else { flip })
}
