//! Counts each tile's flags, scans the counts, and then moves each tile's values.

use bytemuck::Pod;
use twinlane_runtime::{Backend, Buffer, Step};

use crate::lengths::{WORD, check_length, length, words_in};
use crate::tiling::Tiling;
use crate::{Error, exclusive_scan};

/// Steps that copy to the start of `kept`, in their order, the `values` whose `u32` in `flags` is not 0, and set
/// the one `u32` of `count` to their number.
///
/// The rest of `kept` stays as it is. If it is too short, it gets the first values, and `count` still has all.
/// `flags` may be `values` itself.
///
/// # Errors
/// If the size of `V` is no multiple of 4, a buffer's length does not fit, or there is no room for the scratch.
pub fn compact<V: Pod>(
    backend: &dyn Backend,
    values: &Buffer,
    flags: &Buffer,
    kept: &Buffer,
    count: &Buffer,
) -> Result<Vec<Step>, Error> {
    let words = words_in::<V>()?;
    let elements = length("values", values, words * WORD)?;
    check_length("flags", flags, WORD, elements)?;
    length("kept", kept, words * WORD)?;
    check_length("count", count, WORD, 1)?;

    // The tile past the end has no flags, and starts at the number of all.
    let tiles = Tiling::SUMS.tiles(elements);
    let starts = backend.allocate((tiles + 1) * WORD)?;
    let [count_flags, compact] =
        Tiling::SUMS.kernels(include_str!("compact.lane"), &[("WORDS", &words)], ["count_flags", "compact"]);
    let mut steps = vec![Step::launch(&count_flags, [flags, &starts]).with_grid([tiles as u32 + 1, 1, 1])];
    steps.extend(exclusive_scan::<u32>(backend, &starts, &starts)?);
    steps.push(Step::launch(&compact, [&starts, flags, values, kept]).with_grid(Tiling::SUMS.grid(elements)));
    steps.push(Step::copy(&starts.slice(tiles * WORD..)?, count));
    Ok(steps)
}
