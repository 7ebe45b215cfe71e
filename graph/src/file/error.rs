//! What is wrong with a graph file, and where.

use std::fmt;

/// A fault in a graph file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {message}", place.line, place.column)]
pub struct FileError {
    place: Place,
    kind: FileErrorKind,
    message: String,
}

/// The sort of a [`FileError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileErrorKind {
    /// The bytes could not be read.
    Io(std::io::ErrorKind),
    /// A line is not written as the format has it.
    Syntax,
    /// The file holds something other than a graph that can be read, such as a dense matrix.
    Unsupported,
    /// The edges don't fit the sizes that the file states.
    Inconsistent,
    /// The graph has more nodes than the reader was allowed.
    NodeLimit,
    /// No graph can be so large, or there is no memory for this one.
    TooLarge,
}

impl FileError {
    /// The line, from 1.
    pub fn line(&self) -> u64 {
        self.place.line
    }

    /// The character of that line, from 1.
    pub fn column(&self) -> u64 {
        self.place.column
    }

    /// The sort of fault.
    pub fn kind(&self) -> FileErrorKind {
        self.kind
    }

    /// What is wrong and how to mend it, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub line: u64,
    pub column: u64,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };

    pub fn error(self, kind: FileErrorKind, message: impl Into<String>) -> FileError {
        FileError { place: self, kind, message: message.into() }
    }
}

/// A file's text in a message: ticked, cut short, and with what a terminal would act on or hide escaped.
pub struct Shown<'a>(pub &'a [u8]);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_BYTES: usize = 40;
        let (head, tail) = self.0.split_at(self.0.len().min(MOST_BYTES));
        let ellipsis = if tail.is_empty() { "" } else { "..." };
        write!(f, "`{}{ellipsis}`", String::from_utf8_lossy(head).escape_debug())
    }
}
