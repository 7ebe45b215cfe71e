//! What is wrong with a file, and where.

use std::{fmt, io};

/// A fault in a file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", place.line, place.column)]
pub struct Error {
    /// Where it is.
    pub place: Place,
    /// Its sort.
    pub kind: ErrorKind,
    /// What is wrong, and how to mend it.
    pub message: String,
}

/// The sort of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The bytes could not be read or unpacked.
    Io(io::ErrorKind),
    /// The bytes are no text.
    NotText,
    /// The text is not written as it must be.
    Syntax,
}

impl Error {
    /// A fault of the kind [`ErrorKind::Syntax`].
    pub fn syntax(place: Place, message: impl Into<String>) -> Self {
        Self { place, kind: ErrorKind::Syntax, message: message.into() }
    }

    /// Says that there are control characters here.
    pub fn not_text(place: Place) -> Self {
        let message = "this is not plain text, or is UTF-32, or UTF-16 with no byte-order mark; \
                       unpack the file if it is compressed other than by gzip, or save it as UTF-8";
        Self { place, kind: ErrorKind::NotText, message: message.to_owned() }
    }

    pub(crate) fn io(place: Place, error: &io::Error) -> Self {
        Self { place, kind: ErrorKind::Io(error.kind()), message: format!("cannot read: {error}") }
    }
}

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The line, from 1.
    pub line: u64,
    /// The character of that line, from 1.
    pub column: u64,
}

impl Place {
    /// The first character of a file.
    pub const START: Self = Self { line: 1, column: 1 };

    /// The place of what follows `text`, whose lines end in LF.
    pub fn after(text: &[u8]) -> Self {
        let last_line = &text[memchr::memrchr(b'\n', text).map_or(0, |at| at + 1)..];
        let characters: usize =
            last_line.utf8_chunks().map(|chunk| chunk.valid().chars().count() + chunk.invalid().len()).sum();
        Self { line: memchr::memchr_iter(b'\n', text).count() as u64 + 1, column: characters as u64 + 1 }
    }
}

/// A file's text in a message: ticked, cut short, and with what a terminal would act on or hide escaped.
pub struct Shown<'a>(pub &'a [u8]);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_BYTES: usize = 40;
        let (head, tail) = self.0.split_at(self.0.len().min(MOST_BYTES));
        f.write_str("`")?;
        for chunk in head.utf8_chunks() {
            write!(f, "{}{}", chunk.valid().escape_debug(), chunk.invalid().escape_ascii())?;
        }
        f.write_str(if tail.is_empty() { "`" } else { "...`" })
    }
}
