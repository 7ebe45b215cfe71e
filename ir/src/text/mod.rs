//! `.lane` text, in and out.

mod census;
mod cursor;
mod expression;
mod header;
mod lexer;
mod printer;
mod recovery;
mod statement;
pub mod test_block;
mod tokens;

use std::str::FromStr;

use crate::error::{Error, Faults};
use crate::program::Program;
use cursor::Cursor;
pub use printer::Quoted;
pub(crate) use printer::first_line;
use test_block::{Line, Test};
use tokens::Tokens;

/// Beside a kernel that is past a limit, tests are read only in a text and of a length within these.
const MOST_BYTES_SEARCHED: usize = 64 << 20;
const MOST_BYTES_OF_TESTS: usize = 1 << 20;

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
    /// If the tests can't be read, or the kernel is past a limit and they are not just tests of that.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        let text = unmarked(text);
        match census::take(text) {
            Ok(()) => Self::read(Cursor::new(name, text)),
            Err(excess) => {
                let refusal = excess.error(name, text);
                match tests_of_refusal(name, text, &excess) {
                    Some(tests) => Ok(Self { kernel: Err(refusal), tests }),
                    None => Err(refusal),
                }
            }
        }
    }

    /// Looks at the start of a file that is still being read.
    ///
    /// # Errors
    /// If the kernel is past a limit, whatever follows.
    pub fn check_start(name: &str, start: &str) -> Result<(), Error> {
        let text = unmarked(start);
        match census::take(text) {
            Err(excess) if !excess.saw_the_end => Err(excess.error(name, text)),
            _ => Ok(()),
        }
    }

    fn read(mut cursor: Cursor<'_>) -> Result<Self, Error> {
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

fn unmarked(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// The tests around a kernel that is past a limit, if they are short, and each expects an error.
fn tests_of_refusal(name: &str, text: &str, excess: &census::Excess) -> Option<Vec<Test>> {
    if text.len() > MOST_BYTES_SEARCHED {
        return None;
    }
    let mut tokens = Tokens::new(text);
    tokens.go_to(excess.found_at);
    tokens.skip_to_test();
    let bytes = text[..excess.kernel].trim().len() + text[tokens.position()..].trim().len();
    if !(1..=MOST_BYTES_OF_TESTS).contains(&bytes) {
        return None;
    }
    let mut cursor = Cursor::new(name, text);
    let mut tests = cursor.gathering(Cursor::tests).ok()?;
    cursor.go_to(tokens.position());
    tests.extend(cursor.gathering(Cursor::tests).ok()?);
    let expects_error = |test: &Test| test.lines.iter().any(|line| matches!(line.item, Line::ExpectError(_)));
    (cursor.end_of_file().is_ok() && tests.iter().all(expects_error)).then_some(tests)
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
    /// If the text breaks the grammar, or is 256 KiB or longer and plainly past a limit. Names, types and all
    /// other limits are left to [`Program::verify`].
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Error> {
        let text = unmarked(text);
        census::take(text).map_err(|excess| excess.error(file_name, text))?;
        let mut cursor = Cursor::new(file_name, text);
        cursor.drops_tests = true;
        LaneFile::read(cursor)?.kernel
    }
}

impl FromStr for Program {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::parse("<text>", text)
    }
}
