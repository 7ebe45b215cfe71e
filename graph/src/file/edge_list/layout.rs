//! Which column of an edge list holds what.

use twinlane_tables::{Cell, Place, Row, Separator, Shown, columns_named, listed};

use super::column_names::ColumnNames;
use super::doubts::Doubts;
use super::header::{self, are_indexed};
use crate::file::dialect::Dialect;
use crate::file::number::{digits, is_word, whole};
use crate::file::sample::{Sample, SampleRow};
use crate::file::{Format, ReadOptions};
use crate::{FileError, Remedy};

/// How to read the rows of an edge list, as its first ones show.
pub struct Layout {
    pub dialect: Dialect,
    pub columns: Columns,
    /// The line of the header, or 0. No edge comes before it.
    pub header_line: u64,
    /// The header's cells, unless the options say that only the first row is one.
    repeatable_header: Option<Vec<String>>,
    /// Whether tabs only align the cells, so that none is empty.
    is_aligned: bool,
    /// Whether most nodes are numbers.
    pub has_numbers: bool,
    /// The most cells of a row, where one more would show a separator within a name.
    pub most_cells: usize,
    pub doubts: Doubts,
}

#[derive(Clone, Copy)]
pub struct Columns {
    /// The source and the target.
    pub ends: [usize; 2],
    pub kind: Option<usize>,
    pub direction: Option<usize>,
}

impl Layout {
    pub fn of(head: &[u8], format: Format, options: &ReadOptions) -> Result<Self, FileError> {
        let mut sample = Sample::of(head, format, options);
        let has_tabs = sample.dialect.separator == Separator::TAB && !sample.dialect.is_facts;
        let has_gaps = |row: &SampleRow| row.cells.iter().skip(1).any(String::is_empty);
        let close_gaps = |rows: &mut [SampleRow]| {
            rows.iter_mut().for_each(|row| row.cells.retain(|cell| !cell.is_empty()))
        };
        let mut is_aligned = has_tabs && sample.rows.first().is_some_and(has_gaps);
        if is_aligned {
            close_gaps(&mut sample.rows);
        }
        let header = header::find(&sample, options);
        let first_edge = header.map_or(0, |header| header.index + 1);
        let (above, rows) = sample.rows.split_at_mut(first_edge);
        let mut header_row = above.last_mut();
        if has_tabs
            && options.separator.is_none()
            && header_row.as_ref().is_none_or(|row| row.separator != Separator::TAB)
        {
            is_aligned = true;
            close_gaps(rows);
        }
        sample.dialect.keeps_tabs = has_tabs && !is_aligned;
        // R writes the names of rows in a column that has no place in the header.
        if let Some(header) = &mut header_row
            && rows.iter().all(|row| row.starts_quoted && row.cells.len() == header.cells.len() + 1)
            && header.starts_quoted
            && are_indexed(rows)
        {
            header.cells.insert(0, String::new());
        }

        let (header_row, rows) = (header_row.map(|row| &*row), &*rows);
        let columns = Columns::choose(header_row, rows, &sample.last_comment, options)?;
        let has_number = |row: &SampleRow, end| whole(row.cell(end).as_bytes()).is_some();
        let numbered = rows.iter().filter(|row| columns.ends.iter().all(|&end| has_number(row, end))).count();
        let has_numbers = 2 * numbered >= rows.len().max(1);
        let narrowest = rows.iter().map(|row| row.cells.len()).min().unwrap_or(0);
        let is_left_open = options.format.is_none() && options.columns.is_none();
        // Names with a tab in them are rare, but not those with a space or a comma.
        let may_cut_names = is_left_open && !has_tabs && !sample.dialect.is_facts && columns.ends == [0, 1];
        let has_no_label = |row: &SampleRow| row.has_attributes || !is_word(row.cell(2).as_bytes());
        let most_cells = match header_row {
            _ if has_numbers => usize::MAX,
            Some(header) => header.cells.len().max(narrowest),
            None if may_cut_names && rows.iter().any(has_no_label) => 2,
            None => usize::MAX,
        };
        Ok(Self {
            dialect: sample.dialect,
            columns,
            header_line: header_row.map_or(0, |row| row.place.line),
            repeatable_header: header_row
                .filter(|_| options.has_header.is_none())
                .map(|row| row.cells.clone()),
            is_aligned,
            has_numbers,
            most_cells,
            doubts: Doubts::of(&sample, header, columns.ends, options)?,
        })
    }

    #[inline]
    pub fn cell<'a>(&self, row: &Row<'a>, mut column: usize) -> Cell<'a> {
        if self.is_aligned {
            let mut filled = (0..row.len()).filter(|&column| !row.cell(column).bytes.is_empty());
            column = filled.nth(column).unwrap_or(row.len());
        }
        self.dialect.cell(row, column)
    }

    /// Whether a row is the header again, as in files that were joined.
    #[inline]
    pub fn is_header(&self, row: &Row<'_>) -> bool {
        self.repeatable_header.as_ref().is_some_and(|names| {
            row.filled_len() == names.len()
                && names
                    .iter()
                    .enumerate()
                    .all(|(column, name)| self.dialect.cell(row, column).bytes == name.as_bytes())
        })
    }
}

impl Columns {
    const PLAIN: Self = Self { ends: [0, 1], kind: Some(2), direction: None };

    fn choose(
        header: Option<&SampleRow>,
        rows: &[SampleRow],
        last_comment: &str,
        options: &ReadOptions,
    ) -> Result<Self, FileError> {
        let ends = match &options.columns {
            Some([source, target]) => Some([picked(source, header, rows)?, picked(target, header, rows)?]),
            None => None,
        };
        let mut columns = match header {
            Some(header) => Self::named(&header::names(header), ends, rows).ok_or_else(|| {
                let message = format!(
                    "this header does not say which of {} are the source and the target; \
                     call them `source` and `target`, or pick the columns",
                    listed(&header.cells)
                );
                FileError::syntax(header.place, message).with_remedy(Remedy::Columns)
            })?,
            None => match ends {
                Some(ends) => {
                    Self { ends, kind: ends.iter().all(|&end| end < 2).then_some(2), direction: None }
                }
                None => Self::in_comment(last_comment, rows).unwrap_or(Self::PLAIN),
            },
        };
        if columns.ends[0] == columns.ends[1] {
            let message = "the source and the target are the same column; pick two columns";
            return Err(FileError::syntax(Place::START, message).with_remedy(Remedy::Columns));
        }
        columns.kind = match &options.kind_column {
            Some(kind) => Some(picked(kind, header, rows)?),
            None => columns.kind.filter(|kind| !columns.ends.contains(kind)),
        };
        Ok(columns)
    }

    fn named(names: &ColumnNames, ends: Option<[usize; 2]>, rows: &[SampleRow]) -> Option<Self> {
        // A title names no columns.
        let is_title = names.len() < 2 || (names.len() > 2 && rows.iter().all(|row| row.cells.len() <= 2));
        let ends = ends.or_else(|| names.ends()).or(is_title.then_some([0, 1]))?;
        // A third column with another name, such as `weight`, holds no kinds.
        let kind = names.kind().or((names.len() <= 2).then_some(2));
        Some(Self { ends, kind, direction: names.direction() })
    }

    /// NumPy writes the header as a comment. It only counts if it moves the nodes from their usual columns.
    fn in_comment(comment: &str, rows: &[SampleRow]) -> Option<Self> {
        let names =
            ColumnNames::new(comment.split([' ', '\t', ',', ';', '|']).filter(|name| !name.is_empty()));
        let ends = names.known_ends().filter(|&ends| ends != Self::PLAIN.ends)?;
        let is_column = |column| ends.contains(&column) || names.likely_describes_the_edge(column);
        let is_header = rows.first()?.cells.len() == names.len() && (0..names.len()).all(is_column);
        Self::named(&names, Some(ends), rows).filter(|_| is_header)
    }
}

/// The column that the user gave by its name or its number.
fn picked(column: &str, header: Option<&SampleRow>, rows: &[SampleRow]) -> Result<usize, FileError> {
    let width =
        header.into_iter().chain(rows).map(|row| row.cells.len() + usize::from(row.has_attributes)).max();
    let found = match digits(column.as_bytes()) {
        Some(number) => {
            (1..=width.unwrap_or(usize::MAX) as u64).contains(&number).then(|| number as usize - 1)
        }
        None => header.and_then(|header| columns_named(&header.cells, column).first().copied()),
    };
    found.ok_or_else(|| {
        let known = match header {
            Some(header) => format!("the header has {}", listed(&header.cells)),
            None => format!("there is no header, and the columns are 1 to {}", width.unwrap_or(0)),
        };
        let message = format!("there is no column {}: {known}; pick other columns", Shown(column.as_bytes()));
        FileError::syntax(header.map_or(Place::START, |header| header.place), message)
            .with_remedy(Remedy::Columns)
    })
}
