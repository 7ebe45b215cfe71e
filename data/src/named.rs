//! What a file is written from.

use twinlane_ir::DataType;

/// A result, to be written.
#[derive(Clone, Copy)]
pub struct Named<'a> {
    /// The buffer's name.
    pub name: &'a str,
    /// The type of its elements.
    pub element: DataType,
    /// Little-endian elements.
    pub bytes: &'a [u8],
}

impl Named<'_> {
    /// Vectors are the rows of an array.
    pub(crate) fn shape(&self) -> Vec<usize> {
        let (length, lanes) = (self.bytes.len() / self.element.size_bytes(), self.element.lanes());
        if lanes == 1 { vec![length] } else { vec![length, lanes] }
    }
}
