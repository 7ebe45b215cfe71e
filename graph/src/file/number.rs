//! Cells as whole numbers.

use twinlane_tables::{Cell, MISSING_VALUES, Shown};

use crate::FileError;

/// Plain digits. A number too great for the type saturates, and so fails any check of its range.
#[inline]
pub fn digits(cell: &[u8]) -> Option<u64> {
    let cell = cell.strip_prefix(b"+").unwrap_or(cell);
    let append = |value: u64, byte: &u8| {
        byte.is_ascii_digit().then(|| value.saturating_mul(10).saturating_add(u64::from(byte - b'0')))
    };
    cell.iter().try_fold(0, append).filter(|_| !cell.is_empty())
}

/// A number in its usual spelling: digits with no sign and no leading zero.
#[inline]
pub fn plain(cell: &[u8]) -> Option<u64> {
    digits(cell).filter(|_| matches!(cell, [b'0'] | [b'1'..=b'9', ..]))
}

/// A whole number as pandas, NumPy and R write floats: `7.0`, `1.200000e+01`, `1e+05`.
fn float(cell: &[u8]) -> Option<u64> {
    /// Past it, two numbers may round to one.
    const EXACT: f64 = (1u64 << 53) as f64;
    // In `1.000` the point may mark thousands.
    let may_be_grouped = cell.ends_with(b".000");
    // A float has one digit before its `e`, and `4010e3` is an address.
    let may_be_hex = cell.iter().all(u8::is_ascii_hexdigit) && cell.get(1).is_some_and(u8::is_ascii_digit);
    if !cell.first()?.is_ascii_digit() || may_be_grouped || may_be_hex {
        return None;
    }
    let value: f64 = str::from_utf8(cell).ok()?.parse().ok()?;
    (value.fract() == 0.0 && value < EXACT).then_some(value as u64)
}

/// The digits after `0x`.
pub fn hex_digits(cell: &[u8]) -> Option<&str> {
    let [b'0', b'x' | b'X', digits @ ..] = cell else { return None };
    str::from_utf8(digits).ok().filter(|_| !digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit))
}

/// Digits, hexadecimal digits after `0x`, or a whole float. It saturates.
pub fn whole(cell: &[u8]) -> Option<u64> {
    let hex = || hex_digits(cell).map(|digits| u64::from_str_radix(digits, 16).unwrap_or(u64::MAX));
    digits(cell).or_else(hex).or_else(|| float(cell))
}

/// The number in the cell that holds `role`, such as "the source".
pub fn required(cell: Cell<'_>, role: &str) -> Result<u64, FileError> {
    whole(cell.bytes).ok_or_else(|| FileError::syntax(cell.place(), complaint(cell.bytes, role)))
}

/// Why `cell` won't do for a number.
pub fn complaint(cell: &[u8], role: &str) -> String {
    match cell {
        [] => format!("{role} is missing"),
        _ => format!("{role} must be a whole number in plain digits, with no sign, but is {}", Shown(cell)),
    }
}

/// Whether this looks meant as a number, even a mistyped one.
pub fn is_numeric(cell: &[u8]) -> bool {
    matches!(cell, [b'0'..=b'9', ..] | [b'+' | b'-' | b'.', b'0'..=b'9' | b'.', ..])
}

/// A whole number of any size, which compares by value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Narrow(u128),
    /// Past 128 bits, only numbers of one radix are compared.
    Wide {
        radix: u32,
        length: usize,
        digits: Box<str>,
    },
}

impl Value {
    /// Takes what [`whole`] does.
    pub fn of(text: &str) -> Option<Self> {
        let (digits, radix) = match hex_digits(text.as_bytes()) {
            Some(digits) => (digits, 16),
            None if digits(text.as_bytes()).is_some() => (text, 10),
            None => return float(text.as_bytes()).map(|value| Self::Narrow(value.into())),
        };
        Some(u128::from_str_radix(digits, radix).map(Self::Narrow).unwrap_or_else(|_| {
            let digits = digits.trim_start_matches(['+', '0']).to_ascii_lowercase();
            Self::Wide { radix, length: digits.len(), digits: digits.into() }
        }))
    }
}

/// Whether a cell stands where a program had no finite number to write.
pub fn is_no_number(cell: &[u8]) -> bool {
    MISSING_VALUES.iter().chain(&["inf", "-inf"]).any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// Whether a cell is neither empty, nor a weight, nor NetworkX's attributes.
pub fn is_word(cell: &[u8]) -> bool {
    !(cell.is_empty() || cell.starts_with(b"{") || is_numeric(cell) || is_no_number(cell))
}
