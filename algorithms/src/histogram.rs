//! Counts each tile in shared memory, and adds that to the result.

use twinlane_ir::Element;
use twinlane_runtime::{Buffer, Step};

use crate::Error;
use crate::lengths::{WORD, length};
use crate::tiling::Tiling;

/// Its tiles are long, to pay for clearing and adding up the shared bins.
const TILING: Tiling = Tiling { threads: 256, items: 32 };
const MOST_SHARED_BINS: usize = 2048;

/// `u8`, `u16` and `u32`, which [`histogram`] counts.
pub trait Bin: Element<Value = u32> {}

impl Bin for u8 {}
impl Bin for u16 {}
impl Bin for u32 {}

/// Steps that set each `u32` of `counts` to the number of elements of `input` that equal its index.
///
/// An element that is no index of `counts` is not counted.
///
/// # Errors
/// If a buffer's length does not fit.
pub fn histogram<T: Bin>(input: &Buffer, counts: &Buffer) -> Result<Vec<Step>, Error> {
    let elements = length("input", input, T::DATA_TYPE.size_bytes())?;
    let near = length("counts", counts, WORD)?.clamp(TILING.threads, MOST_SHARED_BINS).next_power_of_two();
    let settings = [("T", &T::DATA_TYPE as _), ("NEAR", &near as _)];
    let [kernel] = TILING.kernels(include_str!("histogram.lane"), &settings, ["histogram"]);
    Ok(vec![Step::zero(counts), Step::launch(&kernel, [input, counts]).with_grid(TILING.grid(elements))])
}
