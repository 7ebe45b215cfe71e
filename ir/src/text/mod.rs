//! `.lane` text, in and out.
//!
//! [`lane_file`] leads the reading. [`items`] finds what each file defines and orders the definitions, and a
//! [`Cursor`](cursor::Cursor) parses one item at a time, with its names in a [`Context`](context::Context).

mod call;
mod call_statement;
mod census;
mod constant;
mod context;
mod cursor;
mod definition;
mod expression;
mod format;
mod header;
mod items;
mod lane_file;
mod lexer;
mod loader;
mod long_text;
mod pending;
mod printer;
mod reader;
mod recovery;
mod statement;
pub mod test_block;
mod tile;
mod tokens;

pub(crate) use printer::{Quoted, first_line};

/// What the crate exports of this.
pub mod api {
    pub use super::format::format_lane;
    pub use super::loader::{FileSystem, Loader, UsedFile};
    pub use super::printer::print_kernels;
    pub use super::reader::{Module, Reader};
}

/// What twinlane's other crates share of this.
pub mod internal {
    pub use super::census::census_counts;
    pub use super::lane_file::{LaneFile, LaneKernel};
    pub use super::printer::Quoted;
    pub use super::test_block;
}

fn unmarked(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}
