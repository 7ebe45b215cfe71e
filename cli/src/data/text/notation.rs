//! The decimal mark, and the marks that group thousands.

use std::borrow::Cow;
use std::str::FromStr;

use twinlane_tables::{Cell, Error, Place, Shown};

use crate::data::{Request, number};

/// What stands before a fraction. The other of the two may group thousands.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Point,
    Comma,
}

impl FromStr for Mark {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "point" | "." => Ok(Self::Point),
            "comma" | "," => Ok(Self::Comma),
            _ => Err("expected point or comma"),
        }
    }
}

/// These group thousands with either mark. The last is Windows-1252's no-break space.
const GROUPING: [&[u8]; 7] = [
    b" ",
    b"'",
    "\u{a0}".as_bytes(),
    "\u{202f}".as_bytes(),
    "\u{2009}".as_bytes(),
    "\u{2019}".as_bytes(),
    b"\xa0",
];

impl Mark {
    /// `cell` with a point and no grouping, unless its marks stand where none can. A word is left as it is.
    pub fn respell(self, cell: &[u8]) -> Option<Cow<'_, [u8]>> {
        let (decimal, other): (&[u8], &[u8]) = if self == Self::Point { (b".", b",") } else { (b",", b".") };
        let signs = ["-", "+", "\u{2212}"].map(str::as_bytes);
        let unsigned = signs.iter().find_map(|sign| cell.strip_prefix(*sign)).unwrap_or(cell);
        let lead = digits(unsigned);
        let mut rest = &unsigned[lead..];
        let mut plain = Cow::Borrowed(&cell[..cell.len() - rest.len()]);

        let grouping = GROUPING.into_iter().chain([other]).find(|mark| lead > 0 && rest.starts_with(mark));
        while let Some(group) = grouping.and_then(|mark| rest.strip_prefix(mark)) {
            if lead > 3 || unsigned[0] == b'0' || digits(group) != 3 {
                return None;
            }
            plain.to_mut().extend_from_slice(&group[..3]);
            rest = &group[3..];
        }
        let fraction = rest.strip_prefix(decimal);
        let tail = fraction.unwrap_or(rest);
        if tail.iter().any(|byte| b".,; \t".contains(byte)) {
            return None;
        }
        let has_comma = fraction.is_some() && self == Self::Comma;
        if has_comma && (lead == 0 || digits(tail) == 0) {
            return None;
        }
        if grouping.is_none() && !has_comma {
            return Some(cell.into());
        }
        plain.to_mut().extend(fraction.map(|_| b'.').iter().chain(tail));
        Some(plain)
    }
}

fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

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
            (None, None, Some((place, cell))) if request.element.value_type().is_float() => {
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
    let element = request.element;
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
