//! Which of an edge list's first rows is its header. Where nodes have names, a header looks like an edge.

use twinlane_tables::{Separator, columns_named};

use super::column_names::ColumnNames;
use crate::file::ReadOptions;
use crate::file::number::digits;
use crate::file::sample::{Sample, SampleRow};

/// So many rows may be titles and the header.
const MOST_LEADING_ROWS: usize = 10;

#[derive(Clone, Copy)]
pub struct Header {
    /// Among the sample's rows. Those before it are titles.
    pub index: usize,
    /// Whether it is to be doubted if one of its names turns out to be a node.
    pub is_guessed: bool,
}

pub fn names(row: &SampleRow) -> ColumnNames {
    ColumnNames::new(row.cells.iter().map(String::as_str))
}

pub fn find(sample: &Sample, options: &ReadOptions) -> Option<Header> {
    let rows = &sample.rows[..];
    if options.has_header == Some(false) || rows.is_empty() {
        return None;
    }
    let titles =
        (0..rows.len().min(MOST_LEADING_ROWS) - 1).take_while(|&index| can_be_title(&rows[index..])).count();
    let leading = &rows[..=titles];

    let picked = options.columns.iter().flatten().chain(&options.kind_column);
    let named = Vec::from_iter(picked.filter(|column| digits(column.as_bytes()).is_none()));
    let is_stated = !named.is_empty() || options.has_header == Some(true);
    let has_named = |row: &SampleRow| {
        !named.is_empty() && named.iter().all(|name| !columns_named(&row.cells, name).is_empty())
    };
    let is_known = |row: &SampleRow| {
        (!sample.dialect.is_facts || sample.dialect.is_numeric)
            && !row.has_attributes
            && names(row).is_surely_a_header()
    };
    if let Some(index) = leading.iter().position(has_named).or_else(|| leading.iter().position(is_known)) {
        let row = &rows[index];
        let may_be_edge = row.separator == Separator::Blanks || !row.is_words() || names(row).may_be_a_flow();
        return Some(Header { index, is_guessed: !is_stated && may_be_edge });
    } else if is_stated {
        return Some(Header { index: 0, is_guessed: false });
    }

    // Above numbers, a title has another shape than they do.
    let is_title = |row: &SampleRow| {
        sample.dialect.is_numeric && (row.cells.len() == 1 || row.separator != sample.dialect.separator)
    };
    let index = leading[..titles].iter().take_while(|row| is_title(row)).count();
    let last = if is_unlike_its_columns(&rows[index..], sample, options) {
        Some(index)
    } else {
        index.checked_sub(1)
    };
    last.map(|index| Header { index, is_guessed: true })
}

/// Whether the first of `rows` starts with a word, and shares no node with the others.
fn can_be_title(rows: &[SampleRow]) -> bool {
    !rows[0].is_numeric(0) && !rows[0].has_attributes && !recurs(rows, [0, 1])
}

/// Whether a cell in those columns of the first row is in one of them further down.
fn recurs(rows: &[SampleRow], columns: [usize; 2]) -> bool {
    let names = columns.map(|column| rows[0].cell(column));
    let others = rows[1..].iter().filter(|row| row.cells != rows[0].cells);
    others
        .flat_map(|row| columns.map(|column| row.cell(column)))
        .any(|cell| !cell.is_empty() && names.contains(&cell))
}

/// Whether the first column of `rows` is their numbers, from 0 or from 1.
pub fn are_indexed(rows: &[SampleRow]) -> bool {
    let counts_from =
        |first| (first..).zip(rows).all(|(index, row)| digits(row.cell(0).as_bytes()) == Some(index));
    !rows.is_empty() && (counts_from(0) || counts_from(1))
}

/// Whether something shows that the first of `rows` names the columns of the others.
fn is_unlike_its_columns(rows: &[SampleRow], sample: &Sample, options: &ReadOptions) -> bool {
    let (first, below) = (&rows[0], &rows[1..]);
    let width = first.cells.len();
    if width > 2 && first.cell(0).is_empty() && (first.is_words() || are_indexed(below)) {
        return true;
    } else if !first.is_words() || width < 2 {
        return false;
    }
    let below = Vec::from_iter(below.iter().filter(|row| row.cells != first.cells));
    let has_numbers_below = |column| {
        below.iter().any(|row| row.is_numeric(column))
            && below.iter().all(|row| row.is_numeric(column) || row.cell(column).is_empty())
    };
    let names = names(first);
    let is_named_for_its_values = |column| {
        let is_repeated = below.iter().any(|row| row.cell(column) == first.cell(column));
        !sample.dialect.is_facts
            && first.cell(column).len() > 2
            && names.describes_the_edge(column)
            && !is_repeated
    };
    if (2..width).any(|column| has_numbers_below(column) || is_named_for_its_values(column)) {
        return true;
    }
    let has_root = options.roots.iter().any(|root| first.cells[..2].contains(root));
    let reads_like_one = !sample.dialect.is_facts && names.is_likely_a_header();
    let is_above_numbers = sample.dialect.is_numeric || (0..2).any(has_numbers_below);
    (is_above_numbers || reads_like_one) && !has_root && !recurs(rows, [0, 1])
}
