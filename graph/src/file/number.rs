//! Fields as whole numbers.

use super::error::{FileError, Shown};
use super::lines::Line;

/// Plain digits. A number too great for the type saturates, and so fails any check of its range.
pub fn digits(field: &[u8]) -> Option<u64> {
    let field = field.strip_prefix(b"+").unwrap_or(field);
    let append = |value: u64, byte: &u8| {
        byte.is_ascii_digit().then(|| value.saturating_mul(10).saturating_add(u64::from(byte - b'0')))
    };
    field.iter().try_fold(0, append).filter(|_| !field.is_empty())
}

/// Digits, or a whole number as pandas, NumPy and R write floats: `7.0`, `1.200000e+01`, `1e+05`.
pub fn whole(field: &[u8]) -> Option<u64> {
    digits(field).or_else(|| {
        let text = str::from_utf8(field).ok()?;
        // In `1.000` the point may mark thousands.
        if text.ends_with(".000") || !field.first()?.is_ascii_digit() {
            return None;
        }
        text.parse::<f64>().ok().filter(|value| value.fract() == 0.0).map(|value| value as u64)
    })
}

/// The number in the field that holds `role`, such as "the source".
pub fn required(line: &Line<'_>, field: &[u8], role: &str) -> Result<u64, FileError> {
    whole(field).ok_or_else(|| {
        let message = match field {
            [] => format!("{role} is missing"),
            _ => format!(
                "{role} must be a whole number in plain digits, with no sign, but is {}",
                Shown(field)
            ),
        };
        line.syntax_error(field, message)
    })
}

/// Whether this looks meant as a number, even a mistyped one.
pub fn is_numeric(field: &[u8]) -> bool {
    field.first().is_some_and(|first| first.is_ascii_digit() || b"+-.".contains(first))
}
