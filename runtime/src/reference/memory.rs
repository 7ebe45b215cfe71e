//! Every array of a dispatch. All loads, stores and atomics pass through here.

use std::borrow::Cow;
use std::ops::Range;

use twinlane_ir::internal::{ArrayId, AtomicOp, IndexVec, Space, Verified};
use twinlane_ir::{DataType, Table};

use super::log::Log;
use crate::Result;
use crate::binding::Binding;
use crate::host::host_zeros;

pub const NAME: &str = "reference";

/// One element of an array, as one invocation names it.
#[derive(Clone, Copy)]
pub struct Place {
    pub array: ArrayId,
    pub index: u64,
    /// The invocation's position in its workgroup.
    pub invocation: usize,
}

struct Array<'a> {
    /// Borrowed for a `read` buffer or a table. A private array has one copy for each invocation.
    bytes: Cow<'a, [u8]>,
    space: Space,
    element: DataType,
    element_bytes: usize,
    length: u32,
    /// The bytes from one invocation's copy to the next; zero where all have the same.
    stride: usize,
    /// Where the running workgroup's bytes start.
    start: usize,
}

impl Array<'_> {
    /// `None` out of bounds.
    #[inline]
    fn range(&self, place: Place) -> Option<Range<usize>> {
        (place.index < self.length.into()).then(|| {
            let start =
                self.start + place.invocation * self.stride + place.index as usize * self.element_bytes;
            start..start + self.element_bytes
        })
    }
}

pub struct Memory<'a> {
    arrays: IndexVec<ArrayId, Array<'a>>,
    /// The shared and private arrays, which have bytes for each slot.
    local: Vec<ArrayId>,
    /// How many workgroups may be under way at once, and which of them runs.
    slots: usize,
    slot: usize,
    pub log: Log,
}

impl<'a> Memory<'a> {
    pub fn new(program: &'a Verified, binding: &Binding, inputs: &[&'a [u8]], slots: usize) -> Result<Self> {
        let mut inputs = inputs.iter().copied();
        let invocations = program.signature.workgroup_size.iter().product::<u32>() as usize;
        let mut memory =
            Self { arrays: IndexVec::new(), local: Vec::new(), slots, slot: 0, log: Log::default() };
        for (position, array) in program.arrays.iter().enumerate() {
            let (space, element, element_bytes) = (array.space, array.element, array.element.size_bytes());
            let length = binding.lengths.get(position).copied().or(array.count).unwrap_or(0);
            let size = length as usize * element_bytes;
            let declared = program.signature.buffers.get(position).filter(|buffer| buffer.access.is_input());
            let input = declared.and_then(|_| inputs.next()).unwrap_or_default();
            let (bytes, stride) = match space {
                Space::ReadBuffer => (input.into(), 0),
                Space::WriteBuffer => {
                    let mut bytes = host_zeros(NAME, size)?;
                    bytes[..input.len()].copy_from_slice(input);
                    (bytes.into(), 0)
                }
                Space::Table => {
                    (program.table(ArrayId::new(position)).map_or(&[][..], Table::bytes).into(), 0)
                }
                Space::Shared => (host_zeros(NAME, size * slots)?.into(), 0),
                Space::Private => (host_zeros(NAME, size * invocations * slots)?.into(), size),
            };
            let id =
                memory.arrays.push(Array { bytes, space, element, element_bytes, length, stride, start: 0 });
            memory.local.extend(matches!(space, Space::Shared | Space::Private).then_some(id));
        }
        Ok(memory)
    }

    #[inline]
    pub fn length(&self, array: ArrayId) -> u32 {
        self.arrays[array].length
    }

    pub fn is_read_only(&self, array: ArrayId) -> bool {
        !self.arrays[array].space.is_writable()
    }

    #[inline]
    pub fn load(&self, place: Place) -> u64 {
        let array = &self.arrays[place.array];
        array.range(place).map_or(0, |range| array.element.load(&array.bytes[range]))
    }

    #[inline]
    pub fn store(&mut self, place: Place, value: u64) {
        let array = &mut self.arrays[place.array];
        if let Some(range) = array.range(place) {
            array.element.store(value, &mut array.bytes.to_mut()[range]);
        }
    }

    /// All the bits of an element, as they are stored.
    #[inline]
    pub fn load_whole(&self, place: Place) -> u128 {
        let array = &self.arrays[place.array];
        match *array.range(place).map_or(&[][..], |range| &array.bytes[range]) {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rev().fold(0, |whole, &byte| whole << 8 | u128::from(byte)),
        }
    }

    pub fn store_whole(&mut self, place: Place, whole: u128) {
        let array = &mut self.arrays[place.array];
        if let Some(range) = array.range(place) {
            array.bytes.to_mut()[range].copy_from_slice(&whole.to_le_bytes()[..array.element_bytes]);
        }
    }

    pub fn atomic(&mut self, place: Place, op: AtomicOp, operands: [u64; 2]) -> u64 {
        let old = self.load(place);
        self.store(place, op.evaluate(self.arrays[place.array].element.value_type(), old, operands));
        old
    }

    pub fn clear_private(&mut self, array: ArrayId, invocation: usize) {
        let array = &mut self.arrays[array];
        array.bytes.to_mut()[array.start + invocation * array.stride..][..array.stride].fill(0);
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Gives the shared and private arrays the contents that they have for the workgroup in `slot`.
    #[inline]
    pub fn enter(&mut self, slot: usize) {
        if std::mem::replace(&mut self.slot, slot) != slot {
            for &id in &self.local {
                let array = &mut self.arrays[id];
                array.start = array.bytes.len() / self.slots * slot;
            }
        }
    }

    pub fn start_workgroup(&mut self, slot: usize) {
        self.enter(slot);
        for &id in &self.local {
            let Array { bytes, space, start, length, element_bytes, .. } = &mut self.arrays[id];
            if *space == Space::Shared {
                bytes.to_mut()[*start..][..*length as usize * *element_bytes].fill(0);
            }
        }
    }

    /// Copies between buffers of one size; a buffer onto itself stays as it is.
    pub fn copy(&mut self, from: usize, to: usize) {
        if let Ok([from, to]) = self.arrays.raw.get_disjoint_mut([from, to]) {
            to.bytes.to_mut().copy_from_slice(&from.bytes);
        }
    }

    pub fn into_results(self) -> Vec<Vec<u8>> {
        let writable = self.arrays.into_iter().filter(|array| array.space == Space::WriteBuffer);
        writable.map(|array| array.bytes.into_owned()).collect()
    }
}
