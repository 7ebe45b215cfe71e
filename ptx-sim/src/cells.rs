//! Storage that holds junk until it is written.

use crate::bits::{junk, low_bits};
use crate::error::{Result, fail};

/// Zeroed words, which the host need not back with memory before they are touched.
pub(crate) fn zeroed_words(count: u64) -> Result<Vec<u64>> {
    match usize::try_from(count).map(bytemuck::allocation::try_zeroed_vec) {
        Ok(Ok(words)) => Ok(words),
        _ => fail!(OutOfMemory, "the host cannot provide {count} words of 8 bytes"),
    }
}

/// Bytes, kept as their difference from junk so that untouched ones cost nothing.
#[derive(Clone, Default)]
pub(crate) struct Cells(Vec<u64>);

impl Cells {
    pub fn new(bytes: u64) -> Result<Self> {
        zeroed_words(bytes.div_ceil(8)).map(Self)
    }

    /// Turns every byte back into junk.
    pub fn forget(&mut self) {
        self.0.fill(0);
    }

    /// The same for a range of bytes that starts and ends between words.
    pub fn forget_words(&mut self, bytes: std::ops::Range<u64>) {
        self.0[(bytes.start / 8) as usize..(bytes.end / 8) as usize].fill(0);
    }

    /// Reads `size` bytes, which lie within one word.
    #[inline]
    pub fn load(&self, offset: u64, size: u64) -> u64 {
        let word = self.0[(offset / 8) as usize] ^ junk(offset / 8);
        (word >> (offset % 8 * 8)) & low_bits(size as u32 * 8)
    }

    /// Writes `size` bytes, which lie within one word.
    #[inline]
    pub fn store(&mut self, offset: u64, size: u64, value: u64) {
        let shift = offset % 8 * 8;
        let mask = low_bits(size as u32 * 8) << shift;
        let word = &mut self.0[(offset / 8) as usize];
        *word = (*word & !mask) | (((value << shift) ^ junk(offset / 8)) & mask);
    }

    pub fn read(&self, mut offset: u64, mut bytes: &mut [u8]) {
        while !bytes.is_empty() {
            let size = bytes.len().min(8 - offset as usize % 8);
            let (head, rest) = bytes.split_at_mut(size);
            head.copy_from_slice(&self.load(offset, size as u64).to_le_bytes()[..size]);
            (offset, bytes) = (offset + size as u64, rest);
        }
    }

    pub fn write(&mut self, mut offset: u64, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let size = bytes.len().min(8 - offset as usize % 8);
            let mut word = [0; 8];
            word[..size].copy_from_slice(&bytes[..size]);
            self.store(offset, size as u64, u64::from_le_bytes(word));
            (offset, bytes) = (offset + size as u64, &bytes[size..]);
        }
    }

    pub fn fill(&mut self, mut offset: u64, length: u64, byte: u8) {
        let end = offset + length;
        while offset < end {
            let size = (end - offset).min(8 - offset % 8);
            self.store(offset, size, u64::from_le_bytes([byte; 8]));
            offset += size;
        }
    }
}
