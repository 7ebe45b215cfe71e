//! Where a kernel's shared, local, constant and parameter variables lie.

use crate::cells::Cells;
use crate::error::{Result, fail};

/// A state space. The first four have 32-bit addresses, each in a range of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Space {
    Shared,
    Local,
    Const,
    Param,
    Global,
    #[default]
    Generic,
}

/// Added to a 32-bit address to make it generic.
pub(crate) const WINDOW: u64 = 1 << 36;
const RANGE: u64 = 1 << 28;
/// Unmapped bytes between variables.
const GAP: u64 = 16_411;

impl Space {
    pub const SMALL: [Space; 4] = [Space::Shared, Space::Local, Space::Const, Space::Param];

    pub fn named(name: &str) -> Option<Space> {
        Some(match name {
            "shared" | "shared::cta" => Space::Shared,
            "local" => Space::Local,
            "const" => Space::Const,
            "param" => Space::Param,
            "global" => Space::Global,
            _ => return None,
        })
    }

    /// The space that an address of this space really points into, and the address there.
    #[inline]
    pub fn resolve(self, address: u64) -> (Space, u64) {
        match self {
            Space::Global => (self, address),
            Space::Generic => match Space::SMALL.get((address.wrapping_sub(WINDOW + RANGE) / RANGE) as usize)
            {
                Some(&space) => (space, address - WINDOW),
                None => (Space::Global, address),
            },
            _ => (self, address & 0xffff_ffff),
        }
    }
}

/// A declared variable.
#[derive(Clone)]
pub(crate) struct Variable {
    pub name: String,
    pub space: Space,
    /// Zero for dynamic shared memory.
    pub size: u64,
    pub align: u64,
    /// The first bytes of a global or constant variable. The rest are zero.
    pub initial: Vec<u8>,
}

impl Variable {
    pub fn is_dynamic(&self) -> bool {
        self.size == 0
    }

    pub fn initialise(&self, cells: &mut Cells, offset: u64) {
        cells.fill(offset, self.size, 0);
        cells.write(offset, &self.initial);
    }
}

#[derive(Clone)]
pub(crate) struct Placed {
    pub variable: Variable,
    address: u64,
    /// Where it lies in the space's cells.
    pub offset: u64,
}

/// The variables of one of the small spaces, by ascending address.
#[derive(Clone, Default)]
pub(crate) struct Layout {
    pub placed: Vec<Placed>,
    /// The bytes that a device would need.
    pub declared_size: u64,
    /// The bytes of cells that hold them here; a multiple of 8.
    pub storage_size: u64,
}

impl Layout {
    /// Gives a variable an address that is aligned as declared, and no better. The dynamic ones come last, and
    /// share an address.
    pub fn place(&mut self, variable: &Variable) -> Result<u64> {
        let Variable { space, size, align, .. } = *variable;
        if let Some(dynamic) = self.placed.last().filter(|last| last.variable.is_dynamic()) {
            return Ok(dynamic.address);
        }
        let start = (space as u64 + 1) * RANGE;
        let end = self.placed.last().map_or(start, |last| last.address + last.variable.size);
        let address = (end + GAP).next_multiple_of(2 * align) + align;
        if address + size > start + RANGE {
            fail!(Launch, "`{}` does not fit in {space:?} memory", variable.name);
        }
        let offset = self.storage_size + address % 8;
        self.storage_size = (offset + size).next_multiple_of(8);
        self.declared_size = self.declared_size.next_multiple_of(align) + size;
        self.placed.push(Placed { variable: variable.clone(), address, offset });
        Ok(address)
    }

    /// This layout, with so many bytes in its dynamic variable.
    pub fn with_dynamic(&self, bytes: u64) -> Layout {
        let mut layout = self.clone();
        if let Some(dynamic) = layout.placed.last_mut().filter(|last| last.variable.is_dynamic()) {
            dynamic.variable.size = bytes;
            layout.storage_size = (dynamic.offset + bytes).next_multiple_of(8);
        }
        layout
    }

    /// The offset in the cells of an access that lies within one variable.
    #[inline]
    pub fn locate(&self, space: Space, address: u64, length: u64) -> Result<u64> {
        let after = self.placed.partition_point(|placed| placed.address <= address + GAP / 2);
        let Some(Placed { variable, address: start, offset }) = self.placed[..after].last() else {
            fail!(WildAddress, "{space:?} address {address:#x} is in no variable");
        };
        if address < *start || address + length > start + variable.size {
            let (distance, Variable { name, size, .. }) = (address as i64 - *start as i64, variable);
            fail!(WildAddress, "{length} bytes at offset {distance} lie outside `{name}`, of {size} bytes");
        }
        Ok(offset + (address - start))
    }
}
