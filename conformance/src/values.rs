//! The bytes that the values of a test stand for.

use twinlane::ir::internal::Type;
use twinlane_cli_support::cases::{Pattern, Values};
use twinlane_tools::SplitMix64;

/// The elements as a buffer holds them, if there is memory for that.
pub(crate) fn bytes_of(values: &Values) -> Result<Vec<u8>, String> {
    let (ty, size) = (values.element.value_type(), values.element.size_bytes());
    let total = (values.count as usize).saturating_mul(size);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(total).map_err(|_| format!("no memory for {total} bytes of test data"))?;
    let mut fill = |next: &mut dyn FnMut(u32) -> u64| {
        bytes.resize(total, 0);
        for (index, stored) in (0..values.count).zip(bytes.chunks_exact_mut(size)) {
            values.element.store(next(index), stored);
        }
    };
    match values.pattern {
        Pattern::Cycle(ref cycle) => bytes.extend(cycle.iter().cycle().take(total)),
        Pattern::Counting if ty.is_float() => fill(&mut |index| ty.round(index.into())),
        Pattern::Counting => fill(&mut u64::from),
        Pattern::Random { seed } => {
            let mut generator = SplitMix64::new(seed);
            fill(&mut |_| from_draw(ty, generator.draw()));
        }
    }
    Ok(bytes)
}

fn from_draw(ty: Type, draw: u64) -> u64 {
    if ty.is_float() { ty.round((draw >> 40) as f64 / f64::from(1 << 23) - 1.0) } else { draw & ty.mask() }
}
