//! Counts of global memory traffic, in the units of NVIDIA's profiler.

const SECTOR_BYTES: u64 = 32;

/// What launches have asked of global memory, before any cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// One each time a warp runs a load, a store or an atomic with an active lane in global memory.
    pub requests: u64,
    /// The distinct, aligned stretches of 32 bytes that a request touches, summed over the requests.
    pub sectors: u64,
}

impl Traffic {
    /// Counts one instruction of a warp, from the global addresses of its lanes.
    pub(crate) fn record(&mut self, addresses: impl Iterator<Item = u64>) {
        let (mut touched, mut count) = ([0; 32], 0);
        // An access is aligned to its length, so it lies in one sector.
        for sector in addresses.map(|address| address / SECTOR_BYTES) {
            if !touched[..count].contains(&sector) {
                touched[count] = sector;
                count += 1;
            }
        }
        self.requests += u64::from(count > 0);
        self.sectors += count as u64;
    }
}
