//! Edge lists: a source, a target, and perhaps more in each row.

mod cells;
mod column_names;
mod doubts;
mod header;
mod layout;

pub use layout::Layout;
use twinlane_tables::{Reader, Row};

use self::cells::{check_id, check_surplus};
use super::comments::Comments;
use super::contents::Contents;
use super::names::Spellings;
use crate::{FileError, Remedy};

pub fn read(mut reader: Reader<'_>, layout: &Layout, contents: &mut Contents) -> Result<(), FileError> {
    let dialect = layout.dialect;
    dialect.prepare(&mut reader);
    let (mut comments, mut repeats_header) = (Comments::default(), false);
    while comments.advance_to_row(&mut reader, dialect, contents)? {
        let row = reader.row(dialect.separator_of(reader.line().data)).map_err(FileError::of_text)?;
        if row.line.number <= layout.header_line {
            continue;
        } else if layout.is_header(&row) {
            repeats_header = true;
        } else {
            take(&row, layout, contents)?;
        }
    }
    layout.doubts.settle(contents, repeats_header)
}

#[inline]
fn take(row: &Row<'_>, layout: &Layout, contents: &mut Contents) -> Result<(), FileError> {
    let cell = |column| layout.cell(row, column);
    let columns = layout.columns;
    let (source, target) = (cell(columns.ends[0]), cell(columns.ends[1]));
    let (from, to) = if let (Some(from), Some(to)) =
        (Spellings::number(source.bytes), Spellings::number(target.bytes))
    {
        contents.note_number(from, || source.place());
        contents.note_number(to, || target.place());
        (from, to)
    } else {
        if row.filled_len() == 1 && columns.ends == [0, 1] {
            let message = "the target is missing; add it, or if this is an adjacency list, state that format";
            return Err(FileError::syntax(target.place(), message).with_remedy(Remedy::Format));
        }
        check_id(source, "the source", layout)?;
        check_id(target, "the target", layout)?;
        check_surplus(cell(layout.most_cells.min(row.len())), layout)?;
        (contents.node(source, "the source")?, contents.node(target, "the target")?)
    };
    let direction = columns.direction.and_then(|column| leads_back(cell(column).bytes));
    let kind = columns.kind.filter(|_| direction.is_none() || columns.kind != columns.direction);
    let kind = kind.map_or(1, |column| contents.kind(cell(column)));
    contents.push(row.line.number, from, to, kind)?;
    if direction == Some(true) && from != to {
        contents.push(row.line.number, to, from, kind)?;
    }
    Ok(())
}

/// What Gephi's word for the type of an edge means.
fn leads_back(word: &[u8]) -> Option<bool> {
    let words = [("directed", false), ("undirected", true), ("mutual", true)];
    words.into_iter().find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes())).map(|(_, is_so)| is_so)
}
