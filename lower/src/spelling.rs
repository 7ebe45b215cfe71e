//! Names, labels and numbers, in forms that are safe in any target's text.

use std::fmt::Write;

use twinlane_ir::internal::{Positions, RegionId, StepId, Verified};

/// Longer names are cut; generators make names distinct in any case.
const MAX_NAME_LENGTH: usize = 64;

/// Appends `name` as ASCII letters, digits and single underscores, starting with a letter.
pub fn push_ascii_name(out: &mut String, name: &str) {
    let start = out.len();
    let (bytes, mut plain) = (&name.as_bytes()[..name.len().min(MAX_NAME_LENGTH)], 0);
    while let Some(&byte) = bytes.get(plain)
        && (byte.is_ascii_alphanumeric() || (byte == b'_' && plain > 0 && bytes[plain - 1] != b'_'))
    {
        plain += 1;
    }
    out.push_str(&name[..plain]);
    if plain == name.len() && bytes.first().is_some_and(u8::is_ascii_alphabetic) {
        return;
    }
    for c in name[plain..].chars().take(MAX_NAME_LENGTH - plain) {
        if c.is_ascii_alphanumeric() {
            out.push(c);
        } else if !c.is_ascii() && c.is_alphanumeric() {
            _ = write!(out, "u{:x}", u32::from(c));
        } else if out.len() > start && !out.ends_with('_') {
            out.push('_');
        }
    }
    if !out.as_bytes().get(start).is_some_and(u8::is_ascii_alphabetic) {
        out.insert(start, 'v');
    }
}

/// The one-line ASCII comment that marks the start of a region.
pub fn region_comment(program: &Verified, region: RegionId) -> String {
    let (label, source) = &program.regions[region];
    let mut comment = String::with_capacity(64);
    for (before, text) in [("// region \"", Some(label)), (" in \"", source.as_ref())] {
        let Some(text) = text.map(|text| text.as_str()) else { continue };
        comment.push_str(before);
        if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\'' | b'\\')) {
            comment.push_str(text);
        } else {
            comment.extend(text.escape_default());
        }
        comment.push('"');
    }
    comment
}

/// A file's name as printable ASCII with no quote or backslash, since PTX has no escapes.
pub fn ascii_path(path: &str) -> String {
    let plain = |c| match c {
        '\\' => '/',
        ' ' | '!' | '#'..='~' => c,
        _ => '?',
    };
    path.chars().map(plain).collect()
}

/// How a comment that gives a position starts. `FILE:LINE` follows, or `no line`.
pub const POSITION_COMMENT: &str = "// at ";

/// Gives a comment wherever the line that code comes from changes.
pub struct PositionComments<'a> {
    positions: Option<&'a Positions>,
    line: Option<(u32, u32)>,
}

impl<'a> PositionComments<'a> {
    /// It gives none unless the program has its positions.
    pub fn new(program: &'a Verified) -> Self {
        Self { positions: program.positions.as_ref(), line: None }
    }

    /// For the code of `step`, which comes next.
    #[inline]
    pub fn before(&mut self, step: StepId) -> Option<String> {
        let Positions { files, steps } = self.positions?;
        let line = steps.get(step).copied().flatten().map(|position| (position.file, position.line));
        (std::mem::replace(&mut self.line, line) != line).then(|| match line {
            Some((file, line)) => format!("{POSITION_COMMENT}{}:{line}", ascii_path(&files[file as usize])),
            None => format!("{POSITION_COMMENT}no line"),
        })
    }
}

/// Appends an integer. Printing is mostly this, and `write!` is many times slower.
#[inline]
pub fn push_decimal(out: &mut String, number: impl itoa::Integer) {
    out.push_str(itoa::Buffer::new().format(number));
}

/// Appends the lowest `digits` hexadecimal digits of `bits`.
pub fn push_hexadecimal(out: &mut String, bits: u64, digits: u32) {
    for digit in (0..digits).rev() {
        out.push(char::from(b"0123456789abcdef"[(bits >> (4 * digit) & 15) as usize] & 0x7f));
    }
}
