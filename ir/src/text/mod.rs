//! `.lane` text, in and out.

mod cursor;
mod expression;
mod header;
mod lexer;
mod printer;
mod recovery;
mod statement;
pub mod test_block;

use std::str::FromStr;

use crate::error::{Error, Faults};
use crate::program::Program;
use cursor::Cursor;
pub use printer::Quoted;
pub(crate) use printer::first_line;
use test_block::Test;

/// The contents of a `.lane` file.
#[derive(Debug)]
pub struct LaneFile {
    /// The kernel. A test may expect it to be refused, so a fault in it leaves the tests readable.
    pub kernel: Result<Program, Error>,
    /// The tests, in order.
    pub tests: Vec<Test>,
}

impl LaneFile {
    /// Parses a file, which errors call `name`.
    ///
    /// # Errors
    /// If the tests can't be read.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        let mut cursor = Cursor::new(name, text);
        let mut tests = cursor.gathering(Cursor::tests)?;
        let kernel = cursor.gathering(Cursor::kernel);
        if kernel.is_err() {
            cursor.skip_to_test();
        }
        let mut faults = Faults::default();
        tests.extend(faults.keep(cursor.gathering(Cursor::tests)).into_iter().flatten());
        if faults.is_empty()
            && let Err(error) = cursor.end_of_file()
        {
            faults.push(error);
        }
        if let Some(error) = kernel.as_ref().err().filter(|_| !faults.is_empty()) {
            faults.push(error.clone());
        }
        faults.take().map(|()| Self { kernel, tests })
    }
}

impl Program {
    /// Parses the kernel in `.lane` text, which errors call `file_name`. Its tests are left out.
    ///
    /// The text may start with a byte-order mark, and its lines may end in CRLF.
    ///
    /// ```
    /// use twinlane_ir::Program;
    ///
    /// let error = Program::parse("k.lane", "kernel k() workgroup(1) { barier(); }").unwrap_err();
    /// assert_eq!(error.message(), "unknown function `barier`; did you mean `barrier`?");
    /// assert!(error.to_string().contains("k.lane:1:27"));
    /// ```
    ///
    /// # Errors
    /// If the text breaks the grammar. Names and types are left to [`Program::verify`].
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Error> {
        LaneFile::parse(file_name, text)?.kernel
    }
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse("<text>", text)
    }
}
