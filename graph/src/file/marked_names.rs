//! Where, in a list of names, `#rust` is a name and no comment.

use twinlane_tables::{Reader, Separator};

struct Ends {
    line: u64,
    is_spaced: bool,
    names: [Vec<u8>; 2],
}

/// The line of the first row, unless spaces divide the rows and no target starts with `#`.
pub fn first_line(head: &[u8], stated: Option<Separator>, most_rows: usize) -> Option<u64> {
    let mut reader = Reader::new(head).ok()?;
    reader.set_comment_marks(b"#");
    reader.allow_marked_cells_from(1);
    let mut rows = Vec::new();
    while rows.len() < most_rows && reader.advance().unwrap_or(false) {
        let separator = stated.unwrap_or_else(|| Separator::of(reader.line().data));
        if let Some(row) = reader.row(separator).ok().filter(|row| row.filled_len() > 1) {
            let names = [0, 1].map(|column| row.cell(column).bytes.to_vec());
            rows.push(Ends { line: row.line.number, is_spaced: separator == Separator::Blanks, names });
        }
    }
    let is_marked = |name: &[u8]| name.starts_with(b"#");
    let has_marked_target = rows.iter().any(|row| is_marked(&row.names[1]));
    // The words of a comment above the rows, such as `#FromNodeId`, are in no other row.
    let is_row = |row: &&Ends| {
        let mut others = rows.iter().filter(|other| other.line != row.line).flat_map(|other| &other.names);
        !is_marked(&row.names[0])
            || is_marked(&row.names[1])
            || ((has_marked_target || !row.is_spaced) && others.any(|name| row.names.contains(name)))
    };
    rows.iter().find(is_row).filter(|row| has_marked_target || !row.is_spaced).map(|row| row.line)
}
