//! What a line near the top of a table looks like.

use twinlane_tables::{MISSING_VALUES, Row, Separator};

use crate::{Request, number};

/// What people write where a value is missing, and pandas for a time.
const PLACEHOLDERS: [&str; 9] =
    ["n.a.", "nil", "missing", "undefined", "unknown", "pending", "TBD", "TBA", "NaT"];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It starts with a number.
    Numbers,
    /// It has a value, or something like one, further on: a row with a label, or a title with a date.
    Mixed,
    /// Mixed, but written as a heading is, like `Sensor 2`.
    Heading,
    /// A blank cell and whole numbers, as pandas heads columns with `,0,1` or `,2020,2021`.
    Numbered,
    Words,
    /// Only `""`, as a blank row is written when cells are quoted.
    Empty,
    /// It has the name of a column that the user picked.
    Picked,
}

pub fn kind_of(row: &Row<'_>, separator: Separator, request: &Request<'_>) -> Kind {
    let is_spaced = separator == Separator::Blanks;
    // A number picks by position, unless there is no such position.
    let is_name = |column: &&&str| !column.parse().is_ok_and(|position: usize| position <= row.len());
    let mut names = request.choices.columns.iter().filter(is_name);
    let is_cell = |name: &str| !is_spaced && row.cells().any(|cell| cell.bytes == name.as_bytes());
    let is_line = |name: &str| row.line.data.trim_ascii() == name.as_bytes() && !number::is_number(name);
    if names.any(|name| is_cell(name) || is_line(name)) {
        return Kind::Picked;
    }
    let are_whole = || row.cells().skip(1).all(|cell| is_whole(cell.bytes));
    if !is_spaced && row.len() > 1 && row.cell(0).bytes.is_empty() && are_whole() {
        return Kind::Numbered;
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

/// The cells that are like values, if all are years.
pub fn years(row: &Row<'_>) -> Vec<u16> {
    let cells = row.cells().map(|cell| String::from_utf8_lossy(cell.bytes));
    let values = cells.filter(|cell| !cell.is_empty() && Likeness::of(cell) == Likeness::Value);
    let years = values.map(|cell| cell.parse().ok().filter(|year| (1900..2100).contains(year)));
    years.collect::<Option<_>>().unwrap_or_default()
}

fn is_whole(cell: &[u8]) -> bool {
    !cell.is_empty() && cell.iter().all(u8::is_ascii_digit)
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
        // In other cases, `Na` and `Null` are likely names.
        let is_marker = MISSING_VALUES.iter().any(|word| *word == cell || word.to_ascii_lowercase() == cell)
            || PLACEHOLDERS.contains(&cell)
            || cell.chars().all(|c| "-\u{2013}\u{2014}?.*".contains(c))
            || (cell.starts_with('#') && cell.len() > 2 && !cell.contains(char::is_lowercase));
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
