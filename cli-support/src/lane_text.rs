//! The text of a `.lane` file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use twinlane::ir::internal::LaneFile;
use twinlane::ir::{FileSystem, Loader};
use twinlane_tables::{Error, Place, is_gzip, is_utf16, read_all};

use crate::input::{cannot_read, input_name, open};

/// A longer file is looked at here, and again at each doubling.
const BYTES_READ_UNSEEN: usize = 128 << 20;

/// Reads the files that a `use` names, as the file of a command is read.
#[derive(Clone, Copy, Debug)]
pub struct SavedFiles;

impl Loader for SavedFiles {
    fn load(&self, path: &Path) -> io::Result<String> {
        read_text(path).map_err(io::Error::other)
    }

    fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        FileSystem.resolve(path)
    }
}

/// Reads a `.lane` file, as UTF-8 text.
///
/// # Errors
/// Names the file, and says why it is unreadable or not text.
pub fn read_text(path: &Path) -> Result<String, String> {
    decode_text(&input_name(path), &read_within_limits(path)?)
}

/// Reads no further than it takes to see that the kernel is past a limit.
fn read_within_limits(path: &Path) -> Result<Vec<u8>, String> {
    let (mut input, mut bytes) = (open(path)?, Vec::new());
    loop {
        let wanted = bytes.len().max(BYTES_READ_UNSEEN);
        let read = input.by_ref().take(wanted as u64).read_to_end(&mut bytes);
        if read.map_err(|error| cannot_read(path, &error))? < wanted {
            return Ok(bytes);
        }
        // Only UTF-16 needs a copy. Faults of the encoding are told once the file is whole.
        let narrowed = is_utf16(&bytes).then(|| read_all(&bytes[..]).unwrap_or_default());
        let start = String::from_utf8_lossy(narrowed.as_ref().unwrap_or(&bytes));
        LaneFile::check_start(&input_name(path), &start).map_err(|error| error.to_string())?;
    }
}

/// The text of UTF-8, or of UTF-16 with a byte-order mark. It has no mark, and its lines end in LF.
/// A comment may hold any bytes.
///
/// # Errors
/// Says where other bytes are neither. A guess at their encoding could make one name of two.
pub fn decode_text(name: &str, bytes: &[u8]) -> Result<String, String> {
    let placed = |error: Error| format!("{name}:{error}");
    // A few packed bytes could claim gigabytes before any limit of the language is reached.
    let text = if is_gzip(bytes) { Err(Error::not_text(Place::START)) } else { read_all(bytes) };
    let text = text.map_err(placed)?;
    if text.iter().take(2).any(|&byte| byte == 0) {
        return Err(placed(Error::not_text(Place::START)));
    }
    let is_wide = is_utf16(bytes);
    let text = match String::from_utf8(text) {
        Ok(text) if !(is_wide && text.contains(char::REPLACEMENT_CHARACTER)) => return Ok(text),
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let lossy = String::from_utf8_lossy(&text);
    let Some(at) = first_lost_outside_comments(&lossy) else { return Ok(lossy.into_owned()) };
    let cause = if is_wide { "the UTF-16 is damaged or cut short" } else { "this character is not UTF-8" };
    let place = Place::after(&lossy.as_bytes()[..at]);
    Err(placed(Error::syntax(place, format!("{cause}; save the file as UTF-8 text"))))
}

/// Where `.lane` text first has the replacement character, other than in a comment.
fn first_lost_outside_comments(text: &str) -> Option<usize> {
    let (mut characters, mut quote, mut is_escaped) = (text.chars(), None, false);
    loop {
        let rest = characters.as_str();
        let comment = [("//", "\n"), ("/*", "*/")].into_iter().find(|(start, _)| rest.starts_with(start));
        if let Some((start, end)) = comment.filter(|_| quote.is_none()) {
            characters = rest[start.len()..].split_once(end)?.1.chars();
            continue;
        }
        let character = characters.next()?;
        match character {
            char::REPLACEMENT_CHARACTER => return Some(text.len() - rest.len()),
            '"' | '`' if quote.is_none() => quote = Some(character),
            _ if quote == Some(character) && !is_escaped => quote = None,
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
    }
}
