//! Cells that would pass for names, and give a wrong graph if they did.

use twinlane_tables::{Cell, Shown, is_failed_formula};

use super::Layout;
use crate::file::number::{complaint, digits, is_no_number, is_word, whole};
use crate::{FileError, Remedy};

/// Refuses what would become a node of its own, though it stands for a failure or for another node.
pub fn check_id(cell: Cell<'_>, role: &str, layout: &Layout) -> Result<(), FileError> {
    let id = cell.bytes;
    let is_stray = || {
        let is_number = whole(id).is_some() || id.strip_prefix(b"-").and_then(digits).is_some();
        !is_number && (is_no_number(id) || !String::from_utf8_lossy(id).contains(char::is_alphabetic))
    };
    let message = if layout.dialect.is_facts {
        return Ok(());
    } else if is_failed_formula(id) {
        format!("{role} is {}, which a spreadsheet writes for a formula that failed", Shown(id))
    } else if is_rounded(id) {
        format!("{role} is {}, so a spreadsheet has dropped its last digits; save the ids as text", Shown(id))
    } else if layout.has_numbers && is_stray() {
        complaint(id, role)
    } else {
        return Ok(());
    };
    Err(FileError::syntax(cell.place(), message))
}

/// A spreadsheet writes a number of twelve digits or more as `1.23457E+11`.
fn is_rounded(id: &[u8]) -> bool {
    let [b'1'..=b'9', b'.' | b',', fraction @ .., b'E', b'+', tens, ones] = id else { return false };
    let exponent = digits(fraction).and(digits(&[*tens, *ones]));
    exponent.is_some_and(|exponent| exponent >= 11 && exponent > fraction.len() as u64)
}

/// Takes the cell past the last that a row should have.
pub fn check_surplus(cell: Cell<'_>, layout: &Layout) -> Result<(), FileError> {
    if !is_word(cell.bytes) {
        return Ok(());
    }
    let (shown, help) = (Shown(cell.bytes), "quote a name that has the separator in it");
    Err(match layout.header_line {
        0 => {
            let message = format!(
                "{shown} may be part of a name, a successor in an adjacency list, or a label; \
                 {help}, or state the format"
            );
            FileError::syntax(cell.place(), message).with_remedy(Remedy::Format)
        }
        _ => FileError::syntax(cell.place(), format!("{shown} is past the header's last column; {help}")),
    })
}
