//! Counts of memory traffic, in the units of NVIDIA's profiler.

const SECTOR_BYTES: u64 = 32;
/// Shared memory has this many banks, which hold its words of four bytes in turn.
const BANKS: u64 = 32;

/// What launches have asked of memory, before any cache, and of the matrix units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// One each time a warp runs a load, a store or an atomic with an active lane in global memory.
    pub requests: u64,
    /// The distinct, aligned stretches of 32 bytes that a request touches, summed over the requests.
    pub sectors: u64,
    /// One each time a warp runs an instruction with an active lane in shared memory.
    pub shared_requests: u64,
    /// The extra turns that those take, because lanes ask one bank for different words at once. Accesses of 8
    /// bytes are served for 16 lanes at a time, and those of 16 bytes, as the lines of `ldmatrix` are, for 8.
    pub bank_conflicts: u64,
    /// One each time a warp runs an `mma`.
    pub matrix_products: u64,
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

    /// Counts one instruction of a warp, from the lanes that access `length` bytes of shared memory, and where.
    pub(crate) fn record_shared(&mut self, length: u64, accesses: impl Iterator<Item = (usize, u64)>) {
        // Each access is aligned to its length, so two share either all their banks or none.
        let unit = length.max(4);
        let at_once = 4 * BANKS / unit;
        let place =
            |(lane, address): (usize, u64)| (lane as u64 / at_once, address / unit % at_once, address / unit);
        let mut places: Vec<_> = accesses.map(place).collect();
        places.sort_unstable();
        places.dedup();
        self.shared_requests += u64::from(!places.is_empty());
        for together in places.chunk_by(|a, b| a.0 == b.0) {
            let turns = together.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).fold(1, usize::max);
            self.bank_conflicts += turns as u64 - 1;
        }
    }
}
