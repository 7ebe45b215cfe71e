//! What is wrong with a graph file, and where.

use twinlane_tables::{ErrorKind, Place};

/// A fault in a graph file.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {}, column {}: {message}", place.line, place.column)]
pub struct FileError {
    place: Place,
    kind: FileErrorKind,
    message: String,
    remedy: Option<Remedy>,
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

/// Which of the [`ReadOptions`](crate::ReadOptions) may settle a [`FileError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Remedy {
    /// State the format.
    Format,
    /// Name the columns.
    Columns,
    /// State whether the first row is a header.
    Header,
    /// Allow more nodes.
    MaxNodes,
}

impl FileError {
    pub(crate) fn new(place: Place, kind: FileErrorKind, message: impl Into<String>) -> Self {
        Self { place, kind, message: message.into(), remedy: None }
    }

    pub(crate) fn syntax(place: Place, message: impl Into<String>) -> Self {
        Self::new(place, FileErrorKind::Syntax, message)
    }

    pub(crate) fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    /// Not `From`, which would put the other crate's type in the API.
    pub(crate) fn of_text(error: twinlane_tables::Error) -> Self {
        let kind = match error.kind {
            ErrorKind::Io(kind) => FileErrorKind::Io(kind),
            ErrorKind::NotText => FileErrorKind::Unsupported,
            ErrorKind::Syntax => FileErrorKind::Syntax,
        };
        Self::new(error.place, kind, error.message)
    }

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

    /// The option that the message ends by asking for, if it does.
    pub fn remedy(&self) -> Option<Remedy> {
        self.remedy
    }
}
