//! Global memory: allocations far apart from each other.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::bits::low_bits;
use crate::cells::{Cells, zeroed_words};
use crate::error::{Result, fail};
use crate::layout::Variable;

/// Each allocation has a stretch of 2^38 addresses to itself, so no 32-bit index reaches the next.
const STRETCH_BITS: u32 = 38;
/// Where in its stretch an allocation starts: just below a multiple of 4 GiB, so that a lost carry faults.
const START: u64 = 0xffff_ff00;
/// The most bytes that can be allocated at once.
const CAPACITY: u64 = 64 << 30;

/// The global memory of one simulated device.
///
/// Addresses are above 4 GiB, multiples of 256, and never used twice.
#[derive(Default)]
pub struct Memory {
    /// The live ones. Entry `i` owns stretch `i + 1`.
    allocations: BTreeMap<usize, Allocation>,
    /// How many there have been.
    made: usize,
    allocated: u64,
    /// The addresses of the `.global` variables of each module that has run here.
    modules: Vec<(Arc<[Variable]>, Vec<u64>)>,
    /// The allocations that have marks.
    marked: Vec<usize>,
}

struct Allocation {
    size: u64,
    cells: Cells,
    /// For each [`Mark`], one bit a byte; empty until the launch sets one.
    marks: [Vec<u64>; 2],
}

/// The two uses of a byte that one launch must not mix.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    Written,
    ReadNonCoherently,
}

impl Memory {
    /// A memory with nothing allocated.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allocates `bytes` bytes of junk, and returns their address.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64> {
        let size = bytes as u64;
        let free = CAPACITY - self.allocated;
        if size > free {
            fail!(OutOfMemory, "cannot allocate {size} bytes: {free} are free");
        }
        let stretch = self.made as u64 + 1;
        if stretch >> (64 - STRETCH_BITS) != 0 {
            fail!(OutOfMemory, "all addresses have been used: start a new memory");
        }
        let allocation = Allocation { size, cells: Cells::new(size)?, marks: Default::default() };
        self.allocations.insert(self.made, allocation);
        self.made += 1;
        self.allocated += size;
        Ok(stretch << STRETCH_BITS | START)
    }

    /// Frees the allocation that starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<()> {
        let (index, offset) = split(address);
        match (offset == 0).then(|| self.allocations.remove(&index)).flatten() {
            Some(allocation) => self.allocated -= allocation.size,
            None => fail!(WildAddress, "no allocation starts at {address:#x}"),
        }
        Ok(())
    }

    /// Copies `bytes` to `address`.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        let (cells, offset) = self.access(address, bytes.len() as u64, None)?;
        cells.write(offset, bytes);
        Ok(())
    }

    /// Fills `bytes` from `address`.
    pub fn read(&self, address: u64, bytes: &mut [u8]) -> Result<()> {
        let (allocation, offset) = self.find(address, bytes.len() as u64)?;
        allocation.cells.read(offset, bytes);
        Ok(())
    }

    /// Sets `length` bytes at `address` to `byte`.
    pub fn fill(&mut self, address: u64, length: usize, byte: u8) -> Result<()> {
        let (cells, offset) = self.access(address, length as u64, None)?;
        cells.fill(offset, length as u64, byte);
        Ok(())
    }

    /// Copies `length` bytes from `source` to `destination`. The ranges may overlap.
    pub fn copy(&mut self, destination: u64, source: u64, length: usize) -> Result<()> {
        self.find(source, length as u64)?;
        self.find(destination, length as u64)?;
        let mut buffer = [0; 4096];
        let pieces = length.div_ceil(buffer.len());
        for piece in 0..pieces {
            let start = buffer.len() * if destination > source { pieces - 1 - piece } else { piece };
            let size = buffer.len().min(length - start);
            self.read(source + start as u64, &mut buffer[..size])?;
            self.write(destination + start as u64, &buffer[..size])?;
        }
        Ok(())
    }

    #[inline]
    fn find(&self, address: u64, length: u64) -> Result<(&Allocation, u64)> {
        let (index, offset) = split(address);
        match self.allocations.get(&index) {
            Some(found) if offset <= found.size && length <= found.size - offset => Ok((found, offset)),
            Some(found) => fail!(
                WildAddress,
                "{length} bytes at offset {} lie outside the allocation of {} bytes at {:#x}",
                offset as i64,
                found.size,
                address.wrapping_sub(offset)
            ),
            None if index < self.made => fail!(WildAddress, "global address {address:#x} has been freed"),
            None => fail!(WildAddress, "global address {address:#x} is in no allocation"),
        }
    }

    /// The cells and offset behind an address. An access with a `mark` must be aligned to its length.
    #[inline]
    pub(crate) fn access(
        &mut self,
        address: u64,
        length: u64,
        mark: Option<Mark>,
    ) -> Result<(&mut Cells, u64)> {
        self.find(address, length)?;
        let (index, offset) = split(address);
        let allocation = self.allocations.get_mut(&index).expect("it was just found");
        if let Some(mark) = mark {
            let (word, bits) = ((offset / 64) as usize, low_bits(length as u32) << (offset % 64));
            if allocation.marks[1 - mark as usize].get(word).is_some_and(|other| other & bits != 0) {
                fail!(NonCoherent, "this launch both writes {address:#x} and reads it with ld.global.nc");
            }
            let marks = &mut allocation.marks[mark as usize];
            if marks.is_empty() {
                *marks = zeroed_words(allocation.size.div_ceil(64))?;
                self.marked.push(index);
            }
            marks[word] |= bits;
        }
        Ok((&mut allocation.cells, offset))
    }

    pub(crate) fn clear_marks(&mut self) {
        for index in self.marked.drain(..) {
            if let Some(allocation) = self.allocations.get_mut(&index) {
                allocation.marks = Default::default();
            }
        }
    }

    /// The addresses of a module's `.global` variables, which its first launch allocates.
    pub(crate) fn globals(&mut self, variables: &Arc<[Variable]>) -> Result<Vec<u64>> {
        if variables.is_empty() {
            return Ok(Vec::new());
        }
        if let Some((_, addresses)) = self.modules.iter().find(|(known, _)| Arc::ptr_eq(known, variables)) {
            return Ok(addresses.clone());
        }
        let mut addresses = Vec::new();
        for variable in variables.iter() {
            let address = self.allocate(variable.size as usize)?;
            let (cells, offset) = self.access(address, variable.size, None)?;
            variable.initialise(cells, offset);
            addresses.push(address);
        }
        self.modules.push((variables.clone(), addresses.clone()));
        Ok(addresses)
    }
}

/// The index of the allocation that an address is nearest to, and the offset from its start.
#[inline]
fn split(address: u64) -> (usize, u64) {
    let index = ((address >> STRETCH_BITS) as usize).wrapping_sub(1);
    (index, (address & low_bits(STRETCH_BITS)).wrapping_sub(START))
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("allocated", &self.allocated).finish_non_exhaustive()
    }
}
