//! Buffers as files: `.npy`, raw `.bin`, or else numbers as text.

mod npy;
mod number;
pub mod show;
pub mod text;

use std::path::Path;

use twinlane::ir::DataType;
use twinlane_conformance::internal::{decode_text, input_name, read_bytes};

enum Kind {
    Npy,
    Raw,
    Text,
}

impl Kind {
    fn of(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("npy") => Self::Npy,
            Some(extension) if extension.eq_ignore_ascii_case("bin") => Self::Raw,
            _ => Self::Text,
        }
    }
}

/// The little-endian elements that a file holds.
pub fn read(path: &Path, element: DataType) -> Result<Vec<u8>, String> {
    let (name, bytes) = (input_name(path), read_bytes(path)?);
    let elements = match Kind::of(path) {
        Kind::Raw => raw(bytes, element),
        // Standard input has no name to go by, and no text starts as a NumPy file does.
        Kind::Text if !bytes.starts_with(npy::MAGIC) => {
            return text::parse(&decode_text(&name, &bytes)?, element).map_err(
                |text::Fault { line, column, message }| format!("{name}:{line}:{column}: {message}"),
            );
        }
        Kind::Npy | Kind::Text => npy::decode(&bytes, element),
    };
    elements.map_err(|fault| format!("{name}: {fault}"))
}

/// What a file of this name holds for these elements.
pub fn encode(path: &Path, element: DataType, bytes: &[u8]) -> Result<Vec<u8>, String> {
    match Kind::of(path) {
        Kind::Npy => npy::encode(bytes, element),
        Kind::Raw => Ok(bytes.to_vec()),
        Kind::Text => Ok(show::lines(element, bytes).into_bytes()),
    }
}

fn raw(bytes: Vec<u8>, element: DataType) -> Result<Vec<u8>, String> {
    let (length, size) = (bytes.len(), element.size_bytes());
    if bytes.starts_with(npy::MAGIC) {
        return Err("this is a NumPy file, so its name must end in .npy".to_owned());
    }
    if length % size != 0 {
        return Err(format!("{length} bytes are not a whole number of `{element}` elements of {size} bytes"));
    }
    Ok(bytes)
}
