//! Names, labels and numbers, in forms that are safe in any target's text.

use std::fmt::Write;

use twinlane_ir::internal::{RegionId, Verified};

use crate::ssa::{Item, Module};

/// Longer names are cut; generators make names distinct in any case.
const MAX_NAME_LENGTH: usize = 64;

/// Four bytes for each number under 1,000: its digits and then spaces. Then the same with leading zeros.
static DIGITS: &str = {
    const BYTES: [u8; 8000] = {
        let (mut bytes, mut number) = ([b' '; 8000], 0);
        while number < 1000 {
            let (zeros, mut place) = ((number < 10) as usize + (number < 100) as usize, 0);
            while place < 3 {
                let digit = b'0' + (number / [100, 10, 1][place] % 10) as u8;
                bytes[4 * number + place.saturating_sub(zeros)] = digit;
                bytes[4000 + 4 * number + place] = digit;
                place += 1;
            }
            number += 1;
        }
        bytes
    };
    match str::from_utf8(&BYTES) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    }
};

/// Appends `name` as ASCII letters, digits and single underscores, starting with a letter.
pub fn push_ascii_name(out: &mut String, name: &str) {
    let start = out.len();
    let plain = name.bytes().take(MAX_NAME_LENGTH).take_while(u8::is_ascii_alphanumeric).count();
    out.push_str(&name[..plain]);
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
#[derive(Default)]
pub struct PositionComments(Option<(u32, u32)>);

impl PositionComments {
    /// For the code of `item`, which comes next.
    #[inline]
    pub fn before(&mut self, module: &Module<'_>, item: &Item) -> Option<String> {
        let files = &module.program.positions.as_ref()?.files;
        let line = module.position(item).map(|position| (position.file, position.line));
        (std::mem::replace(&mut self.0, line) != line).then(|| match line {
            Some((file, line)) => format!("{POSITION_COMMENT}{}:{line}", ascii_path(&files[file as usize])),
            None => format!("{POSITION_COMMENT}no line"),
        })
    }
}

/// Appends an integer of at most 64 bits. Printing is mostly this, and `write!` is many times slower.
#[inline(always)]
pub fn push_decimal(out: &mut String, number: i128) {
    if (0..1000).contains(&number) {
        push_digits(out, number as usize, 1 + usize::from(number >= 10) + usize::from(number >= 100));
    } else {
        if number < 0 {
            out.push('-');
        }
        push_long_decimal(out, number.unsigned_abs() as u64);
    }
}

fn push_long_decimal(out: &mut String, number: u64) {
    match number {
        0..1000 => return push_decimal(out, number.into()),
        1000..1_000_000 => push_decimal(out, (number / 1000).into()),
        _ => push_long_decimal(out, number / 1000),
    }
    push_digits(out, 1000 + (number % 1000) as usize, 3);
}

/// Copying a whole entry and cutting it is quicker than a call that copies less.
#[inline(always)]
fn push_digits(out: &mut String, entry: usize, count: usize) {
    let end = out.len() + count;
    out.push_str(&DIGITS[4 * entry..4 * entry + 4]);
    out.truncate(end);
}

/// Appends the lowest `digits` hexadecimal digits of `bits`.
pub fn push_hexadecimal(out: &mut String, bits: u64, digits: u32) {
    out.extend(
        (0..digits).rev().map(|digit| char::from(b"0123456789abcdef"[(bits >> (4 * digit) & 15) as usize])),
    );
}
