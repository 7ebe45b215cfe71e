//! The rows of a text, which are gone through once for each question about them.

use encoding_rs::WINDOWS_1252;
use twinlane_tables::{Error, Line, Place, Reader, Row, Separator, Shown};

use super::Origin;

/// Takes a line as one cell, since no text has this control character.
pub const NO_SEPARATOR: Separator = Separator::Byte(0x1f);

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
    /// Whether more words are above it.
    pub has_title: bool,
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
                check_comment(&reader.line())?;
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

    /// The header, if it stands right above the rows.
    pub fn close_header(&self) -> Option<&Header> {
        self.header.as_ref().filter(|header| header.gap.is_none())
    }

    /// A fault in a value. If that is in the first row, the row may be meant as a header.
    pub fn bad_value(&self, place: Place, mut message: String) -> Error {
        if place.line == self.first.0 && self.origin != Origin::Typed && message.starts_with("expected") {
            message += "; if this line is a header or a title and not a row of values, put `# ` before it";
        }
        Error::syntax(place, message)
    }
}

pub fn reader(text: &[u8]) -> Reader<'_> {
    let mut reader = Reader::of_text(text);
    reader.set_comment_marks(b"#");
    reader
}

/// Refuses what is less like a comment than like a failed formula in some language, such as `#WERT!`.
pub fn check_comment(line: &Line<'_>) -> Result<(), Error> {
    let cell = line.comment.split(|byte| b",;\t".contains(byte)).next().unwrap_or_default().trim_ascii_end();
    let is_shouted = !cell.iter().any(|byte| byte.is_ascii_lowercase() || *byte == b' ');
    if is_shouted && cell.iter().any(u8::is_ascii_uppercase) {
        let message =
            format!("expected a number, found {}; if it is a comment, put a space after `#`", Shown(cell));
        return Err(Error::syntax(line.place(cell), message));
    }
    Ok(())
}

/// The separator of one line. One at its end counts too, since a blank cell may follow it.
pub fn separator_of(data: &[u8]) -> Separator {
    let inner = Separator::of(data);
    match data.trim_ascii_end().last() {
        Some(b';') => stronger(inner, Separator::SEMICOLON),
        Some(b',') => stronger(inner, Separator::COMMA),
        _ => inner,
    }
}

pub fn stronger(one: Separator, other: Separator) -> Separator {
    let order = [Separator::TAB, Separator::SEMICOLON, Separator::COMMA, Separator::BAR];
    order.into_iter().find(|known| [one, other].contains(known)).unwrap_or(Separator::Blanks)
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
