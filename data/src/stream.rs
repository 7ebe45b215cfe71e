//! The bytes of a file that may be a pipe.

use std::io::{self, Cursor, Read};

/// The first bytes of a file, and all of it.
pub fn peek(mut file: impl Read) -> io::Result<(Vec<u8>, impl Read)> {
    let head = whole(file.by_ref().take(16))?;
    Ok((head.clone(), Cursor::new(head).chain(file)))
}

pub fn whole(mut file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
