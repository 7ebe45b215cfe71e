//! Names, labels and numbers, in forms that are safe in any target's text.

use std::fmt::Write;

use twinlane_ir::internal::Verified;

/// Longer names are cut; generators make names distinct in any case.
const MAX_NAME_LENGTH: usize = 64;

/// A name of ASCII letters, digits and single underscores, which starts with a letter.
pub fn ascii_name(name: &str) -> String {
    let mut ascii = String::with_capacity(name.len() + 4);
    for c in name.chars().take(MAX_NAME_LENGTH) {
        if c.is_ascii_alphanumeric() {
            ascii.push(c);
        } else if c.is_alphanumeric() {
            _ = write!(ascii, "u{:x}", u32::from(c));
        } else if !ascii.is_empty() && !ascii.ends_with('_') {
            ascii.push('_');
        }
    }
    if !ascii.starts_with(|c: char| c.is_ascii_alphabetic()) {
        ascii.insert(0, 'v');
    }
    ascii
}

/// The one-line ASCII comment that marks the start of a region.
pub fn region_comment(program: &Verified, region: u32) -> String {
    let (label, source) = &program.regions[region as usize];
    let mut comment = format!("// region \"{}\"", label.as_str().escape_default());
    if let Some(source) = source {
        _ = write!(comment, " in \"{}\"", source.as_str().escape_default());
    }
    comment
}

/// Appends an integer of at most 64 bits. Printing is mostly this, and `write!` is several times slower.
pub fn push_decimal(out: &mut String, number: i128) {
    if number < 0 {
        out.push('-');
    }
    let mut digits = [0; 20];
    let (mut rest, mut start) = (number.unsigned_abs() as u64, digits.len());
    while start == digits.len() || rest > 0 {
        start -= 1;
        digits[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    out.extend(digits[start..].iter().map(|&digit| char::from(digit)));
}

/// Appends the lowest `digits` hexadecimal digits of `bits`.
pub fn push_hexadecimal(out: &mut String, bits: u64, digits: u32) {
    out.extend(
        (0..digits).rev().map(|digit| char::from(b"0123456789abcdef"[(bits >> (4 * digit) & 15) as usize])),
    );
}
