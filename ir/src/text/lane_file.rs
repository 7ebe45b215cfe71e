//! Reads a whole file: its definitions, and then its kernels with their tests.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::items::{Files, Item, Meaning, Meanings, ROOT, Setting, Sort, defined_twice};
use super::lexer::Token;
use super::loader::UsedFile;
use super::long_text::{Excess, LONG_TEXT, count_items};
use super::reader::Reader;
use super::test_block::Test;
use super::unmarked;
use crate::error::{Error, Faults};
use crate::function::Function;
use crate::ident::Ident;
use crate::origin::Source;
use crate::program::Program;

/// The contents of a `.lane` file, with its tests.
#[derive(Debug, Default)]
pub struct LaneFile {
    /// Its kernels, in order. A library has none.
    pub kernels: Vec<LaneKernel>,
    /// Its own functions, in order.
    pub functions: Vec<Function>,
    /// Those of the files that it names with `use`.
    pub used_functions: Vec<Function>,
    /// The files that it uses, directly or not.
    pub used_files: Vec<UsedFile>,
}

/// A kernel, and the tests that belong to it.
#[derive(Debug)]
pub struct LaneKernel {
    /// Its name, which is empty if it can't be read.
    pub name: Ident,
    /// A test may expect it to be refused, so a fault in it, or in any definition, leaves the tests readable.
    pub program: Result<Program, Error>,
    /// The tests, in order.
    pub tests: Vec<Test>,
}

impl LaneFile {
    /// Parses a file, which errors call `name`.
    ///
    /// # Errors
    /// If its tests can't be read, if it has a fault and no kernel to hold that, if `reader` sets what it does
    /// not define, or if it is past a limit and its tests are not just tests of that.
    pub fn read(reader: &Reader, name: &str, text: &str) -> Result<Self, Error> {
        Reading::new(reader, name, text, Tests::Kept).read()
    }

    /// [`read`](Self::read), with no loader and nothing set.
    ///
    /// # Errors
    /// As there.
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        Self::read(&Reader::new(), name, text)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tests {
    Kept,
    /// They are dropped, and a fault in any kernel fails the whole reading.
    Checked,
}

/// A kernel, and its tests.
type Tested = (Result<Program, Error>, Vec<Test>);

pub(super) struct Reading<'a> {
    reader: &'a Reader,
    source: Arc<Source>,
    text: &'a str,
    tests: Tests,
}

impl<'a> Reading<'a> {
    #[inline]
    pub fn new(reader: &'a Reader, name: &str, text: &'a str, tests: Tests) -> Self {
        let text = unmarked(text);
        Self { reader, source: Source::new(name, text), text, tests }
    }

    pub fn read(&self) -> Result<LaneFile, Error> {
        let Some((program, tests)) = self.lone_kernel()? else { return self.all_items() };
        let name = program.as_ref().map_or_else(|_| "".into(), |program| program.name.clone());
        Ok(LaneFile { kernels: vec![LaneKernel { name, program, tests }], ..LaneFile::default() })
    }

    /// Most texts are one kernel that names no definition, and this reads those in one pass, with no table
    /// of names. It gives up on any other text, and on any fault but a limit.
    #[inline]
    pub fn lone_kernel(&self) -> Result<Option<Tested>, Error> {
        let mut cursor = Cursor::new(self.source.clone(), self.text);
        if self.text.len() >= LONG_TEXT {
            match cursor.take_census() {
                Ok(true) => cursor.start_again(),
                Ok(false) => return Ok(None),
                Err(Excess { error, kernel }) => {
                    let tests =
                        if self.tests == Tests::Kept { cursor.tests_of_refusal(kernel) } else { None };
                    let Some(tests) = tests else { return Err(error) };
                    return Ok(Some((Err(error), tests)));
                }
            }
        }
        cursor.drops_tests = self.tests == Tests::Checked;
        let Ok(mut tests) = cursor.tests() else { return Ok(None) };
        if !cursor.sees(0, "kernel") || !self.reader.settings.is_empty() {
            return Ok(None);
        }
        let (Ok(program), Ok(after)) = (cursor.kernel(), cursor.tests()) else { return Ok(None) };
        tests.extend(after);
        Ok((cursor.peek(0) == Token::End && cursor.faults.is_empty()).then_some((Ok(program), tests)))
    }

    pub fn all_items(&self) -> Result<LaneFile, Error> {
        let files = Files::load(self.source.clone(), self.text, self.reader.loader.as_deref())?;
        let is_long = files.all().map(|(_, file)| file.text().len()).sum::<usize>() >= LONG_TEXT;
        // To report the faults of a long text takes no tree.
        let meanings = match if is_long { count_items(&files)? } else { None } {
            Some(faults) => Meanings::skimmed(&files, Some(faults)),
            None => Meanings::resolve(&files, &self.reader.settings)?,
        };
        let kernels = self.kernels(&files, &meanings)?;
        let functions = |file| {
            let meanings = files.definitions_of(file).filter_map(|id| meanings.get(id));
            meanings.filter_map(|it| if let Meaning::Function(it) = it { Some(it.clone()) } else { None })
        };
        Ok(LaneFile {
            kernels,
            functions: functions(ROOT).collect(),
            used_functions: files[ROOT].uses.iter().copied().flat_map(functions).collect(),
            used_files: files.used(),
        })
    }

    fn kernels(&self, files: &Files<'_>, meanings: &Meanings) -> Result<Vec<LaneKernel>, Error> {
        let items = &files[ROOT].items;
        let (mut kernels, mut tests, mut names) =
            (Vec::<LaneKernel>::new(), Vec::new(), FxHashMap::default());
        // The faults that no test can expect, and those of each kernel apart from the definitions'.
        let (mut fatal, mut own) = (Faults::default(), Faults::default());
        let mut kernel_item = items.iter().find(|item| item.sort == Sort::Kernel);
        fatal.keep(meanings.stray.clone().map_or(Ok(()), Err));
        for item in items {
            if item.sort == Sort::Kernel {
                let name = item.name.clone().unwrap_or_else(|| "".into());
                let mut program = kernel(files, meanings, item, &mut fatal);
                if let Some(first) = item.name.as_ref().and_then(|name| names.insert(name, name)) {
                    program = Err(defined_twice(&name, first));
                }
                if !own.is_full() {
                    own.keep(program.clone());
                }
                kernels.push(LaneKernel { name, program: meanings.admit(program), tests: Vec::new() });
                kernel_item = Some(item);
            } else if item.sort == Sort::Tests {
                tests.append(&mut self.tests(files, meanings, item, kernel_item, &mut fatal));
            }
            if let Some(last) = kernels.last_mut() {
                last.tests.append(&mut tests);
            }
            if fatal.is_full() || own.is_full() && self.tests == Tests::Checked {
                break;
            }
        }
        let has_tests = items.iter().any(|item| item.sort == Sort::Tests);
        if kernel_item.is_none() && meanings.faults.is_none() && (items.is_empty() || has_tests) {
            own.keep(files.cursor(ROOT, self.text.len()).expect("kernel"));
        }
        if let Err(all) = meanings.admit(own.take()) {
            // A kernel that was only skimmed has no tree.
            let skimmed = kernels.iter_mut().filter(|kernel| meanings.is_skimmed && kernel.program.is_ok());
            skimmed.for_each(|kernel| kernel.program = Err(all.clone()));
            if kernels.is_empty() && has_tests {
                kernels.push(LaneKernel { name: "".into(), program: Err(all.clone()), tests });
            }
            if !fatal.is_empty() || kernels.is_empty() || self.tests == Tests::Checked {
                fatal.push(all);
            }
        }
        fatal.take().map(|()| kernels)
    }

    /// A row of tests. One that sets something is read again, with its kernel, under its own definitions.
    fn tests(
        &self,
        files: &Files<'_>,
        meanings: &Meanings,
        item: &Item,
        kernel_item: Option<&Item>,
        fatal: &mut Faults,
    ) -> Vec<Test> {
        let mut cursor = meanings.cursor(files, ROOT, item);
        cursor.drops_tests = self.tests == Tests::Checked;
        let tests = cursor.gathering(Cursor::tests).and_then(|tests| cursor.end_of_item().map(|()| tests));
        let mut tests = fatal.keep(tests).unwrap_or_default();
        let Some(kernel_item) = kernel_item.filter(|_| !meanings.is_skimmed) else { return tests };
        for test in tests.iter_mut().filter(|test| !test.settings.is_empty()) {
            let settings: Vec<Setting> = self.reader.settings.iter().chain(&test.settings).cloned().collect();
            let program = Meanings::resolve(files, &settings).and_then(|meanings| {
                let mut cursor = meanings.cursor(files, ROOT, item);
                cursor.go_to(test.start);
                *test = cursor.gathering(Cursor::test)?.unwrap_or_else(|| test.clone());
                meanings.admit(kernel(files, &meanings, kernel_item, &mut Faults::default()))
            });
            test.program = Some(program);
        }
        tests
    }
}

/// What stands between a good kernel and the next item goes to `stray`.
fn kernel(files: &Files<'_>, meanings: &Meanings, item: &Item, stray: &mut Faults) -> Result<Program, Error> {
    let mut cursor = meanings.cursor(files, ROOT, item);
    let program = cursor.gathering(Cursor::kernel)?;
    stray.keep(cursor.end_of_item());
    Ok(program)
}
