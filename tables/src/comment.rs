//! Where a line's comment starts. A mark may also be part of a cell, as in `C#`, `50%` or `#ff0000`.

use crate::missing::FAILED_CELLS;

/// Where the data ends, and where the comment starts. With `needs_space`, a mark that touches more text is
/// part of a cell.
pub fn bounds(line: &[u8], marks: &[u8], needs_space: bool) -> (usize, usize) {
    if !marks.iter().any(|&mark| memchr::memchr(mark, line).is_some()) {
        return (line.len(), line.len());
    }
    // A failed formula that was taken as a comment would drop a value.
    let is_mark = |rest: &[u8]| {
        rest.first().is_some_and(|first| marks.contains(first))
            && !(needs_space && rest.get(1).is_some_and(|after| !after.is_ascii_whitespace()))
            && !FAILED_CELLS.iter().any(|cell| rest.starts_with(cell.as_bytes()))
    };
    // A spreadsheet quotes a comment that has a comma, and leaves the other cells of its row empty.
    if let Some(rest) = line.strip_prefix(b"\"").filter(|rest| is_mark(rest)) {
        let after = rest.rsplit(|&byte| byte == b'"').next().unwrap_or_default();
        if rest.get(1) == Some(&b' ') || (!after.is_empty() && after.iter().all(|byte| b",;".contains(byte)))
        {
            return (0, 1);
        }
    }
    // `## Notes` is a heading, where `###` alone is a number too wide for its cell.
    let run = line.iter().take_while(|byte| marks.contains(byte)).count();
    if run > 0 && matches!(line[run..], [b' ', letter, ..] if letter.is_ascii_alphabetic()) {
        return (0, 0);
    }
    let is_delimited = memchr::memchr3(b'\t', b',', b';', line).is_some();
    let indent = line.len() - line.trim_ascii_start().len();
    let (mut is_quoted, mut has_only_numbers, mut before) = (false, true, b' ');
    for (at, &byte) in line.iter().enumerate() {
        if !is_quoted && is_mark(&line[at..]) {
            let after = line.get(at + 1);
            let is_spaced = after.is_none_or(u8::is_ascii_whitespace);
            let is_percentage = byte == b'%' && after.is_none_or(|after| b",;".contains(after));
            let starts = match before {
                _ if at == indent => true,
                _ if needs_space && marks.contains(&before) => false,
                b' ' | b'\t' => is_spaced || has_only_numbers || !is_delimited,
                b',' | b';' => is_spaced && has_only_numbers,
                _ => has_only_numbers && !is_percentage,
            };
            if starts {
                return (at, at);
            }
        }
        has_only_numbers &= !(b" \t,;\"".contains(&before) && (byte.is_ascii_alphabetic() || byte >= 0x80));
        (is_quoted, before) = (is_quoted ^ (byte == b'"'), byte);
    }
    (line.len(), line.len())
}
