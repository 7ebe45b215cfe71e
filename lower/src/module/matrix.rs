//! The instructions of a subgroup's matrix units, and the copies that feed them.

use twinlane_ir::internal::{ArrayId, Effects, Slot, Type};

use super::opcode::{Row, Takes};

/// The elements that matrix units multiply. Operands hold them packed in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Factor {
    F16,
    Bf16,
    I8,
    U8,
}

/// What an [`Opcode::Matrix`](super::Opcode::Matrix) does. Addresses are of bytes, as `Opcode::Address` gives them; shared arrays are
/// of words, and a *chunk* is 16 aligned bytes. A *block* is 8 rows of one chunk: lane `4 * r + w` has word `w` of row `r`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOp {
    /// \[a, b, sum\] `sum + a * transpose(b)`. Each word of `a` and `b` is a block, and those of `a` go down first.
    /// Lane `4 * r + w` has columns `2 * w` and `2 * w + 1` of row `r` of the sum, and perhaps of row `r + 8`.
    Multiply(Factor),
    /// \[address\] Gives a block for each word. Lane `8 * i + r` has the address of row `r` of block `i`.
    LoadBlocks {
        /// The shared array.
        array: ArrayId,
        /// How many words past the address the row is.
        offset: u16,
        /// Whether each block is transposed, as 8 by 8 halves of words.
        is_transposed: bool,
    },
    /// \[address, condition\] A chunk of a `read` buffer, or zeros where the condition fails.
    LoadChunk(ArrayId),
    /// \[shared address, address in a buffer, condition\] Starts to copy the same, so many words past the first.
    StartCopy(ArrayId, u16),
    /// Makes a batch of the invocation's copies since the last one.
    EndBatch,
    /// Waits for all the invocation's batches but so many of the latest.
    AwaitBatches(u8),
    /// \[low, high\] Four of their eight bytes. Each hexadecimal digit picks one.
    PickBytes(u16),
}

impl MatrixOp {
    pub(super) fn array(self) -> Option<ArrayId> {
        match self {
            Self::LoadBlocks { array, .. } | Self::LoadChunk(array) | Self::StartCopy(array, _) => {
                Some(array)
            }
            Self::Multiply(_) | Self::EndBatch | Self::AwaitBatches(_) | Self::PickBytes(_) => None,
        }
    }

    pub(super) fn row(self) -> Row {
        const WORD: Takes = Takes::Scalar(Type::U32);
        const ADDRESS: Takes = Takes::Scalar(Type::U64);
        const BOOL: Takes = Takes::Scalar(Type::BOOL);
        let (name, operands, gives, effects): (_, &[Takes], _, _) = match self {
            Self::Multiply(_) => (
                "multiply_blocks",
                &[Takes::Words, Takes::Words, Takes::Slot(Slot::T)],
                true,
                Effects::CONVERGES,
            ),
            Self::LoadBlocks { is_transposed, .. } => {
                let name = if is_transposed { "load_transposed_blocks" } else { "load_blocks" };
                (name, &[WORD], true, Effects::READS | Effects::CONVERGES)
            }
            Self::LoadChunk(_) => ("load_chunk", &[ADDRESS, BOOL], true, Effects::READS),
            Self::StartCopy(..) => ("start_copy", &[WORD, ADDRESS, BOOL], false, Effects::WRITES),
            Self::EndBatch => ("end_batch", &[], false, Effects::SYNCHRONISES),
            Self::AwaitBatches(_) => ("await_batches", &[], false, Effects::SYNCHRONISES),
            Self::PickBytes(_) => ("pick_bytes", &[WORD, WORD], true, Effects::empty()),
        };
        Row { name, operands, optional: 0, result: gives.then_some(Slot::T), effects }
    }

    /// The number that it has besides its operands.
    pub(super) fn number(self) -> Option<u16> {
        match self {
            Self::LoadBlocks { offset: it, .. } | Self::StartCopy(_, it) | Self::PickBytes(it) => Some(it),
            Self::AwaitBatches(count) => Some(count.into()),
            Self::Multiply(_) | Self::LoadChunk(_) | Self::EndBatch => None,
        }
    }
}
