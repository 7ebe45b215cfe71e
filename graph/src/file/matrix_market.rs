//! Matrix Market's coordinate format: a banner, a line of sizes, and an entry on each line.

use super::Contents;
use super::error::{FileError, FileErrorKind, Place, Shown};
use super::lines::Line;
use super::number::required;

/// A Matrix Market file, as far as it has been read.
pub struct MatrixMarket {
    banner: Place,
    /// How many numbers follow an entry's row and column.
    values: usize,
    is_mirrored: bool,
    /// The count of entries that the line of sizes states.
    stated: Option<(u64, Place)>,
    entries: u64,
}

impl MatrixMarket {
    /// Starts a file, if `line` is a banner. Some collections write it with one `%`.
    pub fn of_banner(line: &Line<'_>) -> Result<Option<Self>, FileError> {
        if !line.data.is_empty() {
            return Ok(None);
        }
        let mut words = line.comment.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'-');
        let mut next = || words.find(|word| !word.is_empty()).unwrap_or(&line.comment[line.comment.len()..]);
        let (tag, object) = (next(), next());
        let is_tagged = line.comment.starts_with(b"%") && tag.eq_ignore_ascii_case(b"MatrixMarket");
        if !is_tagged || !(line.comment.starts_with(b"%%") || object.eq_ignore_ascii_case(b"matrix")) {
            return Ok(None);
        }
        choose(line, object, &[("matrix", ())])?;
        let format = next();
        if format.eq_ignore_ascii_case(b"array") {
            let message =
                "an `array` is a dense matrix, which lists no edges; save it in `coordinate` format";
            return Err(line.place(format).error(FileErrorKind::Unsupported, message));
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

    pub fn take(&mut self, line: &Line<'_>, contents: &mut Contents) -> Result<(), FileError> {
        if line.data.is_empty() {
            return Ok(());
        }
        let mut fields = line.fields(None)?;
        let mut next = || fields.next().unwrap_or(line.end());
        let Some((stated, place)) = self.stated else {
            return self.take_sizes(line, [next(), next(), next()], contents);
        };
        let nodes = contents.nodes;
        let node = |field, role| match required(line, field, role)? {
            number if (1..=nodes.into()).contains(&number) => Ok(number as u32 - 1),
            _ => {
                let size = format!(
                    "Matrix Market numbers from 1, and line {} states {nodes} rows and columns",
                    place.line
                );
                let message = format!("{role} {} is out of range: {size}", Shown(field));
                Err(line.place(field).error(FileErrorKind::Inconsistent, message))
            }
        };
        let (row, column) = (node(next(), "the row")?, node(next(), "the column")?);
        if (0..self.values).any(|_| next().is_empty()) {
            let message = "a value is missing; if the entries have none, the banner must say `pattern`";
            return Err(line.syntax_error(line.end(), message));
        }
        if self.entries == stated {
            let message =
                format!("this entry is past the {stated} that line {} states; mend that count", place.line);
            return Err(line.place(line.data).error(FileErrorKind::Inconsistent, message));
        }
        self.entries += 1;
        if self.is_mirrored && row != column {
            contents.push(line, [column, row], 1)?;
        }
        contents.push(line, [row, column], 1)
    }

    fn take_sizes(
        &mut self,
        line: &Line<'_>,
        sizes: [&[u8]; 3],
        contents: &mut Contents,
    ) -> Result<(), FileError> {
        let rows = required(line, sizes[0], "the count of rows")?;
        let columns = required(line, sizes[1], "the count of columns")?;
        let entries = required(line, sizes[2], "the count of entries")?;
        if rows != columns {
            let message = format!(
                "a graph's matrix is square, but this is {rows} by {columns}; \
                 if rows and columns are the same nodes, state the greater size for both"
            );
            return Err(line.place(sizes[0]).error(FileErrorKind::Unsupported, message));
        }
        self.stated = Some((entries, line.place(sizes[2])));
        contents.grow(rows, line.place(sizes[0]))
    }

    pub fn finish(self) -> Result<(), FileError> {
        match self.stated {
            None => Err(self
                .banner
                .error(FileErrorKind::Syntax, "a line `rows columns entries` must follow this banner")),
            Some((stated, place)) if stated != self.entries => {
                let message = format!(
                    "this states {stated} entries, but the file has {}; it may have been cut short, or else mend this count",
                    self.entries
                );
                Err(place.error(FileErrorKind::Inconsistent, message))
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
        line.syntax_error(word, format!("the banner {found} where it needs {names}"))
    })
}
