//! Matrix Market's coordinate format: a banner, a line of sizes, and an entry on each line.

use twinlane_tables::{Line, Place, Reader, Row, Separator, Shown};

use super::contents::Contents;
use super::counts::{Count, StatedNodes};
use crate::{FileError, FileErrorKind};

pub fn read(mut reader: Reader<'_>, contents: &mut Contents) -> Result<(), FileError> {
    reader.set_comment_marks(b"#%");
    let mut matrix = None;
    while reader.advance().map_err(FileError::of_text)? {
        let line = reader.line();
        match (MatrixMarket::of_banner(&line)?, &mut matrix) {
            (Some(started), None) => matrix = Some(started),
            (Some(_), Some(_)) => return Err(misplaced_banner(&line)),
            (None, _) if line.is_blank() => {}
            (None, None) => break,
            (None, Some(matrix)) => {
                matrix.take(&reader.row(Separator::Blanks).map_err(FileError::of_text)?, contents)?;
            }
        }
    }
    let banner = "%%MatrixMarket matrix coordinate pattern general";
    let message = format!("a Matrix Market file must start with a banner, such as `{banner}`");
    matrix.ok_or(FileError::syntax(Place::START, message))?.finish()
}

/// The words of a banner that follow its tag. Some collections write it with one `%`.
pub fn banner<'a>(line: &Line<'a>) -> Option<impl Iterator<Item = &'a [u8]> + use<'a>> {
    let words = line.comment.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
    let mut words = words.filter(|word| !word.is_empty()).peekable();
    let is_tagged = line.comment.starts_with(b"%") && words.next()?.eq_ignore_ascii_case(b"MatrixMarket");
    let is_sure = line.comment.starts_with(b"%%") || words.peek()?.eq_ignore_ascii_case(b"matrix");
    (line.is_blank() && is_tagged && is_sure).then_some(words)
}

pub fn misplaced_banner(line: &Line<'_>) -> FileError {
    FileError::syntax(line.place(line.comment), "a Matrix Market banner must come first, and once")
}

/// A Matrix Market file, as far as it has been read.
struct MatrixMarket {
    banner: Place,
    /// How many numbers follow an entry's row and column.
    values: usize,
    is_mirrored: bool,
    /// The counts of rows and of entries that the line of sizes states.
    stated: Option<[Count; 2]>,
    entries: u64,
}

impl MatrixMarket {
    /// Starts a file, if `line` is a banner.
    fn of_banner(line: &Line<'_>) -> Result<Option<Self>, FileError> {
        let Some(mut words) = banner(line) else { return Ok(None) };
        let mut next = || words.next().unwrap_or(&line.comment[line.comment.len()..]);
        choose(line, next(), &[("matrix", ())])?;
        let format = next();
        if format.eq_ignore_ascii_case(b"array") {
            let message =
                "an `array` is a dense matrix, which lists no edges; save it in `coordinate` format";
            return Err(FileError::new(line.place(format), FileErrorKind::Unsupported, message));
        }
        choose(line, format, &[("coordinate", ())])?;
        let fields = [
            ("pattern", 0),
            ("integer", 1),
            ("unsigned-integer", 1),
            ("real", 1),
            ("double", 1),
            ("complex", 2),
        ];
        let values = choose(line, next(), &fields)?;
        let symmetries =
            [("general", false), ("symmetric", true), ("skew-symmetric", true), ("hermitian", true)];
        let is_mirrored = choose(line, next(), &symmetries)?;
        Ok(Some(Self { banner: line.place(line.comment), values, is_mirrored, stated: None, entries: 0 }))
    }

    fn take(&mut self, row: &Row<'_>, contents: &mut Contents) -> Result<(), FileError> {
        let Some([rows, entries]) = self.stated else { return self.take_sizes(row, contents) };
        let from = contents.node_from_one(row.cell(0), "the row", rows)?;
        let to = contents.node_from_one(row.cell(1), "the column", rows)?;
        if row.len() < 2 + self.values {
            let message = "a value is missing; if the entries have none, the banner must say `pattern`";
            return Err(FileError::syntax(row.cell(row.len()).place(), message));
        }
        if self.entries == entries.value {
            return Err(entries.passed(row.cell(0).place(), "entry"));
        }
        self.entries += 1;
        if self.is_mirrored && from != to {
            contents.push(row.line.number, to, from, 1)?;
        }
        contents.push(row.line.number, from, to, 1)
    }

    fn take_sizes(&mut self, row: &Row<'_>, contents: &mut Contents) -> Result<(), FileError> {
        let rows = Count::read(row.cell(0), "the count of rows")?;
        let columns = Count::read(row.cell(1), "the count of columns")?;
        let entries = Count::read(row.cell(2), "the count of entries")?;
        if rows.value != columns.value {
            let message = format!(
                "a graph's matrix is square, but this is {} by {}; \
                 if rows and columns are the same nodes, state the greater size for both",
                rows.value, columns.value
            );
            return Err(FileError::new(rows.place, FileErrorKind::Unsupported, message));
        }
        self.stated = Some([rows, entries]);
        (contents.first_node, contents.stated_nodes) = (1, Some(StatedNodes::AtLeast(rows)));
        Ok(())
    }

    fn finish(self) -> Result<(), FileError> {
        match self.stated {
            None => {
                Err(FileError::syntax(self.banner, "a line `rows columns entries` must follow this banner"))
            }
            Some([_, entries]) if entries.value != self.entries => {
                Err(entries.unmet(self.entries, "entries"))
            }
            Some(_) => Ok(()),
        }
    }
}

/// What a word of the banner means.
fn choose<T: Copy>(line: &Line<'_>, word: &[u8], choices: &[(&str, T)]) -> Result<T, FileError> {
    let choice = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
    choice.map(|&(_, meaning)| meaning).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| format!("`{name}`"))).join(" or ");
        let found = if word.is_empty() { "ends".to_owned() } else { format!("has {}", Shown(word)) };
        FileError::syntax(line.place(word), format!("the banner {found} where it needs {names}"))
    })
}
