//! Copies and zeroing of any bytes: by the device's own commands where they serve, else by `copy.lane`.

use std::ops::Range;

use super::code::Helper;
use super::command::Command;
use super::queue::Queue;
use super::writer::Writer;
use crate::{Buffer, Result};

const WORD: usize = 4;
const WORKGROUP_SIZE: usize = 128;
/// Enough to fill a GPU; the kernel strides over the rest.
const MOST_WORKGROUPS: usize = 4096;
/// What one launch copies, so that its indices fit.
const MOST_BYTES: usize = 1 << 30;

/// Whether the device's own commands can write just these bytes, and perhaps padding.
pub fn is_writable_whole<Q: Queue>(to: &Buffer) -> bool {
    to.offset().is_multiple_of(Q::COPY_ALIGNMENT)
        && (to.len().is_multiple_of(Q::COPY_ALIGNMENT) || to.is_last())
}

impl<Q: Queue> Writer<'_, Q> {
    /// Copies between parts of one size. With no source, it zeroes.
    pub fn copy(&mut self, from: Option<&Buffer>, to: &Buffer) -> Result<()> {
        let is_aligned = from.is_none_or(|from| from.offset().is_multiple_of(Q::COPY_ALIGNMENT));
        if to.is_empty() {
            return Ok(());
        }
        // wgpu copies within no allocation, so those bytes go through another.
        if let Some(from) = from.filter(|from| Q::IS_WEBGPU && from.shares_memory(to)) {
            let kept = self.scratch.detour.take().filter(|detour| detour.len() >= to.len() + WORD);
            let detour = kept.map_or_else(|| self.transient(to.len() + WORD), Ok)?;
            let detour = self.scratch.detour.insert(detour).at(from.offset() % WORD, to.len());
            return self.copy(Some(from), &detour).and_then(|()| self.copy(Some(&detour), to));
        }
        if !self.is_gated && is_aligned && is_writable_whole::<Q>(to) {
            let span = |part: &Buffer| part.widened(1, Q::COPY_ALIGNMENT);
            let to = span(to);
            self.commands.push(match from {
                Some(from) => Command::Copy { from: span(from), to },
                None => Command::Zero(to),
            });
            return Ok(());
        }
        if from.is_some_and(|from| from.offset() % WORD != to.offset() % WORD) {
            return self.copy_by_kernel(from, to, 0..to.len(), 1);
        }

        let start = (to.offset().next_multiple_of(WORD) - to.offset()).min(to.len());
        let end = start + (to.len() - start) / WORD * WORD;
        self.copy_by_kernel(from, to, 0..start, 1)?;
        if self.is_gated {
            self.copy_by_kernel(from, to, start..end, WORD)?;
        } else {
            self.copy(from.map(|from| from.slice(start..end)).transpose()?.as_ref(), &to.slice(start..end)?)?;
        }
        self.copy_by_kernel(from, to, end..to.len(), 1)
    }

    fn copy_by_kernel(
        &mut self,
        from: Option<&Buffer>,
        to: &Buffer,
        bytes: Range<usize>,
        element_bytes: usize,
    ) -> Result<()> {
        for start in bytes.clone().step_by(MOST_BYTES) {
            let piece = start..bytes.end.min(start + MOST_BYTES);
            let workgroups = (piece.len() / element_bytes).div_ceil(WORKGROUP_SIZE).min(MOST_WORKGROUPS);
            let parts = [from.map_or(Ok(to.at(0, 0)), |from| from.slice(piece.clone()))?, to.slice(piece)?];
            let starts =
                parts.each_ref().map(|part| (part.offset() % Buffer::ALIGNMENT / element_bytes) as u32);
            let buffers = parts.map(|part| part.widened(Buffer::ALIGNMENT, 1));
            let helper = if element_bytes == WORD { Helper::CopyWords } else { Helper::CopyBytes };
            self.helper(helper, &buffers, &starts, workgroups as u32)?;
        }
        Ok(())
    }
}
