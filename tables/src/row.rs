//! Views of the line that a reader is at.

use std::ops::Range;

use crate::{Error, Place, Shown};

/// One line, without its end.
#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// From 1.
    pub number: u64,
    /// What comes before the comment.
    pub data: &'a [u8],
    /// The comment, from its mark. It is empty if there is none.
    pub comment: &'a [u8],
    pub(crate) text: &'a [u8],
}

impl Line<'_> {
    /// Whether the data is only blanks, commas and semicolons, like a spreadsheet's empty row.
    #[inline]
    pub fn is_blank(&self) -> bool {
        self.data.iter().all(|byte| byte.is_ascii_whitespace() || matches!(byte, b',' | b';'))
    }

    /// Where `part`, which is a slice of the data or the comment, starts.
    pub fn place(&self, part: &[u8]) -> Place {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        place_in(self.number, &self.text[..offset.min(self.text.len())])
    }
}

/// The place of what follows `before`, which starts the line `number`.
pub fn place_in(number: u64, before: &[u8]) -> Place {
    let place = Place::after(before);
    Place { line: number + place.line - 1, ..place }
}

/// Where a cell is.
#[derive(Debug)]
pub struct Span {
    /// Its start in the line.
    pub offset: usize,
    /// Its bytes among the row's.
    pub bytes: Range<usize>,
    pub is_quoted: bool,
}

/// The cells of a line.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The line, with those that a quoted cell runs on to.
    pub line: Line<'a>,
    pub(crate) bytes: &'a [u8],
    pub(crate) spans: &'a [Span],
}

impl<'a> Row<'a> {
    /// The count of cells. `1,2,` has three.
    #[inline]
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there is no cell, not even an empty one.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The count of cells, less the empty ones at the end that are not quoted.
    #[inline]
    pub fn filled_len(&self) -> usize {
        self.spans.iter().rposition(|span| span.is_quoted || !span.bytes.is_empty()).map_or(0, |at| at + 1)
    }

    /// One cell. One that the row lacks is empty, and stands at the end of the data.
    #[inline]
    pub fn cell(&self, index: usize) -> Cell<'a> {
        let (bytes, is_quoted, before) = match self.spans.get(index) {
            Some(span) => (&self.bytes[span.bytes.clone()], span.is_quoted, &self.line.text[..span.offset]),
            None => (&[][..], false, self.line.data.trim_ascii_end()),
        };
        Cell { bytes: bytes.trim_ascii(), is_quoted, line: self.line.number, before }
    }

    /// Every cell.
    #[inline]
    pub fn cells(&self) -> impl ExactSizeIterator<Item = Cell<'a>> + Clone + use<'a> {
        let row = *self;
        (0..row.len()).map(move |index| row.cell(index))
    }
}

/// One cell of a row.
#[derive(Clone, Copy, Debug)]
pub struct Cell<'a> {
    /// Its contents, without quotes and the blanks around them.
    pub bytes: &'a [u8],
    /// Whether it stood in quotes.
    pub is_quoted: bool,
    line: u64,
    before: &'a [u8],
}

impl<'a> Cell<'a> {
    /// Where it starts. This counts the characters before it.
    pub fn place(&self) -> Place {
        place_in(self.line, self.before)
    }

    /// The contents as a string.
    ///
    /// # Errors
    /// If they are not UTF-8, or have lost a character, so that two cells that differed might now be equal.
    pub fn text(&self) -> Result<&'a str, Error> {
        let text = str::from_utf8(self.bytes).ok().filter(|text| !text.contains(char::REPLACEMENT_CHARACTER));
        text.ok_or_else(|| {
            let message = format!("{} is damaged or not UTF-8; save the file as UTF-8", Shown(self.bytes));
            Error::syntax(self.place(), message)
        })
    }
}
