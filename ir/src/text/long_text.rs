//! Counts a long text before any tree is built, so that one past a limit is refused in little memory.

use super::census::Census;
use super::cursor::Cursor;
use super::items::{Files, Meanings, ROOT, Sort};
use super::lane_file::LaneFile;
use super::lexer::Token;
use super::test_block::{Line, Test};
use super::unmarked;
use crate::error::{Error, Faults};
use crate::origin::Source;

/// A shorter text is left to the verifier, which tells of its other faults too. Its tree is under 300 MB.
pub(super) const LONG_TEXT: usize = 2 << 20;

/// Beside a kernel that is past a limit, tests are read only in a text and of a length within these.
const MOST_BYTES_SEARCHED: usize = 64 << 20;
const MOST_BYTES_OF_TESTS: usize = 1 << 20;

/// A limit that a kernel is past, and the position at which that kernel starts.
pub(super) struct Excess {
    pub error: Error,
    pub kernel: usize,
}

impl LaneFile {
    /// Looks at the start of a file that is still being read.
    ///
    /// # Errors
    /// If it is past a limit, whatever follows.
    pub fn check_start(name: &str, start: &str) -> Result<(), Error> {
        let start = unmarked(start);
        let source = Source::new(name, start);
        let mut cursor = Cursor::new(source.clone(), start);
        match cursor.take_census() {
            Err(excess) if !cursor.is_near_end() => Err(excess.error),
            Err(_) => Ok(()),
            Ok(_) => match census_of(&Files::alone(source, start)?) {
                Err((error, false)) => Err(error),
                Err((_, true)) | Ok(_) => Ok(()),
            },
        }
    }
}

/// Counts all the items of all the files together, and gives their faults of syntax apart from those that
/// reading the first file's kernels and tests will tell again. It gives nothing if trees are to be built.
///
/// # Errors
/// A limit that they are past.
pub(super) fn count_items(files: &Files<'_>) -> Result<Option<Faults>, Error> {
    census_of(files).map_err(|(error, _)| error)
}

/// An error comes with whether it was found near the end of its text.
fn census_of(files: &Files<'_>) -> Result<Option<Faults>, (Error, bool)> {
    let (meanings, mut faults, mut is_right) = (Meanings::skimmed(files, None), Faults::default(), true);
    let may_share = files.all().any(|(_, file)| file.text().contains('#'));
    let mut census = Some(Census::new(may_share));
    for (id, file) in files.all() {
        let is_read =
            |sort: Sort| sort.is_definition() || id == ROOT && matches!(sort, Sort::Kernel | Sort::Tests);
        for item in file.items.iter().filter(|item| is_read(item.sort)) {
            let mut cursor = meanings.cursor(files, id, item);
            let place = cursor.origin_from(item.start);
            (cursor.census, cursor.drops_tests) = (census.map(|census| census.next_item(place)), true);
            let outcome = cursor.skim(item.sort);
            census = cursor.census.take();
            if let Some(error) = census.as_mut().and_then(|census| census.excess.take()) {
                return Err((error, cursor.is_near_end()));
            }
            is_right &= outcome.is_ok();
            if item.sort.is_definition() && !faults.is_full() {
                faults.keep(outcome);
            }
        }
    }
    Ok((!is_right).then_some(faults))
}

impl Cursor<'_> {
    /// There, a longer text might have other tokens.
    fn is_near_end(&self) -> bool {
        self.peek(3) == Token::End
    }

    /// Reads a lone kernel with no tree, as far as any limit that it is past, and tells whether it is one.
    pub fn take_census(&mut self) -> Result<bool, Excess> {
        self.drops_tests = true;
        let before = self.gathering(Self::tests);
        (self.census, self.drops_tests) = (Some(Census::new(self.text.contains('#'))), false);
        let kernel = self.position();
        let is_right = before.is_ok() && self.gathering(Self::kernel).is_ok();
        let excess = self.census.take().and_then(|census| census.excess);
        excess.map_or(Ok(is_right), |error| Err(Excess { error, kernel }))
    }

    pub fn start_again(&mut self) {
        self.labels.clear();
        self.go_to(0);
    }

    /// The tests around a kernel that is past a limit, if they are short, and each expects an error.
    pub fn tests_of_refusal(&mut self, kernel: usize) -> Option<Vec<Test>> {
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
        (self.peek(0) == Token::End && tests.iter().all(expects_error)).then_some(tests)
    }
}
