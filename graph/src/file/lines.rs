//! A stream of bytes as lines, and a line as fields.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::{FileError, FileErrorKind, Place};

/// So that input with no line ends can't fill the memory.
const MOST_LINE_BYTES: usize = 1 << 20;

/// What a spreadsheet writes for a formula that failed. Taken as a comment, it would drop an edge.
const FAILED_CELLS: [&str; 7] = ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"];

/// Gives `visit` each line, whether LF, CRLF or CR ends it.
pub fn for_each_line(
    bytes: impl Read,
    mut visit: impl FnMut(&Line<'_>) -> Result<(), FileError>,
) -> Result<(), FileError> {
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    let mut reader = BufReader::with_capacity(1 << 16, decoded);
    let (mut text, mut number, mut follows_cr) = (Vec::new(), 1, false);
    let mut visit = |number, text: &[u8]| {
        let line = Line::new(number, text);
        visit(&line).map_err(|error| if line.is_text() { error } else { not_text(number) })
    };
    loop {
        let place = Place { line: number, column: 1 };
        let chunk = match reader.fill_buf() {
            Ok([]) => return visit(number, &text),
            Ok(chunk) => chunk,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => {
                return Err(place.error(FileErrorKind::Io(error.kind()), format!("cannot read: {error}")));
            }
        };
        let end = chunk.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
        let (length, ending) = (end.unwrap_or(chunk.len()), end.map(|end| chunk[end]));
        text.extend_from_slice(&chunk[..length]);
        reader.consume(length + usize::from(end.is_some()));
        if text.len() > MOST_LINE_BYTES {
            return Err(place.error(FileErrorKind::Syntax, "this line is over 1 MiB; write one edge a line"));
        }
        let Some(ending) = ending else { continue };
        if !(follows_cr && ending == b'\n' && text.is_empty()) {
            visit(number, &text)?;
            number += 1;
        }
        follows_cr = ending == b'\r';
        text.clear();
    }
}

fn not_text(line: u64) -> FileError {
    let message = "this is not plain text, or is UTF-16 with no byte-order mark; \
                   unpack the file if it is compressed, or save it as UTF-8";
    Place { line, column: 1 }.error(FileErrorKind::Unsupported, message)
}

/// One line, without its end.
pub struct Line<'a> {
    number: u64,
    text: &'a [u8],
    /// What comes before any comment, less the blanks and empty cells at its end.
    pub data: &'a [u8],
    /// The comment, from its `#` or `%`.
    pub comment: &'a [u8],
    /// What divides the fields, where blanks don't. A line has one, so `1,5;2` is not three numbers.
    pub separator: Option<u8>,
    has_open_quote: bool,
}

impl<'a> Line<'a> {
    fn new(number: u64, text: &'a [u8]) -> Self {
        // Files that were joined have a mark where each began.
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let (mut is_quoted, mut end, mut comment) = (false, 0, &text[text.len()..]);
        let (mut separator, mut pending) = (None, None);
        for (at, &byte) in text.iter().enumerate() {
            match byte {
                // A spreadsheet quotes a comment that has a comma.
                b'#' | b'%' if (!is_quoted || at == 1) && starts_comment(text, at) => {
                    (comment, end, is_quoted) = (&text[at..], if is_quoted { 0 } else { end }, false);
                    break;
                }
                // The semicolon is the greater, and wins.
                b',' | b';' if !is_quoted => pending = pending.max(Some(byte)),
                _ if byte.is_ascii_whitespace() => {}
                _ => (is_quoted, end, separator) = (is_quoted ^ (byte == b'"'), at + 1, pending),
            }
        }
        Self { number, text, data: &text[..end], comment, separator, has_open_quote: is_quoted }
    }

    pub fn is_text(&self) -> bool {
        !self.text.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
    }

    /// Where `part`, which is a slice of this line, starts.
    pub fn place(&self, part: &[u8]) -> Place {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        let characters = self.text.iter().take(offset).filter(|&byte| byte & 0xc0 != 0x80).count();
        Place { line: self.number, column: characters as u64 + 1 }
    }

    pub fn syntax_error(&self, part: &[u8], message: impl Into<String>) -> FileError {
        self.place(part).error(FileErrorKind::Syntax, message)
    }

    /// Stands for a field that the line lacks.
    pub fn end(&self) -> &'a [u8] {
        &self.data[self.data.len()..]
    }

    /// The fields, without their quotes and the blanks around them. Only a separator makes empty ones.
    pub fn fields(
        &self,
        separator: Option<u8>,
    ) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, FileError> {
        if self.has_open_quote {
            let quote = self.data.iter().rposition(|&byte| byte == b'"').unwrap_or(0);
            return Err(self.syntax_error(&self.data[quote..], "this quote is not closed on its line"));
        }
        let mut is_quoted = false;
        let fields = self.data.split(move |&byte| {
            is_quoted ^= byte == b'"';
            !is_quoted && separator.map_or(byte.is_ascii_whitespace(), |separator| byte == separator)
        });
        let fields = fields.filter(move |field| separator.is_some() || !field.is_empty());
        Ok(fields.map(|field| match field.trim_ascii() {
            [b'"', inner @ .., b'"'] => inner.trim_ascii(),
            bare => bare,
        }))
    }
}

fn starts_comment(text: &[u8], at: usize) -> bool {
    let (before, rest) = text.split_at(at);
    let is_percentage = before.last().is_some_and(u8::is_ascii_digit)
        && rest.starts_with(b"%")
        && rest.get(1).is_none_or(|next| b",;".contains(next));
    !is_percentage && !FAILED_CELLS.iter().any(|cell| rest.starts_with(cell.as_bytes()))
}
