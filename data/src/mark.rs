//! The decimal mark, and the marks that group thousands.

use std::borrow::Cow;
use std::str::FromStr;

/// What stands before a fraction. The other of the two may group thousands.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// `1,500.25`
    Point,
    /// `1.500,25`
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
    pub(crate) fn respell(self, cell: &[u8]) -> Option<Cow<'_, [u8]>> {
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
