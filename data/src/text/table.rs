//! A table: its columns, and their cells by rows. No blank cell of those columns is passed over.

use std::collections::BTreeSet;

use twinlane_tables::{Cell, Error, Place, Row, Separator, Shown, columns_named, listed};

use super::header::names;
use super::joins::without_list_comma;
use super::notation::{self, Evidence};
use super::rows::{Origin, Rows, split};
use crate::{Mark, Request, number};

pub fn read(rows: &Rows<'_>, separator: Separator, request: &Request<'_>) -> Result<Vec<u8>, Error> {
    let table = Table::new(rows, separator, request)?;
    let mark = table.mark()?;
    let (mut bytes, mut widths) = (Vec::new(), BTreeSet::new());
    let under_header =
        rows.header.as_ref().filter(|_| table.names.is_some()).and_then(|header| header.gap.as_ref());
    let mut gap = under_header.filter(|(_, data)| table.is_row(data)).map(|&(line, _)| line);
    rows.for_each_line(|reader| {
        let line = reader.line();
        if line.is_blank() {
            // Blank lines before a comment set it off.
            let new = table.is_row(line.data).then_some(line.number);
            gap = gap.or(new).filter(|_| line.comment.is_empty());
            return Ok(());
        }
        if let Some(line) = gap {
            let help = request.option("separator", "any");
            let message = format!(
                "this row is blank: a value is missing, or it is only spacing; fill it, remove it, or add {help} \
                 to pass over blank rows"
            );
            return Err(Error::syntax(Place { line, column: 1 }, message));
        }
        let before = bytes.len();
        table.append(&reader.row(separator)?, mark, &mut bytes)?;
        widths.extend((request.element.lanes() > 1).then(|| (bytes.len() - before) / request.lane().size_bytes()));
        Ok(())
    })?;
    // One row, or rows of several widths, are just a list.
    if let Some(&width) =
        widths.first().filter(|&&it| widths.len() == 1 && it * request.lane().size_bytes() < bytes.len())
    {
        request
            .check_rows(width)
            .map_err(|message| Error::syntax(Place { line: rows.first.0, column: 1 }, message))?;
    }
    Ok(bytes)
}

struct Table<'a> {
    rows: &'a Rows<'a>,
    separator: Separator,
    request: &'a Request<'a>,
    shape: Shape,
    /// A name, perhaps empty, for each column, if there is a header.
    names: Option<Vec<String>>,
    /// How many columns at the left are an index, as pandas and R write one.
    index_width: usize,
    /// The columns to read, unless each row is read as far as it goes.
    columns: Option<Vec<usize>>,
    /// Whether blank lines and tabs stand for cells, and are not just layout.
    is_strict: bool,
}

impl<'a> Table<'a> {
    fn new(rows: &'a Rows<'a>, separator: Separator, request: &'a Request<'a>) -> Result<Self, Error> {
        let shape = Shape::survey(rows, separator)?;
        let names = names(rows, separator, shape.used.len(), request)?;
        let is_unnamed = |name: &&String| name.is_empty() || name.starts_with("Unnamed: ");
        let index_width =
            names.as_ref().map_or(0, |names| names.iter().take_while(is_unnamed).count() % names.len());
        let is_picked = !request.choices.columns.is_empty();
        let is_strict =
            rows.origin == Origin::Table || is_picked || (names.is_some() && rows.close_header().is_some());
        let mut table =
            Self { rows, separator, request, shape, names, index_width, columns: None, is_strict };
        table.columns = match &table.names {
            _ if is_picked => {
                Some(request.choices.columns.iter().map(|&name| table.find(name)).collect::<Result<_, _>>()?)
            }
            Some(names) => {
                let exists = |&at: &usize| !names[at].is_empty() || table.shape.used.get(at) == Some(&true);
                Some((index_width..names.len()).filter(exists).collect())
            }
            None => None,
        };
        Ok(table)
    }

    /// The column that the user picked, by its name or else by its number from 1.
    fn find(&self, wanted: &str) -> Result<usize, Error> {
        let commented = Some(split(&self.rows.comment, self.separator))
            .filter(|names| names.len() == self.shape.used.len());
        let names = self.names.clone().or(commented).unwrap_or_default();
        let width = names.len().max(self.shape.used.len());
        let is_name = self.names.iter().flatten().any(|name| name == wanted);
        if let Some(position) = wanted.parse::<usize>().ok().filter(|at| !is_name && (1..=width).contains(at))
        {
            return Ok(position - 1);
        }
        let (found, wanted) = (columns_named(&names, wanted), Shown(wanted.as_bytes()));
        let message = match found[..] {
            [column] => return Ok(column),
            [] if names.is_empty() => {
                format!("there is no column {wanted}, and no header; pick a number from 1 to {width}")
            }
            [] => format!(
                "there is no column {wanted}; pick one of {}, or a number from 1 to {width}",
                listed(&names)
            ),
            [one, other, ..] => format!(
                "columns {} and {} are both named {wanted}; pick one by its number",
                one + 1,
                other + 1
            ),
        };
        Err(Error::syntax(Place { line: self.rows.first.0, column: 1 }, message))
    }

    /// The decimal mark, if anything settles it.
    fn mark(&self) -> Result<Option<Mark>, Error> {
        if let Some(stated) = self.request.choices.decimal {
            return Ok(Some(stated));
        }
        let mut is_read = vec![self.columns.is_none(); self.shape.used.len()];
        for &column in self.columns.iter().flatten().filter(|&&column| column < self.shape.used.len()) {
            is_read[column] = true;
        }
        let (mut read, mut others) = (Evidence::default(), Evidence::default());
        self.rows.for_each(self.separator, |row| {
            for (mut cell, &is_read) in row.cells().zip(&is_read) {
                cell.bytes = without_list_comma(cell.bytes, self.separator);
                if is_read { &mut read } else { &mut others }.note(&cell);
            }
        })?;
        read.mark(&others, self.request)
    }

    /// Whether a blank line with this data stands for a row of blank cells.
    fn is_row(&self, data: &[u8]) -> bool {
        let has_cells = matches!(self.separator, Separator::Byte(byte) if data.contains(&byte));
        self.is_strict && (has_cells || self.shape.used.len() <= 1)
    }

    fn append(&self, row: &Row<'_>, mark: Option<Mark>, bytes: &mut Vec<u8>) -> Result<(), Error> {
        self.check_width(row)?;
        let mut append = |column| {
            let cell = row.cell(column);
            if cell.bytes.is_empty() {
                return Err(self.missing(&cell, column));
            }
            let appended =
                notation::append(without_list_comma(cell.bytes, self.separator), mark, self.request, bytes);
            appended.map_err(|message| self.rows.bad_value(cell.place(), message + &self.how_to_pick()))
        };
        if let Some(columns) = &self.columns {
            self.check_index(row)?;
            return columns.iter().copied().try_for_each(append);
        }
        // A row that has the separators of a full one, but not its values, has blank cells.
        let lacks_values = row.len() >= self.shape.fullest_cells && values(row) < self.shape.most_values;
        if self.separator == Separator::TAB
            && !self.is_strict
            && !(lacks_values && row.len() == self.shape.fullest_cells)
        {
            return (0..row.len()).filter(|&at| is_filled(&row.cell(at))).try_for_each(append);
        }
        // One separator may end a row. A spreadsheet adds more only to match a longer line.
        let may_be_padded = self.rows.header.is_some() || self.separator == Separator::TAB;
        let unpadded = if may_be_padded { 0 } else { row.len().saturating_sub(1) };
        let full = if lacks_values { self.shape.most_values } else { 0 };
        (0..row.filled_len().max(unpadded).max(full)).try_for_each(&mut append)
    }

    fn check_width(&self, row: &Row<'_>) -> Result<(), Error> {
        let (cell, message) = match &self.names {
            Some(names) if row.filled_len() > names.len() => (
                row.cell(names.len()),
                format!(
                    "this cell is past the {} that the header has; quote a number that has the separator in it, \
                     or put `# ` before the header if it is a title",
                    names.len()
                ),
            ),
            _ if self.separator == Separator::Blanks
                && self.columns.is_some()
                && row.len() < self.shape.most_values =>
            {
                (
                    row.cell(row.len()),
                    "a value is missing in this row, and spaces don't show which".to_owned(),
                )
            }
            _ => return Ok(()),
        };
        Err(Error::syntax(cell.place(), message))
    }

    /// An index has whole numbers or labels. A fraction there is more likely a value.
    fn check_index(&self, row: &Row<'_>) -> Result<(), Error> {
        let is_fraction = |cell: &Cell<'_>| {
            let text = String::from_utf8_lossy(cell.bytes);
            text.contains(['.', ',']) && number::is_number(&text.replace(',', "."))
        };
        let mut index =
            row.cells().take(self.index_width).filter(|_| self.request.choices.columns.is_empty());
        let Some(cell) = index.find(is_fraction) else { return Ok(()) };
        let message =
            format!("this column has no name, so it may be an index or hold values{}", self.how_to_pick());
        Err(Error::syntax(cell.place(), message))
    }

    fn missing(&self, cell: &Cell<'_>, column: usize) -> Error {
        let name = self.names.as_ref().and_then(|names| names.get(column)).filter(|name| !name.is_empty());
        let name = name.map_or_else(|| (column + 1).to_string(), |name| Shown(name.as_bytes()).to_string());
        let mut message =
            format!("a value is missing: the cell in column {name} is blank; fill it, perhaps with `nan`");
        if self.names.is_none() && cell.place().line == self.rows.first.0 {
            message += ", or put `# ` before this line if it is a header or a title";
        }
        Error::syntax(cell.place(), message + &self.how_to_pick())
    }

    fn how_to_pick(&self) -> String {
        let width = self.names.as_ref().map_or(self.shape.used.len(), Vec::len);
        if width < 2 || !self.request.choices.columns.is_empty() {
            return String::new();
        }
        format!("; to read only some columns, add {} for each", self.request.option("column", "COLUMN"))
    }
}

#[derive(Default)]
struct Shape {
    /// For each column, whether any row has a value in it. The last one does.
    used: Vec<bool>,
    most_values: usize,
    /// The cells, blank ones too, of the first row that has that many values.
    fullest_cells: usize,
}

impl Shape {
    fn survey(rows: &Rows<'_>, separator: Separator) -> Result<Self, Error> {
        let mut shape = Self::default();
        rows.for_each(separator, |row| {
            shape.used.resize(shape.used.len().max(row.filled_len()), false);
            shape.used.iter_mut().zip(row.cells()).for_each(|(used, cell)| *used |= is_filled(&cell));
            let values = values(&row);
            if values > shape.most_values {
                (shape.most_values, shape.fullest_cells) = (values, row.len());
            }
        })?;
        Ok(shape)
    }
}

/// `""` counts, so that it is never taken for layout.
fn is_filled(cell: &Cell<'_>) -> bool {
    cell.is_quoted || !cell.bytes.is_empty()
}

fn values(row: &Row<'_>) -> usize {
    row.cells().filter(is_filled).count()
}
