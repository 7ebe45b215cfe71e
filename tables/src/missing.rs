//! What programs write in a cell that has no value.

/// What R, pandas, Python and databases write for a missing value.
pub const MISSING_VALUES: [&str; 7] = ["NA", "N/A", "<NA>", "NaN", "NULL", "None", "\\N"];

/// What a spreadsheet writes for a formula that failed.
pub(crate) const FAILED_CELLS: [&str; 10] =
    ["#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#ERROR!"];

/// Whether a cell has the form of a failed formula, as in any language of the spreadsheet: `#REF!`, `#WERT!`.
pub fn is_failed_formula(cell: &[u8]) -> bool {
    matches!(cell, b"#N/A" | [b'#', .., b'!' | b'?']) && !cell.iter().any(u8::is_ascii_lowercase)
}
