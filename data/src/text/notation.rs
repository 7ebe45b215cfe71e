//! Which decimal mark a text has, and a value read with it.

use std::borrow::Cow;

use twinlane_tables::{Cell, Error, Place, Shown};

use crate::{Mark, Request, number};

/// A cell to show in a message.
pub type Sample = Option<(Place, Vec<u8>)>;

/// What cells tell of their decimal mark: the first of each sort.
#[derive(Default)]
pub struct Evidence {
    needs_point: Sample,
    needs_comma: Sample,
    /// Such as `1,500`.
    open_comma: Sample,
}

impl Evidence {
    pub fn note(&mut self, cell: &Cell<'_>) {
        let bytes = cell.bytes;
        let has_comma = bytes.contains(&b',');
        if !(has_comma || bytes.contains(&b'.')) || bytes[0].is_ascii_alphabetic() {
            return;
        }
        let sample = match (Mark::Point.respell(bytes), Mark::Comma.respell(bytes)) {
            (Some(_), None) => &mut self.needs_point,
            (None, Some(_)) => &mut self.needs_comma,
            (Some(_), Some(_)) if has_comma => &mut self.open_comma,
            _ => return,
        };
        sample.get_or_insert_with(|| (cell.place(), bytes.to_vec()));
    }

    /// The mark that the cells need, if they need one. The columns that are not read can break a tie.
    pub fn mark(&self, others: &Self, request: &Request<'_>) -> Result<Option<Mark>, Error> {
        match (&self.needs_point, &self.needs_comma, &self.open_comma) {
            (Some((first, point)), Some((place, comma)), _) => {
                let (line, point, comma) = (first.line, Shown(point), Shown(comma));
                let message = format!(
                    "{comma} has a decimal comma, but {point} on line {line} has a decimal point; use one mark, \
                     or add {} if commas separate numbers too",
                    request.option("separator", "any")
                );
                Err(Error::syntax(*place, message))
            }
            (Some(_), None, _) => Ok(Some(Mark::Point)),
            (None, Some(_), _) => Ok(Some(Mark::Comma)),
            _ if others.needs_point.is_some() != others.needs_comma.is_some() => {
                Ok(Some(if others.needs_point.is_some() { Mark::Point } else { Mark::Comma }))
            }
            (None, None, Some((place, cell))) if request.lane().value_type().is_float() => {
                Err(Error::syntax(*place, either_mark(cell, request)))
            }
            _ => Ok(None),
        }
    }
}

fn either_mark(cell: &[u8], request: &Request<'_>) -> String {
    let [point, comma] = [(Mark::Point, "point"), (Mark::Comma, "comma")].map(|(mark, name)| {
        format!("{} with {}", Shown(&mark.respell(cell).unwrap_or_default()), request.option("decimal", name))
    });
    format!("{} may mark thousands or a fraction: it is {point}, and {comma}", Shown(cell))
}

/// Appends one value. Where nothing has settled the mark, it is a point.
pub fn append(
    cell: &[u8],
    mark: Option<Mark>,
    request: &Request<'_>,
    bytes: &mut Vec<u8>,
) -> Result<(), String> {
    let element = request.lane();
    if mark.is_none() && element.value_type().is_integer() && cell.contains(&b'.') {
        let is_grouped =
            Mark::Comma.respell(cell).is_some_and(|plain| !plain.iter().any(|byte| b".eE".contains(byte)));
        if is_grouped && Mark::Point.respell(cell).is_some() {
            return Err(either_mark(cell, request));
        }
    }
    match mark.unwrap_or(Mark::Point).respell(cell) {
        Some(Cow::Borrowed(plain)) => number::append(plain, element, bytes),
        Some(Cow::Owned(plain)) => number::append(&plain, element, bytes)
            .map_err(|message| format!("{message}, as {} is read here", Shown(cell))),
        None => {
            let help = if mark == Some(Mark::Comma) { "; the decimal mark here is a comma" } else { "" };
            Err(format!("expected a number of type `{element}`, found {}{help}", Shown(cell)))
        }
    }
}
