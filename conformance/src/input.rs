//! The files that a command reads. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;

use crate::terminal::wrong_usage;

/// Whether this is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the file.
pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// Ends the process if standard input is among the paths twice, since the second would read as empty.
pub fn check_stdin_is_named_once(paths: impl IntoIterator<Item = impl AsRef<Path>>) {
    if paths.into_iter().filter(|path| is_standard_stream(path.as_ref())).count() > 1 {
        wrong_usage("`-` is given twice, but standard input can be read only once; put one in a file");
    }
}

/// Opens a file, to read it as a stream.
///
/// # Errors
/// Names the file, and says why it is unreadable.
pub fn open(path: &Path) -> Result<Box<dyn Read>, String> {
    if is_standard_stream(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| cannot_read(path, &error))?))
}

/// Reads a whole file.
///
/// # Errors
/// As [`open`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    open(path)?.read_to_end(&mut bytes).map_err(|error| cannot_read(path, &error))?;
    Ok(bytes)
}

/// Reads a text file, as [`decode_text`] gives it.
///
/// # Errors
/// Names the file, and says why it is unreadable or not text.
pub fn read_text(path: &Path) -> Result<String, String> {
    decode_text(&input_name(path), &read_bytes(path)?)
}

/// The text of UTF-8, or of UTF-16 with a byte-order mark. It has no mark, and its lines end in LF.
///
/// # Errors
/// Says where the bytes are neither. Other encodings can only be guessed at, so they are refused.
pub fn decode_text(name: &str, bytes: &[u8]) -> Result<String, String> {
    let refusal = |before: &str, cause: &str| {
        let (line, column) = end_of(&with_line_feeds(before));
        format!("{name}:{line}:{column}: {cause}; save the file as UTF-8 text")
    };
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((encoding_rs::UTF_8, 0));
    let (text, is_damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if text.chars().take(2).any(|character| character == '\0') {
        return Err(refusal("", "this is UTF-16 with no byte-order mark, UTF-32, or not text at all"));
    }
    if !is_damaged {
        return Ok(with_line_feeds(&text));
    }
    Err(match bytes[mark..].utf8_chunks().next().filter(|_| encoding == encoding_rs::UTF_8) {
        Some(chunk) => refusal(chunk.valid(), &format!("the byte {:#04x} is not UTF-8", chunk.invalid()[0])),
        None => {
            let before = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
            refusal(before, "the UTF-16 is damaged or cut short")
        }
    })
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// The line and column, both from 1, of what follows `text`.
fn end_of(text: &str) -> (usize, usize) {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    (text.matches('\n').count() + 1, last_line.chars().count() + 1)
}

fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", input_name(path))
}
