//! `.lane` text, in and out.

mod census;
mod cursor;
mod expression;
mod header;
mod lexer;
mod pending;
mod printer;
mod recovery;
mod statement;
pub mod test_block;
mod tokens;

use std::str::FromStr;

use crate::error::{Error, Faults};
use crate::program::Program;
use census::Census;
use cursor::Cursor;
use lexer::Token;
pub use printer::Quoted;
pub(crate) use printer::first_line;
use test_block::{Line, Test};

/// What the crate exports of this.
pub mod api {}

/// What twinlane's other crates share of this.
pub mod internal {
    pub use super::{LaneFile, Quoted, test_block};
}

/// A shorter text is left to the verifier, which tells of its other faults too. Its tree is under 300 MB.
const LONG_TEXT: usize = 2 << 20;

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
        let mut cursor = Cursor::new(name, unmarked(text));
        match cursor.count_if_long() {
            Ok(()) => Self::read(cursor),
            Err(Excess { error, kernel }) => match cursor.tests_of_refusal(kernel) {
                Some(tests) => Ok(Self { kernel: Err(error), tests }),
                None => Err(error),
            },
        }
    }

    /// Looks at the start of a file that is still being read.
    ///
    /// # Errors
    /// If the kernel is past a limit, whatever follows.
    pub fn check_start(name: &str, start: &str) -> Result<(), Error> {
        let mut cursor = Cursor::new(name, unmarked(start));
        match cursor.take_census() {
            // Near the end, a longer text might have other tokens.
            Err(excess) if cursor.peek(3) != Token::End => Err(excess.error),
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

/// A limit that a kernel is past, and the position at which that kernel starts.
struct Excess {
    error: Error,
    kernel: usize,
}

impl Cursor<'_> {
    /// Reads the kernel with no tree, as far as any limit that it is past, and tells whether its syntax is right.
    fn take_census(&mut self) -> Result<bool, Excess> {
        let drops_tests = std::mem::replace(&mut self.drops_tests, true);
        let before = self.gathering(Self::tests);
        (self.census, self.drops_tests) = (Some(Census::of(self.text)), drops_tests);
        let kernel = self.position();
        let is_right = before.is_ok() && self.gathering(Self::kernel).is_ok();
        self.census
            .take()
            .and_then(|census| census.excess)
            .map_or(Ok(is_right), |error| Err(Excess { error, kernel }))
    }

    fn count_if_long(&mut self) -> Result<(), Excess> {
        if self.text.len() >= LONG_TEXT {
            // To report faults of syntax takes no tree either.
            self.census = (!self.take_census()?).then(|| Census::of(self.text));
            self.labels.clear();
            self.go_to(0);
        }
        Ok(())
    }

    /// The tests around a kernel that is past a limit, if they are short, and each expects an error.
    fn tests_of_refusal(&mut self, kernel: usize) -> Option<Vec<Test>> {
        if self.text.len() > MOST_BYTES_SEARCHED {
            return None;
        }
        self.skip_to_test();
        let after = self.position();
        let bytes = self.text[..kernel].trim().len() + self.text[after..].trim().len();
        if !(1..=MOST_BYTES_OF_TESTS).contains(&bytes) {
            return None;
        }
        self.go_to(0);
        let mut tests = self.gathering(Self::tests).ok()?;
        self.go_to(after);
        tests.extend(self.gathering(Self::tests).ok()?);
        let expects_error =
            |test: &Test| test.lines.iter().any(|line| matches!(line.item, Line::ExpectError(_)));
        (self.end_of_file().is_ok() && tests.iter().all(expects_error)).then_some(tests)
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
    /// If the text breaks the grammar, or is 2 MiB or longer and plainly past a limit. Names, types and all
    /// other limits are left to [`Program::verify`].
    pub fn parse(file_name: &str, text: &str) -> Result<Self, Error> {
        let mut cursor = Cursor::new(file_name, unmarked(text));
        cursor.count_if_long().map_err(|excess| excess.error)?;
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
