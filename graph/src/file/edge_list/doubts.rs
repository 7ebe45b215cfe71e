//! Other readings of an edge list. A file that supports one is refused, and the user is asked to choose.

use rustc_hash::FxHashSet;
use twinlane_tables::{Place, Separator, Shown};

use super::header::{self, Header};
use crate::file::ReadOptions;
use crate::file::contents::Contents;
use crate::file::number::{is_numeric, whole};
use crate::file::sample::{Sample, SampleRow};
use crate::{FileError, Remedy};

/// What the first rows suggest, and only the whole file can settle.
#[derive(Default)]
pub struct Doubts {
    /// The header's place, and what it calls the source and the target.
    header: Option<(Place, [String; 2])>,
    /// If so, it may be an edge after all if one of those is a node.
    is_header_guessed: bool,
    /// The first edge may be a header if no other edge has its nodes.
    first_edge: Option<Place>,
    adjacency: Option<Adjacency>,
}

/// The signs of an adjacency list.
struct Adjacency {
    /// The first row with more than two cells.
    place: Place,
    /// The cells past the second.
    successors: Vec<String>,
    /// Whether those need be no nodes elsewhere, since their number varies as no list of columns does.
    is_ragged: bool,
}

impl Doubts {
    /// Refuses at once what the first rows settle.
    pub fn of(
        sample: &Sample,
        header: Option<Header>,
        ends: [usize; 2],
        options: &ReadOptions,
    ) -> Result<Self, FileError> {
        let rows = &sample.rows[header.map_or(0, |header| header.index + 1)..];
        let mut doubts = Self::default();
        if options.separator.is_none() && sample.dialect.separator != Separator::TAB {
            check_brackets(rows, ends[0])?;
        }
        if let Some(header) = header {
            let row = &sample.rows[header.index];
            doubts.header = Some((row.place, ends.map(|end| row.cell(end).to_owned())));
            doubts.is_header_guessed = header.is_guessed;
            if options.columns.is_none() {
                check_row_names(row, rows)?;
                check_other_columns(row, rows, ends)?;
            }
            return Ok(doubts);
        }
        if options.has_header.is_none() && !sample.dialect.is_facts {
            doubts.first_edge = can_be_header(rows, ends, options).then(|| rows[0].place);
        }
        if options.columns.is_none() && ends == [0, 1] {
            if options.format.is_none() && options.kind_column.is_none() && !sample.dialect.is_facts {
                check_matrix(rows)?;
                doubts.adjacency = adjacency_signs(rows, sample.dialect.is_numeric)?;
            }
            if doubts.adjacency.as_ref().is_none_or(|signs| !signs.is_ragged) {
                check_third_column(rows)?;
            }
        }
        Ok(doubts)
    }

    /// A row that repeats the header is as doubtful as a header that was guessed.
    pub fn settle(&self, contents: &Contents, repeats_header: bool) -> Result<(), FileError> {
        let code = |name: &str| contents.spellings.code(name);
        if let Some((place, names)) = &self.header
            && (self.is_header_guessed || repeats_header)
            && let Some(name) = names.iter().find(|name| !is_numeric(name.as_bytes()) && code(name).is_some())
        {
            let message = format!(
                "this reads like a header, but may be an edge, since {} is a node further down; say which",
                Shown(name.as_bytes())
            );
            return Err(FileError::syntax(*place, message).with_remedy(Remedy::Header));
        }
        if let Some(Adjacency { place, successors, is_ragged }) = &self.adjacency {
            let mut unseen = successors.iter().map(|name| code(name)).collect::<Option<FxHashSet<_>>>();
            let are_nodes = unseen.as_mut().is_some_and(|unseen| {
                contents.mentions().any(|code| unseen.remove(&code) && unseen.is_empty())
            });
            // A weight may be a node's number by chance, but a label is seldom a node's name.
            let names_a_node =
                successors.iter().any(|name| !is_numeric(name.as_bytes()) && code(name).is_some());
            let counts_rows =
                contents.stated_edges.is_some_and(|stated| stated.value == contents.edges.len() as u64);
            if !counts_rows && (*is_ragged || are_nodes || names_a_node) {
                return Err(may_be_adjacency_list(*place));
            }
        }
        if let (Some(place), [first, others @ ..]) = (self.first_edge, &contents.edges[..])
            && !others
                .iter()
                .flat_map(|edge| [edge.from, edge.to])
                .any(|end| end == first.from || end == first.to)
        {
            let message = "this may be a header, or an edge between two nodes that have no other; say which";
            return Err(FileError::syntax(place, message).with_remedy(Remedy::Header));
        }
        Ok(())
    }
}

fn may_be_adjacency_list(place: Place) -> FileError {
    let message = "this may be a node and its successors in an adjacency list, or an edge with more columns; \
                   state the format";
    FileError::syntax(place, message).with_remedy(Remedy::Format)
}

/// Whether the first row may be a header of unknown names, and that would change an answer.
fn can_be_header(rows: &[SampleRow], ends: [usize; 2], options: &ReadOptions) -> bool {
    let [first, others @ ..] = rows else { return false };
    let has_root = ends.iter().any(|&end| options.roots.iter().any(|root| root == first.cell(end)));
    let later = FxHashSet::from_iter(others.iter().flat_map(|row| &row.cells));
    if others.is_empty()
        || !first.is_words()
        || has_root
        || first.cells.iter().any(|cell| later.contains(cell))
    {
        return false;
    }
    // A header of more names might put the nodes in other columns.
    let has_choice = first.cells.len() > 2 && options.columns.is_none();
    has_choice
        || (options.roots.is_empty() && [Separator::COMMA, Separator::SEMICOLON].contains(&first.separator))
}

/// In an adjacency list no two rows start alike, no row repeats a successor, and all cells are of one sort.
fn adjacency_signs(rows: &[SampleRow], is_numeric_list: bool) -> Result<Option<Adjacency>, FileError> {
    let starts_list = |row: &SampleRow| row.cell(0).ends_with(':') && !row.cell(1).ends_with(':');
    if !rows.is_empty() && rows.iter().all(starts_list) {
        return Err(may_be_adjacency_list(rows[0].place));
    }
    let longest_id = rows.iter().flat_map(|row| row.cells.iter().take(2)).map(String::len).max().unwrap_or(0);
    let heads = FxHashSet::from_iter(rows.iter().map(|row| row.cell(0)));
    // A timestamp is far longer than the nodes beside it.
    let is_like_an_id = |cell: &String| match is_numeric_list {
        true if !is_numeric(cell.as_bytes()) => heads.contains(cell.as_str()),
        true => cell.len() <= longest_id + 3 && !cell.contains('.') && whole(cell.as_bytes()).is_some(),
        false => !cell.is_empty() && !is_numeric(cell.as_bytes()),
    };
    let is_row_of_one = |row: &SampleRow| {
        !row.has_attributes
            && row.cells.iter().skip(2).all(is_like_an_id)
            && are_distinct(row.cells.iter().skip(1).map(String::as_str))
    };
    let widest = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    // Three numbers are an edge and its kind.
    let is_kind =
        |cell: &str| cell.is_empty() || whole(cell.as_bytes()).is_some_and(|kind| kind <= u32::MAX.into());
    let has_kinds = is_numeric_list && rows.iter().all(|row| is_kind(row.cell(2)));
    if widest < 3 + usize::from(has_kinds) || heads.len() < rows.len() || !rows.iter().all(is_row_of_one) {
        return Ok(None);
    }
    Ok(rows.iter().find(|row| row.cells.len() > 2).map(|row| Adjacency {
        place: row.place,
        successors: rows.iter().flat_map(|row| row.cells.iter().skip(2).cloned()).collect(),
        is_ragged: widest > 3 && rows.iter().any(|row| row.cells.len() < widest),
    }))
}

fn are_distinct<'a>(mut cells: impl Iterator<Item = &'a str>) -> bool {
    let mut seen = FxHashSet::default();
    cells.all(|cell| seen.insert(cell))
}

/// Refuses a square of zeros and ones.
fn check_matrix(rows: &[SampleRow]) -> Result<(), FileError> {
    let is_bit = |cell: &String| whole(cell.as_bytes()).is_some_and(|number| number <= 1);
    if rows.len() < 3 || !rows.iter().all(|row| row.cells.len() == rows.len() && row.cells.iter().all(is_bit))
    {
        return Ok(());
    }
    let message = "this may be an adjacency matrix, or edges between two nodes; state the format";
    Err(FileError::syntax(rows[0].place, message).with_remedy(Remedy::Format))
}

/// Refuses rows that count from 1 under a header that is one name short, as R writes them.
fn check_row_names(header: &SampleRow, rows: &[SampleRow]) -> Result<(), FileError> {
    let is_short = rows.iter().all(|row| row.cells.len() == header.cells.len() + 1);
    if rows.len() < 2 || !is_short || rows[0].cell(0) != "1" || !header::are_indexed(rows) {
        return Ok(());
    }
    let message = "the header is one name short, so the first column may number the rows, or the last hold \
                   kinds; pick the columns by number";
    Err(FileError::syntax(header.place, message).with_remedy(Remedy::Columns))
}

/// Refuses `a calls b`, `a -> b` and `7 a b`, where the third column has nodes and one before it has none.
fn check_third_column(rows: &[SampleRow]) -> Result<(), FileError> {
    let [first, second, third] =
        [0, 1, 2].map(|column| FxHashSet::from_iter(rows.iter().map(|row| row.cell(column))));
    let is_arrow = |cell: &&str| ["->", "--", "=>", "-->", "<-", "<->"].contains(cell);
    let is_node =
        |cell: &&str| !is_numeric(cell.as_bytes()) && (first.contains(cell) || second.contains(cell));
    let has_nodes = second.iter().all(is_arrow) || (first.is_disjoint(&second) && third.iter().any(is_node));
    if rows.is_empty() || third.contains("") || !has_nodes {
        return Ok(());
    }
    let message = "the first two columns share no node, and the third seems to hold nodes; pick the columns";
    Err(FileError::syntax(rows[0].place, message).with_remedy(Remedy::Columns))
}

/// Refuses a guess from a header of unknown names, if a column that it leaves out fits better.
fn check_other_columns(header: &SampleRow, rows: &[SampleRow], ends: [usize; 2]) -> Result<(), FileError> {
    let names = header::names(header);
    let cells = |column| rows.iter().map(move |row| row.cell(column)).filter(|cell| !cell.is_empty());
    let [sources, targets] = ends.map(|end| FxHashSet::from_iter(cells(end)));
    let has_nodes = |&column: &usize| {
        !ends.contains(&column)
            && !names.describes_the_edge(column)
            && cells(column).any(|cell| sources.contains(cell) || targets.contains(cell))
    };
    if names.are_telling() || !sources.is_disjoint(&targets) {
        return Ok(());
    }
    (0..names.len()).find(has_nodes).map_or(Ok(()), |other| {
        let [source, target, other] =
            [ends[0], ends[1], other].map(|column| Shown(header.cell(column).as_bytes()));
        let message =
            format!("{source} and {target} share no node, and {other} seems to hold nodes; pick the columns");
        Err(FileError::syntax(header.place, message).with_remedy(Remedy::Columns))
    })
}

/// Refuses names such as `(0, 1)` and `f(a,b)` that the separator has cut in two.
fn check_brackets(rows: &[SampleRow], source: usize) -> Result<(), FileError> {
    let count = |cell: &str, bracket| cell.matches(bracket).count();
    let is_cut = |row: &&SampleRow| {
        let (cell, next) = (row.cell(source), &row.cells[row.cells.len().min(source + 1)..]);
        !row.starts_quoted
            && count(cell, '(') > count(cell, ')')
            && next.iter().any(|cell| count(cell, ')') > count(cell, '('))
    };
    rows.iter().find(is_cut).map_or(Ok(()), |row| {
        let message = format!(
            "{} seems to be part of a name that has the separator ({}) in it; quote such names, or divide the \
             columns with tabs",
            Shown(row.cell(source).as_bytes()),
            row.separator
        );
        Err(FileError::syntax(row.place, message))
    })
}
