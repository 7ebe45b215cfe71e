//! Adjacency matrices: bare, as NumPy writes them, or with the nodes' names above and beside them.

use twinlane_tables::{Cell, Place, Reader, Row, Shown};

use super::comments::Comments;
use super::contents::Contents;
use super::counts::Count;
use super::number::digits;
use super::sample::Sample;
use super::{Format, ReadOptions};
use crate::{FileError, Remedy};

/// An edge list seldom has more.
const MOST_EDGE_COLUMNS: usize = 6;

/// Whether the first cell is empty, and the rows start with the names that head the columns.
pub fn starts(head: &[u8], options: &ReadOptions) -> Result<bool, FileError> {
    let sample = Sample::of(head, Format::AdjacencyMatrix, options);
    let [header, rows @ ..] = &sample.rows[..] else { return Ok(false) };
    let [corner, names @ ..] = &header.cells[..] else { return Ok(false) };
    let is_labelled = rows.iter().zip(names).all(|(row, name)| row.cell(0) == name);
    if !corner.is_empty() || !is_labelled || !(2..=names.len()).contains(&rows.len()) {
        return Ok(false);
    }
    // pandas numbers the rows of an edge list too, and its columns if they have no names.
    let is_serial = || names.iter().zip(0..).all(|(name, number)| digits(name.as_bytes()) == Some(number));
    if names.len() > MOST_EDGE_COLUMNS || !is_serial() {
        return Ok(true);
    } else if rows.len() < names.len() || !rows.iter().all(|row| row.is_numeric(1)) {
        return Ok(false);
    }
    let message =
        "this may be an adjacency matrix, or an edge list with numbered rows and columns; state the format";
    Err(FileError::syntax(header.place, message).with_remedy(Remedy::Format))
}

pub fn read(
    mut reader: Reader<'_>,
    head: &[u8],
    options: &ReadOptions,
    contents: &mut Contents,
) -> Result<(), FileError> {
    let Sample { dialect, rows: first_rows, .. } = Sample::of(head, Format::AdjacencyMatrix, options);
    let is_bare =
        first_rows.first().is_some_and(|row| row.is_numeric(0) && row.cells.len() >= first_rows.len());
    dialect.prepare(&mut reader);
    contents.lists_every_node = true;
    let (mut comments, mut size, mut rows) = (Comments::default(), None::<Count>, 0);
    while comments.advance_to_row(&mut reader, dialect, contents)? {
        let row = reader.row(dialect.separator).map_err(FileError::of_text)?;
        let stated = match size {
            Some(size) => size,
            None if is_bare => *size.insert(number_columns(&row, contents)),
            None => {
                size = Some(take_header(&row, contents)?);
                continue;
            }
        };
        if rows == stated.value {
            return Err(stated.passed(row.cell(0).place(), "row"));
        }
        take_row(&row, contents.listed[rows as usize], usize::from(!is_bare), contents)?;
        rows += 1;
    }
    size.filter(|size| rows < size.value).map_or(Ok(()), |size| Err(size.unmet(rows, "rows")))
}

/// Lists the columns' nodes, and gives their count.
fn take_header(row: &Row<'_>, contents: &mut Contents) -> Result<Count, FileError> {
    let place = Place { line: row.line.number, column: 1 };
    for cell in row.cells().take(row.filled_len()).skip(1) {
        let node = contents.node_placed(cell, "a column's name", || place)?;
        contents.listed.push(node);
    }
    Ok(Count { value: contents.listed.len() as u64, place })
}

/// Makes a node of each column's number, and gives their count.
fn number_columns(row: &Row<'_>, contents: &mut Contents) -> Count {
    let (count, place) = (row.filled_len() as u32, row.cell(0).place());
    contents.listed.extend(0..count);
    contents.note_number(count.saturating_sub(1), || place);
    Count { value: count.into(), place }
}

/// The entries start at the cell `first`, which is 1 after a row's name.
fn take_row(row: &Row<'_>, from: u32, first: usize, contents: &mut Contents) -> Result<(), FileError> {
    let (name, size) = (row.cell(0), contents.listed.len());
    if first > 0 && contents.node(name, "the row's name")? != from {
        let message =
            format!("{} is out of place: the rows must be named as the columns are", Shown(name.bytes));
        return Err(FileError::syntax(name.place(), message));
    } else if row.len() < size + first || row.filled_len() > size + first {
        let message =
            format!("the first row has {size} columns, but this row has {} entries", row.len() - first);
        return Err(FileError::syntax(row.cell(size + first).place(), message));
    }
    for column in 0..size {
        if is_edge(row.cell(column + first))? {
            contents.push(row.line.number, from, contents.listed[column], 1)?;
        }
    }
    Ok(())
}

/// Zero and an empty cell are no edge.
fn is_edge(cell: Cell<'_>) -> Result<bool, FileError> {
    if matches!(cell.bytes, b"" | b"0") {
        return Ok(false);
    }
    match String::from_utf8_lossy(cell.bytes).to_ascii_lowercase().replace(',', ".").as_str() {
        "true" => Ok(true),
        "false" => Ok(false),
        text => text
            .parse::<f64>()
            .ok()
            .filter(|weight| weight.is_finite())
            .map(|weight| weight != 0.0)
            .ok_or_else(|| {
                let message =
                    format!("an entry is a weight, or 0 for no edge, but this is {}", Shown(cell.bytes));
                FileError::syntax(cell.place(), message)
            }),
    }
}
