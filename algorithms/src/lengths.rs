//! Checks the lengths of buffers.

use twinlane_runtime::Buffer;

use crate::Error;

pub const WORD: usize = size_of::<u32>();
/// It leaves room for a kernel's `u32` indices to pass the end without wrapping.
const MOST_WORDS: usize = 1 << 31;

/// How many elements the argument of this name has.
pub fn length(name: &'static str, buffer: &Buffer, element_bytes: usize) -> Result<usize, Error> {
    let (bytes, limit) = (buffer.len(), MOST_WORDS / element_bytes.div_ceil(WORD));
    match bytes / element_bytes {
        _ if !bytes.is_multiple_of(element_bytes) => {
            Err(Error::PartialElement { buffer: name, bytes, element_bytes })
        }
        given if given > limit => Err(Error::TooLong { buffer: name, given, limit }),
        given => Ok(given),
    }
}

pub fn check_length(
    name: &'static str,
    buffer: &Buffer,
    element_bytes: usize,
    expected: usize,
) -> Result<(), Error> {
    let given = length(name, buffer, element_bytes)?;
    if given == expected { Ok(()) } else { Err(Error::Length { buffer: name, expected, given }) }
}

/// The size of a value that kernels move word by word.
pub fn words_in<V>() -> Result<usize, Error> {
    match size_of::<V>() {
        bytes if bytes > 0 && bytes.is_multiple_of(WORD) => Ok(bytes / WORD),
        bytes => Err(Error::ValueSize { bytes }),
    }
}
