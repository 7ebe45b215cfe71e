//! Where the title and the header end and the rows begin. A line that could be a row is never a title.

use twinlane_tables::{Error, Place, Row, Separator, Shown};

use super::line_kind::{Kind, kind_of, years};
use super::rows::{
    FirstColumn, Header, Origin, Rows, has_prose_commas, is_phrase, reader, separator_of, split,
};
use crate::{Division, Mark, Request, number};

/// The most lines of a title, and of rows with labels that are searched for a header under them.
const MOST_LINES: usize = 1000;

/// One of the first lines that are not blank.
struct Line {
    number: u64,
    header: Header,
    kind: Kind,
    separator: Separator,
    /// Without the blank ones at the end, and with them.
    filled: usize,
    cells: usize,
    /// Whether a blank cell follows a filled one.
    has_hole: bool,
    years: Vec<u16>,
}

/// The rows of a text, or none if it is empty.
pub fn find_rows<'a>(
    text: &'a [u8],
    origin: Origin,
    request: &Request<'_>,
) -> Result<Option<Rows<'a>>, Error> {
    let mut reader = reader(text);
    let (mut hint, mut comment, mut lines) = (None, Vec::new(), Vec::<Line>::new());
    let mut is_headed = false;
    while !is_headed
        && lines.len() < MOST_LINES
        && lines.last().is_none_or(|last| last.kind != Kind::Numbers)
        && reader.advance()?
    {
        let line = reader.line();
        if line.is_blank() {
            match lines.last_mut() {
                _ if !line.comment.is_empty() => comment = line.comment[1..].to_vec(),
                Some(last) => _ = last.header.gap.get_or_insert_with(|| (line.number, line.data.to_vec())),
                None => {}
            }
            continue;
        }
        if let Some(hinted) = Separator::hinted(line.data).filter(|_| lines.is_empty()) {
            hint = Some(hinted);
            continue;
        }
        let separator = match request.choices.separator {
            Some(Division::Cells(stated)) => stated,
            _ => hint.unwrap_or_else(|| separator_of(line.data)),
        };
        let row = reader.row(separator)?;
        let kind = if origin == Origin::Typed { Kind::Numbers } else { kind_of(&row, separator, request) };
        let line = Line::new(&row, kind, separator);
        match row.line.data {
            [b'#', words @ ..] if lines.is_empty() && kind == Kind::Words && !line.has_hole => {
                comment = words.to_vec()
            }
            _ => {
                is_headed = lines.last().is_some_and(|above| above.heads(&line));
                lines.push(line);
            }
        }
    }
    let Some(top) = lines.first() else { return Ok(None) };
    let has_values = |line: &Line| !matches!(line.kind, Kind::Words | Kind::Picked);
    let Some(found) = is_headed.then(|| lines.len() - 1).or_else(|| lines.iter().position(has_values)) else {
        let (element, words) = (request.lane(), Shown(top.header.text.trim_ascii()));
        let message = format!(
            "expected a number of type `{element}`, found {words}; the file starts with words, and has no numbers under them"
        );
        return Err(top.fault(message));
    };
    let rows_from = |at: usize| Rows {
        text,
        origin,
        hint,
        header: at.checked_sub(1).map(|above| lines[above].header.clone()),
        comment: comment.clone(),
        first: (lines[at].number, lines[at].header.text.clone()),
    };
    let mut first = first_row(&lines[..=found], request);
    if let Some(above) = lines[..first].last().filter(|above| above.kind == Kind::Numbered) {
        // Only an index under it shows that the blank cell is no missing value.
        let start = u64::from(above.header.text.starts_with(b"\""));
        let is_index = match rows_from(first).first_column(above.separator)? {
            FirstColumn::Values => false,
            FirstColumn::Counts(from) if from == start => true,
            FirstColumn::Labels => true,
            _ => above.header.text.get(1) == Some(&b'0') || !above.years.is_empty(),
        };
        first -= usize::from(!is_index);
    }
    if !is_headed && lines[..first].last().is_none_or(|above| above.filled != lines[first].filled) {
        check_first_row(&lines[first..], request)?;
    }
    Ok(Some(rows_from(first)))
}

/// Which line is the first row, given that the last one is a row. Of the lines that stand together above
/// it, the first that is as wide as the rows is the header, or a row if it has values.
fn first_row(lines: &[Line], request: &Request<'_>) -> usize {
    let [.., last, row] = lines else { return 0 };
    let found = lines.len() - 1;
    let is_picked =
        |name: &String| request.choices.columns.contains(&name.as_str()) && !number::is_number(name);
    if last.kind == Kind::Picked || split(&last.header.text, last.separator).iter().any(is_picked) {
        return found;
    }
    // A blank line sets a title off, but words above rows that have labels may always be such a row.
    let has_labels = row.kind != Kind::Numbers;
    let ends_title = |line: &Line| !has_labels && (line.header.gap.is_some() || line.kind == Kind::Empty);
    let start = lines[..found - 1].iter().rposition(ends_title).map_or(0, |at| at + 1);
    let is_one_number =
        [Mark::Point, Mark::Comma].iter().any(|mark| mark.respell(row.header.text.trim_ascii()).is_some());
    let heads_several = last.cells > 1 && split(&row.header.text, last.separator).len() == last.cells;
    let is_one_column = is_one_number && !heads_several;
    let words = |line: &Line| split(&line.header.text, Separator::Blanks).len();
    let name = &last.header.text;
    let reads_as_name = words(last) == 1 || name[0].is_ascii_uppercase() || name.contains(&b'(');
    let is_title = |line: &Line| line.number != last.number && words(line) > 1 && reads_as_name;
    let is_as_wide = |line: &Line| {
        let text = &line.header.text;
        let fits =
            [row.filled, last.filled].contains(&line.filled) || (has_labels && line.filled > row.filled);
        let is_alike = line.separator == row.separator && line.filled > 1 && fits;
        match line.separator {
            Separator::Blanks if is_one_column => !is_title(line),
            // `Gewicht, kg`
            Separator::COMMA if is_one_column && split(text, Separator::Blanks).len() == 2 => true,
            Separator::Blanks => is_alike && line.filled == row.filled && (has_labels || !is_phrase(text)),
            _ => is_alike && !(text[0].is_ascii_uppercase() && has_prose_commas(text, &row.header.text)),
        }
    };
    let is_short_row = |line: &Line| {
        let lacks_value = line.has_hole && (line.filled < row.filled || !row.has_hole);
        let is_cut = row.separator == Separator::TAB && line.filled == 1 && line.header.text.ends_with(b"\t");
        has_labels
            && line.header.gap.is_none()
            && (is_cut || (lacks_value && line.separator == row.separator))
    };
    let is_header = |line: &Line| is_as_wide(line) && !is_short_row(line);
    let above = &lines[start..found];
    match above.iter().position(is_header).map(|at| start + at) {
        Some(at) if at + 1 == found || lines[at].kind == Kind::Words => at + 1,
        Some(at) => at,
        None => above.iter().position(is_short_row).map_or(found, |at| start + at),
    }
}

/// Refuses a first row that is unlike the next in the way of a header, where `--column` would hide that.
fn check_first_row(lines: &[Line], request: &Request<'_>) -> Result<(), Error> {
    let [first, next, ..] = lines else { return Ok(()) };
    let is_unlike = (next.kind == Kind::Numbers
        && next.filled == first.filled
        && first.header.text[0].is_ascii_alphabetic())
        || (!first.years.is_empty() && next.years.is_empty());
    if first.kind != Kind::Mixed || !is_unlike || request.choices.columns.is_empty() {
        return Ok(());
    }
    Err(first.fault(format!(
        "{} may be a header or a row of values; for the first, put `# ` before it, and for the second, put a header above it",
        Shown(&first.header.text)
    )))
}

impl Line {
    fn new(row: &Row<'_>, kind: Kind, separator: Separator) -> Self {
        let mut from_first_filled = row.cells().skip_while(|cell| cell.bytes.is_empty());
        Self {
            number: row.line.number,
            header: Header { text: row.line.data.to_vec(), gap: None },
            kind,
            separator,
            filled: row.filled_len(),
            cells: row.len(),
            has_hole: from_first_filled.any(|cell| cell.bytes.is_empty()),
            years: years(row),
        }
    }

    /// Whether this could be the header, with `row` as the first row.
    fn heads(&self, row: &Self) -> bool {
        let is_as_wide = self.filled == row.filled;
        match (self.kind, row.kind) {
            (Kind::Picked | Kind::Numbered, _) | (Kind::Words, Kind::Numbers) => true,
            (Kind::Words, Kind::Mixed) => is_as_wide && self.filled > 1 && row.separator != Separator::Blanks,
            (Kind::Heading, Kind::Numbers) => !is_as_wide,
            (Kind::Mixed, _) => {
                let are_successive = self.years.windows(2).all(|pair| pair[0].abs_diff(pair[1]) == 1);
                is_as_wide && self.years.len() > 1 && are_successive && row.years.is_empty()
            }
            _ => false,
        }
    }

    fn fault(&self, message: String) -> Error {
        Error::syntax(Place { line: self.number, column: 1 }, message)
    }
}
