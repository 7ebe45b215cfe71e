//! The files that a command reads. `-` is standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use twinlane_tables::{Error, Place, is_gzip, is_utf16, read_all};

use crate::long_file::read_within_limits;
use crate::terminal::wrong_usage;

/// Whether this is `-`, which stands for standard input or output.
pub fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// What messages call the file.
pub fn input_name(path: &Path) -> String {
    if is_standard_stream(path) { "<stdin>".to_owned() } else { path.display().to_string() }
}

/// Ends the process if standard input or a pipe is among the paths twice, under any names, since the second
/// would read as empty.
pub fn check_stdin_is_named_once(paths: impl IntoIterator<Item = impl AsRef<Path>>) {
    let paths = Vec::from_iter(paths);
    let is_stdin =
        |path: &Path| ["-", "/dev/stdin", "/dev/fd/0"].iter().any(|name| path.as_os_str() == *name);
    for (at, path) in paths.iter().map(AsRef::as_ref).enumerate() {
        let is_same = |other: &&Path| (is_stdin(path) && is_stdin(other)) || is_one_pipe(path, other);
        if let Some(earlier) = paths[..at].iter().map(AsRef::as_ref).find(is_same) {
            let (earlier, path) = (earlier.display(), path.display());
            wrong_usage(&format!(
                "`{earlier}` and `{path}` are one stream, which can be read only once; put one in a file"
            ));
        }
    }
}

#[cfg(unix)]
fn is_one_pipe(one: &Path, other: &Path) -> bool {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    let identity = |path: &Path| {
        let file = if is_standard_stream(path) { Path::new("/dev/stdin") } else { path }.metadata().ok()?;
        (file.file_type().is_fifo() || file.file_type().is_socket()).then(|| (file.dev(), file.ino()))
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

#[cfg(not(unix))]
fn is_one_pipe(_: &Path, _: &Path) -> bool {
    false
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

/// Reads a `.lane` file, as UTF-8 text.
///
/// # Errors
/// Names the file, and says why it is unreadable or not text.
pub fn read_text(path: &Path) -> Result<String, String> {
    decode_text(&input_name(path), &read_within_limits(path)?)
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

pub(crate) fn cannot_read(path: &Path, error: &io::Error) -> String {
    format!("cannot read {}: {error}", input_name(path))
}
