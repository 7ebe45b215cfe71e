//! Numbers as text: a table, perhaps under a title and a header, or a free list.

mod division;
mod head;
mod header;
mod joins;
mod line_kind;
mod list;
mod notation;
mod rows;
mod table;

use twinlane_tables::Error;

pub use self::rows::Origin;
use crate::{Division, Request};

/// The little-endian elements that `text` holds, by rows.
pub fn parse(text: &[u8], origin: Origin, request: &Request<'_>) -> Result<Vec<u8>, Error> {
    let Some(rows) = head::find_rows(text, origin, request)? else { return Ok(Vec::new()) };
    match division::choose(&rows, request)? {
        Division::Cells(separator) => table::read(&rows, separator, request),
        Division::Any => list::read(&rows, request),
    }
}
