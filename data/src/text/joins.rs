//! Whether the commas and spaces between digits are inside numbers, as in `1,500`, or divide them.

use twinlane_tables::{Cell, Error, Separator, Shown};

use super::notation::Sample;
use super::rows::{Origin, Rows, is_phrase, split};
use crate::request::NO_SEPARATOR;
use crate::{Mark, Request};

pub enum Reading {
    OneNumber,
    Several,
    Either,
}

/// The cells that have commas or spaces within them, all of which can be numbers.
pub struct Joins {
    /// What divides such cells.
    pub separator: Separator,
    first: Sample,
    cells: usize,
    has_comma: bool,
    has_space: bool,
    has_point: bool,
    /// Whether every one is a number with a decimal point, and with a decimal comma.
    fits_point: bool,
    fits_comma: bool,
    /// `1,050`
    has_leading_zero: bool,
    /// The cells differ in how many parts they have, as columns would not.
    is_ragged: bool,
    has_brackets: bool,
}

impl Joins {
    /// The widest cells that can be numbers, if the rows have any with a comma or a space.
    pub fn find(rows: &Rows<'_>, strongest: Separator, request: &Request<'_>) -> Result<Option<Self>, Error> {
        let separators: &[Separator] = match strongest {
            _ if !rows.text.contains(&b',') && !rows.text.contains(&b' ') => &[],
            Separator::COMMA => &[NO_SEPARATOR, Separator::Blanks],
            Separator::Blanks => &[NO_SEPARATOR],
            _ => &[strongest],
        };
        let mut surveys = separators.iter().map(|&separator| Self::survey(rows, separator, request));
        surveys.find_map(Result::transpose).transpose()
    }

    fn survey(rows: &Rows<'_>, separator: Separator, request: &Request<'_>) -> Result<Option<Self>, Error> {
        let mut joins = Self {
            separator,
            first: None,
            cells: 0,
            has_comma: false,
            has_space: false,
            has_point: false,
            fits_point: true,
            fits_comma: true,
            has_leading_zero: false,
            is_ragged: false,
            has_brackets: false,
        };
        let (mut first_count, mut has_words) = (None, false);
        rows.for_each_line(|reader| {
            if (joins.fits_point || joins.fits_comma) && !reader.line().is_blank() {
                for cell in reader.row(separator)?.cells().filter(|cell| !cell.bytes.is_empty()) {
                    let count = if cell.is_quoted { Some(0) } else { joins.note(&cell, rows.origin) };
                    has_words |= count.is_none();
                    joins.is_ragged |= count.is_some_and(|count| *first_count.get_or_insert(count) != count);
                    joins.cells += 1;
                }
            }
            Ok(())
        })?;
        // Beside `1,5;`, what is no number is a label or a slip, and gets its own message.
        let forgives_words = joins.has_separator() && joins.has_comma;
        let fits_comma = joins.fits_comma && request.choices.decimal != Some(Mark::Point);
        let are_numbers = (joins.fits_point || fits_comma) && (!has_words || forgives_words);
        Ok((are_numbers && joins.first.is_some()).then_some(joins))
    }

    /// Gives how many commas and spaces the cell has within it, unless it is words with spaces.
    fn note(&mut self, cell: &Cell<'_>, origin: Origin) -> Option<usize> {
        let listed = without_list_comma(cell.bytes, self.separator);
        let mut bare = listed;
        while let [b'[' | b'{' | b'(', rest @ ..] | [rest @ .., b']' | b'}' | b')'] = bare {
            bare = rest;
        }
        self.has_brackets |= bare.len() < if origin == Origin::Typed { cell.bytes } else { listed }.len();
        let [commas, spaces] = [b',', b' '].map(|mark| bare.iter().filter(|&&byte| byte == mark).count());
        if commas + spaces == 0 {
            return Some(0);
        }
        let [with_point, with_comma] = [Mark::Point, Mark::Comma].map(|mark| mark.respell(bare).is_some());
        if commas == 0 && !with_point && !with_comma {
            return None;
        }
        self.first.get_or_insert_with(|| (cell.place(), bare.to_vec()));
        self.has_comma |= commas > 0;
        self.has_space |= spaces > 0;
        self.has_point |= bare.contains(&b'.');
        self.fits_point &= with_point;
        self.fits_comma &= with_comma;
        self.has_leading_zero |= bare.windows(2).any(|pair| matches!(pair, [b',' | b' ', b'0']));
        Some(commas + spaces)
    }

    fn has_separator(&self) -> bool {
        !matches!(self.separator, NO_SEPARATOR | Separator::Blanks)
    }

    /// This is the rule in the manual, in its order.
    pub fn reading(&self, rows: &Rows<'_>, request: &Request<'_>) -> Reading {
        let (stated, is_float) = (request.choices.decimal, request.lane().value_type().is_float());
        let is_padded = self.fits_point && self.has_leading_zero;
        if self.has_brackets {
            return if is_padded && stated.is_none() { Reading::Either } else { Reading::Several };
        }
        if self.has_comma && stated == Some(Mark::Comma) {
            return Reading::OneNumber;
        }
        if let Some(reading) = self.by_header(rows) {
            return reading;
        }

        let is_headed = self.separator == NO_SEPARATOR && rows.close_header().is_some();
        let is_table = rows.origin == Origin::Table;
        if !self.fits_point && !is_float {
            let is_doubtful = is_headed || (is_table && self.has_separator());
            return if is_doubtful { Reading::Either } else { Reading::Several };
        }
        let may_be_decimal = self.fits_comma && is_float && (self.cells > 1 || is_headed || self.has_space);
        let has_fraction = self.separator != NO_SEPARATOR && (self.has_point || stated.is_some());
        let signs = [
            self.has_separator() || (self.has_comma && self.has_space),
            self.has_comma && (may_be_decimal || has_fraction),
            is_padded,
            self.fits_point && self.is_ragged && (self.has_comma || is_table),
            is_headed,
        ];
        match signs.into_iter().filter(|&sign| sign).count() {
            0 => Reading::Several,
            1 => Reading::Either,
            _ => Reading::OneNumber,
        }
    }

    /// What a header shows that has a name for each cell of one of the readings.
    fn by_header(&self, rows: &Rows<'_>) -> Option<Reading> {
        let (header, first) = (&rows.close_header()?.text, &rows.first.1);
        let own = Separator::of(header);
        let [names, cells] = [header, first].map(|line| split(line, own).len());
        let is_plain = !self.has_comma && rows.origin == Origin::List;
        match own {
            // `Gewicht, kg`
            Separator::COMMA if names == cells => Some(Reading::Either),
            Separator::Blanks if self.separator == Separator::Blanks => {
                (names == cells).then_some(Reading::OneNumber)
            }
            Separator::Blanks if self.separator == NO_SEPARATOR => match names {
                // R's row names, or thousands.
                1 if is_plain && cells == 2 && first.starts_with(b"1 ") && !self.is_ragged => {
                    Some(Reading::Either)
                }
                1 => Some(Reading::OneNumber),
                _ => (is_plain && names == cells && !is_phrase(header)).then_some(Reading::Several),
            },
            _ => None,
        }
    }

    pub fn name_both(self, strongest: Separator, request: &Request<'_>) -> Error {
        let (place, cell) = self.first.expect("only a cell that was seen is in doubt");
        let mark = if self.fits_point { Mark::Point } else { Mark::Comma };
        let parts = cell.split(|byte| b", ".contains(byte)).map(|part| Shown(part).to_string());
        let add = |value: &dyn std::fmt::Display| format!("add {}", request.option("separator", value));
        let (for_one, for_several) = match self.separator {
            _ if self.has_brackets => ("write it so".to_owned(), add(&"any")),
            NO_SEPARATOR => (add(&"none"), add(&strongest)),
            separator => (add(&separator), add(&"any")),
        };
        let message = format!(
            "{} may be one number, {}, or several, {}; for the first, {for_one}, and for the second, {for_several}",
            Shown(&cell),
            Shown(&mark.respell(&cell).unwrap_or_default()),
            Vec::from_iter(parts.take(8)).join(" and ")
        );
        Error::syntax(place, message)
    }
}

/// Between blanks, a cell may end in the comma of a list.
pub fn without_list_comma(cell: &[u8], separator: Separator) -> &[u8] {
    cell.strip_suffix(b",").filter(|_| separator == Separator::Blanks).unwrap_or(cell)
}
