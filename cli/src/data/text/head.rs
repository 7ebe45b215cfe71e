//! Where the title and the header end and the rows begin. A line that may hold a value, even a mistyped or
//! a missing one, is passed over only if a header follows it.

use twinlane_tables::{Error, Place, Row, Separator, Shown};

use super::rows::{Header, Rows, check_comment, reader, separator_of};
use super::{Division, Origin};
use crate::data::{Request, number};

/// What programs and people write where a value is missing.
const MISSING: [&str; 15] = [
    "NA",
    "na",
    "N/A",
    "n/a",
    "n.a.",
    "<NA>",
    "null",
    "NULL",
    "None",
    "none",
    "nil",
    "missing",
    "undefined",
    "NaT",
    "\\N",
];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// It starts with a number.
    Numbers,
    /// It has a value, or something like one, further on: a row with a label, or a title with a date.
    Mixed,
    /// Mixed, but written as a heading is, like `Sensor 2`.
    Heading,
    /// `,0,1,2`, as pandas heads columns that have no names.
    Counting,
    Words,
    /// Only `""`, as a blank row is written when cells are quoted.
    Empty,
    /// It has the name of a column that the user picked.
    Picked,
}

/// A line above the one at hand.
struct Above {
    kind: Kind,
    cells: usize,
    header: Header,
}

/// The rows of a text, or none if it is empty.
pub fn find_rows<'a>(
    text: &'a [u8],
    origin: Origin,
    request: &Request<'_>,
) -> Result<Option<Rows<'a>>, Error> {
    let mut reader = reader(text);
    let (mut hint, mut comment, mut above) = (None, Vec::new(), None::<Above>);
    let (mut from_first_mixed, mut first_words) = (None, None);
    while reader.advance()? {
        let line = reader.line();
        if line.is_blank() {
            match &mut above {
                _ if !line.comment.is_empty() => comment = line.comment[1..].to_vec(),
                Some(above) => _ = above.header.gap.get_or_insert_with(|| (line.number, line.data.to_vec())),
                None => {}
            }
            above.as_ref().map_or(Ok(()), |_| check_comment(&line))?;
            continue;
        }
        if let Some(hinted) = Separator::hinted(line.data).filter(|_| above.is_none()) {
            hint = Some(hinted);
            continue;
        }
        let separator = match request.choices.separator {
            Some(Division::Cells(stated)) => stated,
            _ => hint.unwrap_or_else(|| separator_of(line.data)),
        };
        let row = reader.row(separator)?;
        let kind = if origin == Origin::Typed { Kind::Numbers } else { kind_of(&row, separator, request) };
        let rows_under = |header: Option<Header>| {
            let first = (row.line.number, row.line.data.to_vec());
            Rows { text, origin, hint, header, comment: comment.clone(), first }
        };
        let header = above.as_ref().map(|above| above.header.clone());
        if above.as_ref().is_some_and(|above| is_header_of(above, kind, &row, separator)) {
            return Ok(Some(rows_under(header)));
        }
        let has_title = header.is_some();
        match kind {
            Kind::Numbers => return Ok(from_first_mixed.or_else(|| Some(rows_under(None)))),
            Kind::Words | Kind::Picked => {
                first_words.get_or_insert_with(|| (row.line.number, row.line.data.to_vec()));
            }
            _ => _ = from_first_mixed.get_or_insert_with(|| rows_under(header)),
        }
        let header = Header { text: row.line.data.to_vec(), gap: None, has_title };
        above = Some(Above { kind, cells: row.filled_len(), header });
    }
    match (from_first_mixed, first_words) {
        (None, Some((line, words))) => {
            let message = format!(
                "expected a number of type `{}`, found {}; the file has words, and no numbers under them",
                request.element,
                Shown(words.trim_ascii())
            );
            Err(Error::syntax(Place { line, column: 1 }, message))
        }
        (rows, _) => Ok(rows),
    }
}

/// Whether `row` is the first, with its header above it.
fn is_header_of(above: &Above, kind: Kind, row: &Row<'_>, separator: Separator) -> bool {
    let is_as_wide = above.cells == row.filled_len();
    match (above.kind, kind) {
        (Kind::Picked, _) | (Kind::Words, Kind::Numbers) => true,
        (Kind::Words, Kind::Mixed) => is_as_wide && above.cells > 1 && separator != Separator::Blanks,
        // A row of labels and blank cells.
        (Kind::Words, Kind::Words) => {
            let is_under = above.header.gap.is_none() && above.cells == row.len();
            is_under && row.cells().skip(1).any(|cell| cell.bytes.is_empty() && !cell.is_quoted)
        }
        (Kind::Heading, Kind::Numbers) => !is_as_wide,
        (Kind::Counting, _) => {
            let index = String::from_utf8_lossy(row.cell(0).bytes);
            index == "0" || !(index.is_empty() || number::is_number(&index))
        }
        _ => false,
    }
}

fn kind_of(row: &Row<'_>, separator: Separator, request: &Request<'_>) -> Kind {
    let is_spaced = separator == Separator::Blanks;
    // A number picks by position, unless there is no such position.
    let is_name = |column: &&&str| !column.parse().is_ok_and(|position: usize| position <= row.len());
    let mut names = request.choices.columns.iter().filter(is_name);
    if !is_spaced && names.any(|name| row.cells().any(|cell| cell.bytes == name.as_bytes())) {
        return Kind::Picked;
    }
    let counts = || row.cells().skip(1).enumerate().all(|(at, cell)| cell.bytes == at.to_string().as_bytes());
    if !is_spaced && row.len() > 1 && row.cell(0).bytes.is_empty() && counts() {
        return Kind::Counting;
    }
    let Some(lead) = row.cells().find(|cell| !cell.bytes.is_empty()) else { return Kind::Empty };
    if starts_with_number(&String::from_utf8_lossy(if is_spaced { row.line.data } else { lead.bytes })) {
        return Kind::Numbers;
    }
    let cells =
        row.cells().filter(|cell| !cell.bytes.is_empty()).map(|cell| String::from_utf8_lossy(cell.bytes));
    let mut likeness = cells.clone().map(|cell| Likeness::of(&cell));
    if likeness.clone().all(|like| like != Likeness::Value) && likeness.any(|like| like == Likeness::Word) {
        return Kind::Words;
    }
    let is_capitalised = matches!(lead.bytes, [b'A'..=b'Z', b'a'..=b'z', b'a'..=b'z', ..]);
    let is_heading = is_spaced
        && is_capitalised
        && Likeness::of(&String::from_utf8_lossy(lead.bytes)) == Likeness::Word
        && !cells.clone().any(|cell| has_fraction(&cell));
    if is_heading { Kind::Heading } else { Kind::Mixed }
}

/// `2024 results` does not.
fn starts_with_number(text: &str) -> bool {
    let mut words =
        text.split(|c: char| c.is_whitespace() || ",;[]{}()".contains(c)).filter(|word| !word.is_empty());
    let is_prose = |word: &str| {
        word.chars().take(4).filter(|c| c.is_alphabetic()).count() == 4 && !number::is_number(word)
    };
    words.next().is_none_or(number::is_number) && !words.any(is_prose)
}

fn has_fraction(text: &str) -> bool {
    text.as_bytes().windows(3).any(|part| matches!(part, [b'0'..=b'9', b'.' | b',', b'0'..=b'9']))
}

/// How much a cell is like a value.
#[derive(Clone, Copy, PartialEq)]
enum Likeness {
    /// A number, or meant as one: `1.5kg`, `$2`, `n/a`.
    Value,
    /// A slip or a name: `l.5`, `O2`, `PM2.5`, `2theta`. It is a name if there are words beside it.
    Either,
    Word,
}

impl Likeness {
    fn of(cell: &str) -> Self {
        let is_marker = MISSING.contains(&cell)
            || cell.chars().all(|c| "-\u{2013}\u{2014}?.*".contains(c))
            || cell.strip_prefix('#').is_some_and(|rest| rest.starts_with(char::is_uppercase));
        if is_marker || number::is_number(cell) {
            return Self::Value;
        }
        let Some(first_digit) = cell.find(char::is_numeric) else { return Self::Word };
        let starts_with_digits = !cell[..first_digit].contains(char::is_alphabetic);
        let mut letters = cell.chars().filter(|c| c.is_alphabetic());
        let has_few_letters = letters.clone().count() <= 3;
        if starts_with_digits && (has_few_letters || has_fraction(cell)) {
            Self::Value
        } else if starts_with_digits
            || (has_few_letters && has_fraction(cell))
            || letters.all(|c| "OoIl".contains(c))
        {
            Self::Either
        } else {
            Self::Word
        }
    }
}
