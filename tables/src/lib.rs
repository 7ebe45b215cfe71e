//! Bytes as text, and text as rows of cells, for every file that twinlane reads.
//!
//! Text is held as bytes. UTF-16 becomes UTF-8, and any other byte passes through. So a comment in a
//! legacy encoding does no harm, and names that differ in the file differ here.
//!
//! ```
//! use twinlane_tables::{Reader, Separator};
//!
//! let mut reader = Reader::new("from;\"to; or not\"\r\n".as_bytes())?;
//! while reader.advance()? {
//!     let row = reader.row(Separator::of(reader.line().data))?;
//!     assert_eq!((row.cell(1).text()?, row.cell(1).place().column), ("to; or not", 6));
//! }
//! # Ok::<(), twinlane_tables::Error>(())
//! ```

mod columns;
mod comment;
mod error;
mod missing;
mod reader;
mod row;
mod separator;
mod stream;

pub use columns::{columns_named, listed};
pub use error::{Error, ErrorKind, Place, Shown};
pub use missing::{MISSING_VALUES, is_failed_formula};
pub use reader::Reader;
pub use row::{Cell, Line, Row};
pub use separator::Separator;
pub use stream::{decoded, gunzipped, is_gzip, is_utf16, read_all};
