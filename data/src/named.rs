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
