//! What divides the numbers. A comma or a space may do that, or be part of a number.

use std::str::FromStr;

use twinlane_tables::{Cell, Error, Separator, Shown};

use super::notation::{Mark, Sample};
use super::rows::{Header, NO_SEPARATOR, Rows, separator_of, split, stronger};
use super::{Origin, list};
use crate::data::Request;

#[derive(Clone, Copy)]
pub enum Division {
    /// A table.
    Cells(Separator),
    /// A list, in which commas, semicolons, blanks and brackets all divide.
    Any,
}

impl FromStr for Division {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "any" => Ok(Self::Any),
            "none" => Ok(Self::Cells(NO_SEPARATOR)),
            _ => text.parse().map(Self::Cells).map_err(|_| {
                "expected comma, semicolon, tab, space, one punctuation mark, `any` of the first four, or `none`"
            }),
        }
    }
}

pub fn choose(rows: &Rows<'_>, request: &Request<'_>) -> Result<Division, Error> {
    let stated = request.choices.separator.or(rows.hint.or_else(|| of_header(rows)).map(Division::Cells));
    if let Some(stated) = stated {
        return Ok(stated);
    }
    let strongest = strongest(rows)?;
    // The ways to divide the rows that leave commas or spaces within cells.
    let wider: &[Separator] = match strongest {
        Separator::COMMA => &[NO_SEPARATOR, Separator::Blanks],
        Separator::Blanks => &[NO_SEPARATOR],
        _ => &[strongest],
    };
    for &separator in wider {
        let joins = Joins::survey(rows, separator)?;
        match joins.weigh(rows, separator, request) {
            Some(Reading::OneNumber) => return Ok(Division::Cells(separator)),
            Some(Reading::Either) => return Err(joins.name_both(separator, strongest, request)),
            Some(Reading::Several) => break,
            None => {}
        }
    }
    let is_list =
        request.choices.columns.is_empty() && (rows.origin == Origin::Typed || is_list(rows, strongest)?);
    Ok(if is_list { Division::Any } else { Division::Cells(strongest) })
}

/// The header's separator, if the first row has it too.
fn of_header(rows: &Rows<'_>) -> Option<Separator> {
    let (header, first) = (&rows.close_header()?.text, &rows.first.1);
    let separator = Separator::of(header);
    let is_shared =
        separator == separator_of(first) || split(header, separator).len() == split(first, separator).len();
    (separator != Separator::Blanks && is_shared).then_some(separator)
}

fn strongest(rows: &Rows<'_>) -> Result<Separator, Error> {
    let mut strongest = Separator::Blanks;
    rows.for_each_line(|reader| {
        if !reader.line().is_blank() {
            strongest = stronger(strongest, separator_of(reader.line().data));
        }
        Ok(())
    })?;
    Ok(strongest)
}

/// Whether cells hold brackets or more separators, or the lines are one list that was wrapped after commas.
fn is_list(rows: &Rows<'_>, separator: Separator) -> Result<bool, Error> {
    let (mut has_several, mut follows_comma) = (false, true);
    let mut is_wrapped = rows.origin == Origin::List && rows.first.1.windows(2).any(|pair| pair == b", ");
    rows.for_each(separator, |row| {
        let is_several = |cell: Cell<'_>| !cell.is_quoted && cell.bytes.iter().any(list::divides);
        has_several |= row.cells().any(is_several);
        is_wrapped &= follows_comma && !row.line.data.contains(&b'"');
        follows_comma = row.line.data.ends_with(b",");
    })?;
    Ok(has_several || (is_wrapped && rows.first.1.ends_with(b",")))
}

/// What a cell with a comma or a space in it is.
enum Reading {
    OneNumber,
    Several,
    Either,
}

/// What is seen of the commas and spaces within cells.
#[derive(Default)]
struct Joins {
    first: Sample,
    cells: usize,
    /// Some cell with a comma, or with only spaces, is no one number.
    has_stray_comma: bool,
    has_stray_space: bool,
    has_comma: bool,
    has_space: bool,
    /// `1,5`, but not `1,500`.
    has_decimal_comma: bool,
    /// `1,500.5` or `1,500,000`.
    has_grouping_comma: bool,
    /// `1,500.5`
    has_grouped_fraction: bool,
    /// `1,050`
    has_leading_zero: bool,
    /// The cells differ in how many parts they have, as columns would not.
    is_ragged: bool,
    has_brackets: bool,
    /// `1,5, 2,5`
    has_spaced_comma: bool,
}

impl Joins {
    fn survey(rows: &Rows<'_>, separator: Separator) -> Result<Self, Error> {
        let (mut joins, mut first_count) = (Self::default(), None);
        if rows.text.contains(&b',') || rows.text.contains(&b' ') {
            rows.for_each_line(|reader| {
                if joins.has_stray_comma || reader.line().is_blank() {
                    return Ok(());
                }
                for cell in reader.row(separator)?.cells().filter(|cell| !cell.bytes.is_empty()) {
                    let count = if cell.is_quoted { 0 } else { joins.note(&cell, separator) };
                    joins.is_ragged |= *first_count.get_or_insert(count) != count;
                    joins.cells += 1;
                }
                Ok(())
            })?;
        }
        Ok(joins)
    }

    /// Gives how many commas and spaces the cell has within it.
    fn note(&mut self, cell: &Cell<'_>, separator: Separator) -> usize {
        let listed = without_list_comma(cell.bytes, separator);
        let start = listed.iter().take_while(|byte| b"[{(".contains(byte)).count();
        let end =
            listed.len() - listed[start..].iter().rev().take_while(|byte| b"]})".contains(byte)).count();
        let bare = &listed[start..end];
        self.has_spaced_comma |= listed.len() < cell.bytes.len();
        self.has_brackets |= bare.len() < listed.len();

        let [commas, spaces] = [b',', b' '].map(|mark| bare.iter().filter(|&&byte| byte == mark).count());
        if commas + spaces == 0 {
            return 0;
        }
        match (Mark::Point.respell(bare).is_some(), Mark::Comma.respell(bare).is_some()) {
            (false, false) if commas > 0 => self.has_stray_comma = true,
            (false, false) => self.has_stray_space = true,
            (with_point, with_comma) => {
                self.first.get_or_insert_with(|| (cell.place(), bare.to_vec()));
                self.has_comma |= commas > 0;
                self.has_space |= spaces > 0;
                self.has_decimal_comma |= !with_point;
                self.has_grouping_comma |= commas > 0 && !with_comma;
                self.has_grouped_fraction |= commas > 0 && with_point && bare.contains(&b'.');
                self.has_leading_zero |=
                    with_point && bare.windows(2).any(|pair| matches!(pair, [b',' | b' ', b'0']));
            }
        }
        commas + spaces
    }

    /// How the cells read, or none if they can't each be one number. This is the rule in the manual.
    fn weigh(&self, rows: &Rows<'_>, separator: Separator, request: &Request<'_>) -> Option<Reading> {
        use Reading::{Either, OneNumber, Several};
        self.first.as_ref()?;
        let (stated, is_float) = (request.choices.decimal, request.element.scalar().is_float());
        let has_separator = !matches!(separator, NO_SEPARATOR | Separator::Blanks);
        // Beside such numbers, what is no number is a label or a slip, and gets its own message.
        let forgives_strays = has_separator && self.has_comma;
        let has_stray = (self.has_stray_space && !forgives_strays) || self.has_stray_comma;
        if has_stray || (self.has_decimal_comma && (self.has_grouping_comma || stated == Some(Mark::Point))) {
            return None;
        }
        let either_if = |is_doubtful| if is_doubtful { Either } else { Several };
        let is_headed = rows.close_header().is_some_and(|header| heads(header, &rows.first.1, separator));
        if self.has_comma && stated == Some(Mark::Comma) && !self.has_brackets {
            return Some(OneNumber);
        }
        if self.has_brackets || (self.has_spaced_comma && rows.origin == Origin::Typed) {
            return Some(either_if(self.has_leading_zero && !self.has_decimal_comma && stated.is_none()));
        }
        if self.has_decimal_comma && !is_float {
            return Some(either_if(is_headed || (has_separator && rows.origin == Origin::Table)));
        }
        if is_headed {
            return Some(OneNumber);
        }

        let is_pair = self.cells == 1 && (rows.origin == Origin::Typed || !self.has_grouped_fraction);
        let may_be_decimal = is_float && self.has_comma && !self.has_grouping_comma && stated.is_none();
        let has_fraction = !is_pair && (self.has_grouped_fraction || may_be_decimal);
        let has_two_separators = has_separator || (self.has_comma && self.has_space);
        let is_settled = match has_two_separators {
            true => has_fraction || self.has_leading_zero || (stated.is_some() && self.has_comma),
            false => self.is_ragged && self.has_leading_zero,
        };
        // Lines of any length are usual between spaces.
        let is_uneven = self.is_ragged && (self.has_comma || rows.origin == Origin::Table);
        let is_doubtful = has_two_separators || has_fraction || self.has_leading_zero || is_uneven;
        Some(if is_settled { OneNumber } else { either_if(is_doubtful) })
    }

    fn name_both(self, separator: Separator, strongest: Separator, request: &Request<'_>) -> Error {
        let (place, cell) = self.first.expect("only a cell that was seen is in doubt");
        let marks =
            if self.has_decimal_comma { [Mark::Comma, Mark::Point] } else { [Mark::Point, Mark::Comma] };
        let one = marks.into_iter().find_map(|mark| mark.respell(&cell)).unwrap_or_default();
        let parts = cell.split(|byte| b", ".contains(byte)).map(|part| Shown(part).to_string());
        let for_one = match separator {
            _ if self.has_brackets => "write it so".to_owned(),
            NO_SEPARATOR => format!("add {}", request.option("separator", "none")),
            _ => format!("add {}", request.option("separator", separator)),
        };
        let is_table = separator == NO_SEPARATOR && !self.has_brackets;
        let for_several =
            request.option("separator", if is_table { strongest.to_string() } else { "any".to_owned() });
        let message = format!(
            "{} may be one number, {}, or several, {}; for the first, {for_one}, and for the second, add {for_several}",
            Shown(&cell),
            Shown(&one),
            Vec::from_iter(parts.take(8)).join(" and ")
        );
        Error::syntax(place, message)
    }
}

/// Whether the header has a name for each cell of the first row. Several words alone may be a title.
fn heads(header: &Header, first: &[u8], separator: Separator) -> bool {
    let names = match separator {
        NO_SEPARATOR if !header.has_title => split(&header.text, Separator::Blanks),
        _ => split(&header.text, separator),
    };
    let is_alike = [Separator::Blanks, separator].contains(&separator_of(&header.text));
    is_alike && names.len() == split(first, separator).len()
}

/// Between blanks, a cell may end in the comma of a list.
pub fn without_list_comma(cell: &[u8], separator: Separator) -> &[u8] {
    cell.strip_suffix(b",").filter(|_| separator == Separator::Blanks).unwrap_or(cell)
}
