//! `.lane` text, in and out.

mod cursor;
mod expression;
mod header;
mod lexer;
mod printer;
mod statement;
pub mod test_block;

use std::str::FromStr;

use crate::error::Error;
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
        let mut tests = cursor.tests()?;
        let kernel = cursor.kernel();
        if kernel.is_err() {
            cursor.skip_to_test();
        }
        let later = cursor.tests().and_then(|later| cursor.end_of_file().map(|()| later));
        match later {
            Ok(later) => tests.extend(later),
            Err(error) => return Err(kernel.err().unwrap_or(error)),
        }
        Ok(Self { kernel, tests })
    }
}

impl Program {
    /// Parses the kernel in `.lane` text, which errors call `file_name`.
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
