//! The rows of a text, which are gone through once for each question about them.

use encoding_rs::WINDOWS_1252;
use twinlane_tables::{Error, Place, Reader, Row, Separator};

use crate::number;

/// Where a text comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The command line, or a file that should be something other than text. It has no header.
    Typed,
    /// A file whose name says nothing, in which blank lines and tabs may be only layout.
    List,
    /// A `.csv` or `.tsv` file.
    Table,
}

pub struct Rows<'a> {
    pub text: &'a [u8],
    pub origin: Origin,
    /// What a line `sep=` states.
    pub hint: Option<Separator>,
    /// The last line of words above the rows. It may turn out to be a title.
    pub header: Option<Header>,
    /// The last comment above the rows, where `numpy.savetxt` puts a header.
    pub comment: Vec<u8>,
    /// The number of the first row's line, and its data.
    pub first: (u64, Vec<u8>),
}

#[derive(Clone)]
pub struct Header {
    pub text: Vec<u8>,
    /// The first blank line between it and the rows, and its data.
    pub gap: Option<(u64, Vec<u8>)>,
}

/// What the first column holds, which tells whether it can be an index.
#[derive(Clone, Copy, PartialEq)]
pub enum FirstColumn {
    /// Whole numbers that count up by one from this.
    Counts(u64),
    Whole,
    Labels,
    Values,
}

impl Rows<'_> {
    /// Visits each line from the first row on, blank ones too.
    pub fn for_each_line(
        &self,
        mut visit: impl FnMut(&mut Reader<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut reader = reader(self.text);
        while reader.advance()? {
            if reader.line().number >= self.first.0 {
                visit(&mut reader)?;
            }
        }
        Ok(())
    }

    /// Visits each row that is not blank.
    pub fn for_each(&self, separator: Separator, mut visit: impl FnMut(Row<'_>)) -> Result<(), Error> {
        self.for_each_line(|reader| {
            if !reader.line().is_blank() {
                visit(reader.row(separator)?);
            }
            Ok(())
        })
    }

    pub fn first_column(&self, separator: Separator) -> Result<FirstColumn, Error> {
        use FirstColumn::{Counts, Labels, Values, Whole};
        let (mut column, mut count) = (None, 0);
        self.for_each(separator, |row| {
            let cell = String::from_utf8_lossy(row.cell(0).bytes);
            column = Some(match (column, cell.parse::<u64>()) {
                (None, Ok(start)) => Counts(start),
                (Some(Counts(start)), Ok(next)) if next.checked_sub(count) == Some(start) => Counts(start),
                (Some(Counts(_) | Whole), Ok(_)) => Whole,
                (None | Some(Labels), _)
                    if !cell.is_empty() && !number::is_number(&cell.replace(',', "")) =>
                {
                    Labels
                }
                _ => Values,
            });
            count += 1;
        })?;
        // A lone 1 is too common a value to show that rows are counted.
        Ok(if (column, count) == (Some(Counts(1)), 1) { Whole } else { column.unwrap_or(Values) })
    }

    /// The header, if it stands right above the rows.
    pub fn close_header(&self) -> Option<&Header> {
        self.header.as_ref().filter(|header| header.gap.is_none())
    }

    /// A fault in a value. If that is in the first row, the row may be meant as a header.
    pub fn bad_value(&self, place: Place, mut message: String) -> Error {
        if message.contains("found `#") {
            message += "; if it is a comment, put a space after `#`";
        } else if place.line == self.first.0
            && self.origin != Origin::Typed
            && message.starts_with("expected")
        {
            message += "; if this line is a header or a title and not a row of values, put `# ` before it";
        }
        Error::syntax(place, message)
    }
}

pub fn reader(text: &[u8]) -> Reader<'_> {
    let mut reader = Reader::of_text(text);
    reader.set_comment_marks(b"#");
    reader.allow_marked_cells_from(1);
    reader
}

/// Whether words are written as a sentence is, like `Total sales`, and so may be one name or a title.
pub fn is_phrase(text: &[u8]) -> bool {
    matches!(text, [b'A'..=b'Z', b'a'..=b'z', ..])
        && !text.windows(2).any(|pair| matches!(pair, [b' ', b'A'..=b'Z']))
}

/// Whether a line's commas are those of prose, with a space after each, and the row's are not.
pub fn has_prose_commas(line: &[u8], row: &[u8]) -> bool {
    let spaced = |text: &[u8]| text.windows(2).filter(|pair| pair == b", ").count();
    let commas = line.iter().filter(|&&byte| byte == b',').count();
    commas > 0 && spaced(line) == commas && spaced(row) == 0
}

/// The separator of one line. One at its end counts too, since a blank cell may follow it.
pub fn separator_of(data: &[u8]) -> Separator {
    let inner = Separator::of(data);
    match data.trim_ascii_end().last() {
        Some(b';') => inner.stronger(Separator::SEMICOLON),
        Some(b',') => inner.stronger(Separator::COMMA),
        _ => inner,
    }
}

/// The cells of one line, as names. Those that are not UTF-8 are taken as Windows-1252, as Excel saves them.
pub fn split(line: &[u8], separator: Separator) -> Vec<String> {
    let name = |bytes: &[u8]| {
        let legacy = |_| WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned();
        str::from_utf8(bytes).map_or_else(legacy, str::to_owned)
    };
    let mut reader = Reader::of_text(line);
    let cells = reader
        .advance()
        .and_then(|_| Ok(reader.row(separator)?.cells().map(|cell| name(cell.bytes)).collect()));
    // A title may have a stray quote.
    cells.unwrap_or_else(|_| vec![name(line)])
}
