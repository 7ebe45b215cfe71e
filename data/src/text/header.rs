//! The names that a header gives the columns.

use twinlane_tables::{Error, Place, Separator, Shown};

use super::rows::{FirstColumn, Header, Rows, is_phrase, split};
use crate::Request;
use crate::request::NO_SEPARATOR;

/// A name for each of `width` columns, unless the header does not fit the rows and so is a title.
pub fn names(
    rows: &Rows<'_>,
    separator: Separator,
    width: usize,
    request: &Request<'_>,
) -> Result<Option<Vec<String>>, Error> {
    let Some(header) = &rows.header else { return Ok(None) };
    let (own, is_close) = (Separator::of(&header.text), header.gap.is_none());
    if width <= 1
        && matches!(separator, Separator::Blanks | NO_SEPARATOR)
        && (own == Separator::Blanks || is_close)
    {
        return Ok(Some(split(&header.text, NO_SEPARATOR)));
    }
    let mut names = split(&header.text, separator);
    let is_alike = [Separator::Blanks, separator].contains(&own);
    if names.len() + 1 == width && is_alike && is_close && has_row_names(rows, header, separator, request)? {
        names.insert(0, String::new());
    }
    let filled = names.iter().rposition(|name| !name.is_empty()).map(|last| last + 1);
    let is_sure = is_close && own == separator && separator != Separator::Blanks;
    Ok(filled.filter(|&filled| is_sure || (filled == width && is_alike)).map(|_| names))
}

/// Whether a header that is one name short leaves out an index, as R's `write.table` and a frame that pandas
/// prints do.
fn has_row_names(
    rows: &Rows<'_>,
    header: &Header,
    separator: Separator,
    request: &Request<'_>,
) -> Result<bool, Error> {
    let (text, first) = (&header.text, rows.first.1.trim_ascii());
    let is_quoted = text.starts_with(b"\"") && first.starts_with(b"\"") && !first.ends_with(b"\"");
    // A comma too many may be inside a number.
    if is_quoted || separator == Separator::COMMA {
        return Ok(is_quoted);
    }
    let may_be_title = Separator::of(text) == Separator::Blanks && is_phrase(text);
    match rows.first_column(separator)? {
        FirstColumn::Values => Ok(false),
        FirstColumn::Labels => Ok(true),
        FirstColumn::Counts(0) if text.starts_with(b" ") => Ok(true),
        FirstColumn::Counts(1) if !may_be_title => Ok(true),
        _ if !request.choices.columns.is_empty() => Ok(true),
        column if may_be_title && column != FirstColumn::Counts(1) => Ok(false),
        _ => {
            let message = format!(
                "{} is one name short, so this column may be an index, as R writes one, or hold values; for the \
                 first, add {} for each other column, and for the second, put `# ` before that line",
                Shown(text),
                request.option("column", "COLUMN")
            );
            Err(Error::syntax(Place { line: rows.first.0, column: 1 }, message))
        }
    }
}
