//! Buffers as files: `.npy`, raw `.bin`, or else numbers as text.

mod npy;
mod number;
pub mod show;
pub mod text;

use std::fs;
use std::path::Path;

use twinlane::ir::DataType;
use twinlane_conformance::internal::read_text;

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
    let name = path.display();
    let contents = || fs::read(path).map_err(|error| format!("cannot read {name}: {error}"));
    match Kind::of(path) {
        Kind::Npy => npy::decode(&contents()?, element).map_err(|fault| format!("{name}: {fault}")),
        Kind::Raw => raw(contents()?, element).map_err(|fault| format!("{name}: {fault}")),
        Kind::Text => text::parse(&read_text(path)?, element)
            .map_err(|text::Fault { line, column, message }| format!("{name}:{line}:{column}: {message}")),
    }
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
