//! What divides the numbers. A comma or a space may do that, or be part of a number.

use twinlane_tables::{Cell, Error, Separator};

use super::joins::{Joins, Reading};
use super::list;
use super::rows::{Origin, Rows, has_prose_commas, separator_of, split};
use crate::request::NO_SEPARATOR;
use crate::{Division, Request};

pub fn choose(rows: &Rows<'_>, request: &Request<'_>) -> Result<Division, Error> {
    let header = rows.close_header().map(|header| header.text.trim_ascii());
    let is_one_name = request.choices.columns.iter().any(|name| Some(name.as_bytes()) == header);
    let shared = of_header(rows);
    let is_prose = header.is_some_and(|header| has_prose_commas(header, &rows.first.1));
    let sure = shared.filter(|&shared| shared != Separator::COMMA || !is_prose);
    let shown = rows.hint.or(is_one_name.then_some(NO_SEPARATOR)).or(sure);
    if let Some(stated) = request.choices.separator.or(shown.map(Division::Cells)) {
        return Ok(stated);
    }
    let strongest = strongest(rows)?;
    if let Some(joins) = Joins::find(rows, strongest, request)? {
        match joins.reading(rows, request) {
            Reading::OneNumber => return Ok(Division::Cells(joins.separator)),
            Reading::Either => return Err(joins.name_both(strongest, request)),
            Reading::Several => {}
        }
    }
    let may_be_list = shared.is_none() && request.choices.columns.is_empty();
    let is_list = may_be_list && (rows.origin == Origin::Typed || is_list(rows, strongest)?);
    Ok(if is_list { Division::Any } else { Division::Cells(shared.unwrap_or(strongest)) })
}

/// The header's separator, if the first row has it too.
fn of_header(rows: &Rows<'_>) -> Option<Separator> {
    let (header, first) = (&rows.close_header()?.text, &rows.first.1);
    let separator = Separator::of(header);
    let is_shared =
        separator == separator_of(first) || split(header, separator).len() == split(first, separator).len();
    (separator != Separator::Blanks && is_shared).then_some(separator)
}

fn strongest(rows: &Rows<'_>) -> Result<Separator, Error> {
    let mut strongest = Separator::Blanks;
    rows.for_each_line(|reader| {
        if !reader.line().is_blank() {
            strongest = strongest.stronger(separator_of(reader.line().data));
        }
        Ok(())
    })?;
    Ok(strongest)
}

/// Whether cells hold brackets or more separators, or the lines are one list that was wrapped after commas.
fn is_list(rows: &Rows<'_>, separator: Separator) -> Result<bool, Error> {
    let (mut has_several, mut follows_comma) = (false, true);
    let mut is_wrapped = rows.origin == Origin::List && rows.first.1.windows(2).any(|pair| pair == b", ");
    rows.for_each(separator, |row| {
        let is_several = |cell: Cell<'_>| !cell.is_quoted && cell.bytes.iter().any(list::divides);
        has_several |= row.cells().any(is_several);
        is_wrapped &= follows_comma && !row.line.data.contains(&b'"');
        follows_comma = row.line.data.ends_with(b",");
    })?;
    Ok(has_several || (is_wrapped && rows.first.1.ends_with(b",")))
}
