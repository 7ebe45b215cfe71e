//! How the rows of an edge list or an adjacency list are written.

use twinlane_tables::{Cell, Line, Reader, Row, Separator};

use super::number::whole;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: Separator,
    /// Whether most rows start with two numbers.
    pub is_numeric: bool,
    /// Whether a row of numbers may have a separator of its own.
    pub is_flexible: bool,
    /// Whether a row with a tab never has, since two tabs have an empty cell between them.
    pub keeps_tabs: bool,
    /// Whether rows may end in a `;` or `,` that is no part of their last cell.
    pub has_terminators: bool,
    pub is_facts: bool,
    /// The line from which `#rust` is a name, and no comment.
    pub marked_names_from: Option<u64>,
}

impl Dialect {
    pub fn prepare(self, reader: &mut Reader<'_>) {
        reader.set_quoting(!self.is_facts);
        reader.allow_marked_cells_from(self.marked_names_from.unwrap_or(u64::MAX));
        // Names may start with `%`, as LLVM's do, and in facts with anything.
        reader.set_comment_marks(match self {
            Self { is_facts: true, .. } => b"",
            Self { is_numeric: true, .. } => b"#%",
            _ => b"#",
        });
    }

    /// The reader's line. It is blank unless it holds a row.
    #[inline]
    pub fn line<'a>(self, reader: &'a Reader<'_>) -> Line<'a> {
        let mut line = reader.line();
        let data = line.data.trim_ascii_start();
        let is_comment = match data {
            [b'#' | b'%', ..] if self.is_facts => !data.contains(&b'\t'),
            [b'%'] | [b'%', b' ' | b'%', ..] => true,
            [b's' | b'"', ..] => Separator::hinted(data).is_some(),
            _ => false,
        };
        if is_comment {
            (line.data, line.comment) = (&data[..0], data);
        }
        line
    }

    #[inline]
    pub fn separator_of(self, data: &[u8]) -> Separator {
        let usual = if let Separator::Byte(byte) = self.separator { byte } else { b' ' };
        if !self.is_flexible
            || data.iter().all(|&byte| byte.is_ascii_digit() || byte == usual)
            || (self.keeps_tabs && data.contains(&b'\t'))
            || starts_with_numbers(data, self.separator)
        {
            return self.separator;
        }
        let own = Separator::of(data);
        let numeric = [own, Separator::Blanks].into_iter().find(|&other| starts_with_numbers(data, other));
        numeric.unwrap_or(match self.separator {
            Separator::Byte(byte) if data.contains(&byte) => self.separator,
            // Tabs in a row only align a header.
            Separator::Blanks if own == Separator::TAB && data.windows(2).any(|pair| pair == b"\t\t") => {
                Separator::Blanks
            }
            _ => own,
        })
    }

    #[inline]
    pub fn cell<'a>(self, row: &Row<'a>, index: usize) -> Cell<'a> {
        let mut cell = row.cell(index);
        if self.has_terminators && index + 1 == row.len() && !cell.is_quoted {
            while let [rest @ .., b';' | b','] = cell.bytes {
                cell.bytes = rest.trim_ascii_end();
            }
            // The reader leaves the quotes on a cell that goes on after them.
            if let [b'"', inner @ .., b'"'] = cell.bytes {
                cell.bytes = inner;
            }
        }
        cell
    }
}

#[inline]
pub fn starts_with_numbers(data: &[u8], separator: Separator) -> bool {
    let is_number = |mut part: &[u8]| {
        while let [b'"' | b' ' | b'\t', rest @ ..] | [rest @ .., b'"' | b' ' | b'\t'] = part {
            part = rest;
        }
        whole(part).is_some()
    };
    let end = data.iter().rposition(|byte| !b";, \t".contains(byte)).map_or(0, |last| last + 1);
    let parts = data[..end].split(|&byte| match separator {
        Separator::Blanks => byte == b' ' || byte == b'\t',
        Separator::Byte(separator) => byte == separator,
    });
    let mut parts = parts.filter(|part| !part.is_empty() || separator != Separator::Blanks);
    parts.next().is_some_and(is_number) && parts.next().is_some_and(is_number)
}
