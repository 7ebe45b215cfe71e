//! What divides the cells of a line.

use std::fmt;
use std::str::FromStr;

/// What divides the cells of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Separator {
    /// Runs of spaces and tabs.
    Blanks,
    /// Each of this byte, so that two in a row have an empty cell between them.
    Byte(u8),
}

/// Those that the rule picks from, the strongest first.
const NAMED: [(u8, &str); 4] = [(b'\t', "tab"), (b';', "semicolon"), (b',', "comma"), (b'|', "bar")];

impl Separator {
    /// A tab.
    pub const TAB: Self = Self::Byte(b'\t');
    /// `;`.
    pub const SEMICOLON: Self = Self::Byte(b';');
    /// `,`.
    pub const COMMA: Self = Self::Byte(b',');
    /// `|`.
    pub const BAR: Self = Self::Byte(b'|');

    /// The first of tab, `;`, `,` and `|` that the line has outside quotes, or else blanks.
    ///
    /// Those at the end of the line don't count, nor do tabs that indent it or pad another separator, nor
    /// the attributes in braces that NetworkX puts last.
    pub fn of(data: &[u8]) -> Self {
        let data = data.trim_ascii_start();
        // Both have a bit for each of `NAMED`. `gap` is for those since the last byte of a cell.
        let (mut found, mut gap, mut is_quoted) = (0u8, 0u8, false);
        for (at, &byte) in data.iter().enumerate() {
            match byte {
                b'\t' if !is_quoted => gap |= 1,
                b';' if !is_quoted => gap |= 2,
                b',' if !is_quoted => gap |= 4,
                b'|' if !is_quoted => gap |= 8,
                b' ' => {}
                b'{' if !is_quoted && gap == 0 && data[..at].ends_with(b" ") => break,
                _ => {
                    found |= if gap > 1 { gap & !1 } else { gap };
                    (gap, is_quoted) = (0, is_quoted ^ (byte == b'"'));
                }
            }
        }
        NAMED.get(found.trailing_zeros() as usize).map_or(Self::Blanks, |&(byte, _)| Self::Byte(byte))
    }

    /// The one that [`of`](Self::of) would pick for a line that has both.
    pub fn stronger(self, other: Self) -> Self {
        let mut named = NAMED.into_iter().map(|(byte, _)| Self::Byte(byte));
        named.find(|known| [self, other].contains(known)).unwrap_or(Self::Blanks)
    }

    /// The separator that a line such as `sep=;` states, as Excel has it.
    pub fn hinted(data: &[u8]) -> Option<Self> {
        match data.strip_prefix(b"\"").unwrap_or(data).strip_prefix(b"sep=")? {
            [byte, rest @ ..] if rest.iter().all(|byte| b"\",; \t".contains(byte)) => Self::of_byte(*byte),
            _ => None,
        }
    }

    fn of_byte(byte: u8) -> Option<Self> {
        let can_divide = byte == b'\t' || (byte.is_ascii_punctuation() && byte != b'"');
        if byte == b' ' { Some(Self::Blanks) } else { can_divide.then_some(Self::Byte(byte)) }
    }
}

impl FromStr for Separator {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let separator = match text.as_bytes() {
            b"space" => Some(Self::Blanks),
            b"\\t" => Some(Self::TAB),
            [byte] => Self::of_byte(*byte),
            _ => NAMED.iter().find(|(_, name)| *name == text).map(|&(byte, _)| Self::Byte(byte)),
        };
        separator.ok_or("expected tab, semicolon, comma, bar, space, or one punctuation mark")
    }
}

/// The name that parses back.
impl fmt::Display for Separator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self::Byte(byte) = *self else { return f.write_str("space") };
        match NAMED.iter().find(|(named, _)| *named == byte) {
            Some((_, name)) => f.write_str(name),
            None => write!(f, "{}", char::from(byte)),
        }
    }
}
