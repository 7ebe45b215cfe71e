//! A stream as lines, and a line as cells.

use std::io::{self, BufRead, BufReader, Read};

use csv_core::{ReadFieldResult, Terminator};

use crate::row::{Span, place_in};
use crate::{Error, Line, Place, Row, Separator, comment, decoded};

/// Reads a file line by line, in memory that follows its longest line.
pub struct Reader<'a> {
    source: Box<dyn BufRead + 'a>,
    most_line_bytes: usize,
    comment_marks: &'static [u8],
    marked_cells_from: u64,
    quoting: bool,
    lines_read: u64,
    follows_cr: bool,

    /// The current line, with those that a quoted cell runs on to.
    text: Vec<u8>,
    number: u64,
    data_end: usize,
    comment_start: usize,

    /// One for each separator so far, since they are slow to build.
    parsers: Vec<(Separator, csv_core::Reader)>,
    cell_bytes: Vec<u8>,
    spans: Vec<Span>,
}

impl<'a> Reader<'a> {
    /// Starts before the first line of the [decoded] bytes. It does its own buffering.
    ///
    /// # Errors
    /// If the first bytes can't be read.
    pub fn new(bytes: impl Read + 'a) -> Result<Self, Error> {
        let source = decoded(bytes).map_err(|error| Error::io(Place::START, &error))?;
        Ok(Self::from_source(Box::new(BufReader::with_capacity(1 << 16, source))))
    }

    /// Starts before the first line of a text that is decoded already.
    pub fn of_text(text: &'a [u8]) -> Self {
        Self::from_source(Box::new(text))
    }

    fn from_source(source: Box<dyn BufRead + 'a>) -> Self {
        Self {
            source,
            most_line_bytes: usize::MAX,
            comment_marks: &[],
            marked_cells_from: u64::MAX,
            quoting: true,
            lines_read: 0,
            follows_cr: false,
            text: Vec::new(),
            number: 0,
            data_end: 0,
            comment_start: 0,
            parsers: Vec::new(),
            cell_bytes: Vec::new(),
            spans: Vec::new(),
        }
    }

    /// Refuses longer lines, so that input with no line ends can't fill the memory.
    pub fn limit_lines(&mut self, most_bytes: usize) {
        self.most_line_bytes = most_bytes;
    }

    /// Sets the bytes that start a comment, from the next line on. At first there are none.
    pub fn set_comment_marks(&mut self, marks: &'static [u8]) {
        self.comment_marks = marks;
    }

    /// Lets cells start with a mark, as `#rust` does, from the line `number` on. A comment there needs a
    /// blank after its mark.
    pub fn allow_marked_cells_from(&mut self, number: u64) {
        self.marked_cells_from = number;
    }

    /// Sets whether `"` quotes a cell, as it does at first.
    pub fn set_quoting(&mut self, quoting: bool) {
        self.quoting = quoting;
        self.parsers.clear();
    }

    /// Goes to the next line, whether LF, CRLF or CR ends it, and tells whether there is one.
    ///
    /// # Errors
    /// If reading fails, or the line is too long or is no text.
    pub fn advance(&mut self) -> Result<bool, Error> {
        const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
        self.text.clear();
        (self.number, self.data_end, self.comment_start) = (self.lines_read + 1, 0, 0);
        if !self.append_line()? {
            return Ok(false);
        }
        // Files that were joined have a mark where each began.
        let marks =
            self.text.chunks(BYTE_ORDER_MARK.len()).take_while(|&head| head == BYTE_ORDER_MARK).count();
        if marks > 0 {
            self.text.drain(..marks * BYTE_ORDER_MARK.len());
        }
        (self.data_end, self.comment_start) =
            comment::bounds(&self.text, self.comment_marks, self.number >= self.marked_cells_from);
        let place = Place { line: self.number, column: 1 };
        if has_controls(&self.text[..self.data_end]) {
            return Err(Error::not_text(place));
        }
        if self.text.len() > self.most_line_bytes {
            let limit = self.most_line_bytes as f64 / f64::from(1 << 20);
            return Err(Error::syntax(place, format!("this line is over {limit} MiB; write one row a line")));
        }
        Ok(true)
    }

    /// Stops early once the text is past the limit.
    fn append_line(&mut self) -> Result<bool, Error> {
        let start = self.text.len();
        let failed = |line, error: &io::Error| Error::io(Place { line, column: 1 }, error);
        while self.text.len() <= self.most_line_bytes {
            let chunk = match self.source.fill_buf() {
                Ok([]) if self.text.len() == start => return Ok(false),
                Ok([]) => break,
                Ok(chunk) => chunk,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(failed(self.lines_read + 1, &error)),
            };
            if std::mem::take(&mut self.follows_cr) && chunk[0] == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', chunk);
            let part = &chunk[..end.unwrap_or(chunk.len())];
            self.text.try_reserve(part.len()).map_err(|error| failed(self.lines_read + 1, &error.into()))?;
            self.text.extend_from_slice(part);
            self.follows_cr = end.is_some_and(|end| chunk[end] == b'\r');
            let length = part.len();
            self.source.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                break;
            }
        }
        self.lines_read += 1;
        Ok(true)
    }

    /// The current line.
    #[inline]
    pub fn line(&self) -> Line<'_> {
        let text = &self.text[..];
        Line { number: self.number, data: &text[..self.data_end], comment: &text[self.comment_start..], text }
    }

    /// The cells of the current line. Unless blanks divide them, a quoted cell may run on over more lines.
    ///
    /// # Errors
    /// If a quote is not closed, or reading fails.
    pub fn row(&mut self, separator: Separator) -> Result<Row<'_>, Error> {
        let parser = self.parser(separator);
        let is_padding = |byte: &&u8| byte.is_ascii_whitespace() && separator != Separator::Byte(**byte);
        self.spans.clear();
        let (mut at, mut has_more) = (0, false);
        loop {
            at += self.text[at..self.data_end].iter().take_while(is_padding).count();
            if at == self.data_end && !(has_more && separator != Separator::Blanks) {
                return Ok(Row { line: self.line(), bytes: &self.cell_bytes, spans: &self.spans });
            }
            (at, has_more) = self.read_cell(parser, at)?;
        }
    }

    /// The position in `parsers` of the one for `separator`.
    fn parser(&mut self, separator: Separator) -> usize {
        self.parsers.iter().position(|(known, _)| *known == separator).unwrap_or_else(|| {
            // The parser sees no line ends, so its second way to end a cell is free for the second blank.
            let (delimiter, other) = match separator {
                Separator::Blanks => (b' ', b'\t'),
                Separator::Byte(byte) => (byte, b'\n'),
            };
            let mut builder = csv_core::ReaderBuilder::new();
            builder.delimiter(delimiter).terminator(Terminator::Any(other)).quoting(self.quoting);
            self.parsers.push((separator, builder.build()));
            self.parsers.len() - 1
        })
    }

    /// Adds the cell at `offset`. Gives where the next one starts, and whether a separator promises one.
    fn read_cell(&mut self, parser: usize, offset: usize) -> Result<(usize, bool), Error> {
        let start = self.spans.last().map_or(0, |span| span.bytes.end);
        let (mut at, mut end) = (offset, start);
        let has_more = loop {
            if self.cell_bytes.len() <= self.data_end + 1 {
                self.cell_bytes.resize(self.data_end + 2, 0);
            }
            let (separator, csv) = &mut self.parsers[parser];
            if at < self.data_end {
                let (result, read, written) =
                    csv.read_field(&self.text[at..self.data_end], &mut self.cell_bytes[end..]);
                (at, end) = (at + read, end + written);
                if matches!(result, ReadFieldResult::Field { .. }) {
                    break true;
                }
            }
            // The end of the line, which is part of the cell only within quotes.
            let is_spaced = *separator == Separator::Blanks;
            let ending = if let Separator::Byte(byte) = *separator { byte } else { b' ' };
            if matches!(
                csv.read_field(&[ending], &mut self.cell_bytes[end..]).0,
                ReadFieldResult::Field { .. }
            ) {
                break false;
            }
            self.cell_bytes[end] = b'\n';
            (at, end) = (at + 1, end + 1);
            if is_spaced || !self.run_on()? {
                self.parsers[parser].1.reset();
                return Err(Error::syntax(
                    place_in(self.number, &self.text[..offset]),
                    "this quote is not closed",
                ));
            }
        };
        let typed = self.text[offset..at - usize::from(has_more)].trim_ascii_end();
        let is_opened = self.quoting && typed.starts_with(b"\"");
        let is_quoted = is_opened && typed.ends_with(b"\"");
        // The parser would make `12` of `"1"2`.
        if is_opened && !is_quoted {
            end = start + typed.len();
            self.cell_bytes[start..end].copy_from_slice(typed);
        }
        self.spans.push(Span { offset, bytes: start..end, is_quoted });
        Ok((at, has_more))
    }

    /// Adds the next line to the current one, if there is one and it fits.
    fn run_on(&mut self) -> Result<bool, Error> {
        if self.data_end < self.text.len() {
            return Ok(false);
        }
        self.text.push(b'\n');
        let is_added = self.append_line()? && self.text.len() <= self.most_line_bytes;
        (self.data_end, self.comment_start) = (self.text.len(), self.text.len());
        Ok(is_added)
    }
}

fn has_controls(text: &[u8]) -> bool {
    // With no early exit, this runs on vectors.
    text.iter().fold(false, |found, &byte| found | (byte < b' ' && byte != b'\t' && byte != b'\x0c'))
}
