//! Sums each tile, scans those sums in the same way, and then scans each tile from its start.

use twinlane_ir::{DataType, Number};
use twinlane_runtime::{Backend, Buffer, Step};

use crate::lengths::{check_length, length};
use crate::reduce::reduce_tiles;
use crate::tiling::Tiling;
use crate::{Error, Reduction};

/// Steps that give each element of `output` the sum of `input` up to and with that place.
///
/// The two are equally long, and may be the same buffer. Integers wrap. The order in which floats are added
/// depends only on their number.
///
/// # Errors
/// If a buffer's length does not fit, or there is no room for the scratch.
pub fn inclusive_scan<T: Number>(
    backend: &dyn Backend,
    input: &Buffer,
    output: &Buffer,
) -> Result<Vec<Step>, Error> {
    scan(backend, T::DATA_TYPE, input, output, true)
}

/// As [`inclusive_scan`], but each sum stops before its place, so the first is 0.
///
/// # Errors
/// If a buffer's length does not fit, or there is no room for the scratch.
pub fn exclusive_scan<T: Number>(
    backend: &dyn Backend,
    input: &Buffer,
    output: &Buffer,
) -> Result<Vec<Step>, Error> {
    scan(backend, T::DATA_TYPE, input, output, false)
}

fn scan(
    backend: &dyn Backend,
    element: DataType,
    input: &Buffer,
    output: &Buffer,
    is_inclusive: bool,
) -> Result<Vec<Step>, Error> {
    let count = length("input", input, element.size_bytes())?;
    check_length("output", output, element.size_bytes(), count)?;
    let tiles = Tiling::SUMS.tiles(count);
    let starts = backend.allocate(if tiles > 1 { tiles * element.size_bytes() } else { 0 })?;
    let mut steps = Vec::new();
    if tiles > 1 {
        steps.push(reduce_tiles(element, input, &starts, Reduction::Sum));
        steps.extend(scan(backend, element, &starts, &starts, false)?);
    }
    let [apart, in_place] =
        Tiling::SUMS.kernels(include_str!("scan.lane"), &[("T", &element)], ["scan", "scan_in_place"]);
    let last = match input == output {
        true => Step::launch(&in_place, [&starts, output]),
        false => Step::launch(&apart, [&starts, input, output]),
    };
    steps.push(last.with_param("is_inclusive", is_inclusive).with_grid(Tiling::SUMS.grid(count)));
    Ok(steps)
}
