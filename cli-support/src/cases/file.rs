//! One kernel of a `.lane` file, verified, with its tests made into cases.

use twinlane::ir::internal::test_block::Test;
use twinlane::ir::internal::{Verified, verify};
use twinlane::ir::{DataType, Error, Program, Reader};
use twinlane_lower::check_collectives;

use super::Suite;
use super::case::{Case, error_texts};

/// A kernel whose tests could be read. It may be one that they expect to be refused.
#[derive(Debug)]
pub struct CaseFile {
    /// What messages call the file.
    pub name: String,
    /// The kernel's name, if the file has several.
    pub kernel: Option<String>,
    /// Whether the kernel is as the `set` lines of its one test make it.
    pub is_variant: bool,
    /// The kernel, if it parses.
    pub program: Result<Program, Error>,
    /// The kernel if it passes [`twinlane::check`].
    pub verified: Result<Verified, Error>,
    /// Each test with its case, or with why it can't be run.
    pub tests: Vec<(Test, Result<Case, String>)>,
}

impl CaseFile {
    /// A kernel with no tests.
    pub fn of(name: &str, program: Result<Program, Error>) -> Self {
        let verified = program.as_ref().map_err(Error::clone).and_then(verify);
        let verified = verified.and_then(|kernel| check_collectives(&kernel).map(|()| kernel));
        Self { name: name.to_owned(), kernel: None, is_variant: false, program, verified, tests: Vec::new() }
    }

    /// The first kernel of a text that uses no file. Fails if there is none, or the tests cannot be read.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let first = Suite::read(&Reader::new(), name, text)?.kernels.into_iter().next();
        first.ok_or_else(|| format!("{name} has no kernel"))
    }

    pub(super) fn with_tests(self, tests: Vec<Test>) -> Self {
        let case = |test: &Test| {
            if let (Err(refusal), None) = (&self.verified, error_texts(test).next()) {
                return Err(refusal.to_string());
            }
            Case::new(test, self.program.as_ref().ok(), self.verified.as_ref().ok())
                .map_err(|it| it.to_string())
        };
        let cases: Vec<_> = tests.iter().map(case).collect();
        Self { tests: tests.into_iter().zip(cases).collect(), ..self }
    }

    /// Whether the kernel is valid and has 64-bit integers.
    pub fn uses_int64(&self) -> bool {
        self.uses(&[DataType::U64, DataType::I64])
    }

    /// Whether the kernel is valid and has floats.
    pub fn uses_floats(&self) -> bool {
        self.uses(&[DataType::F16, DataType::F32, DataType::F64])
    }

    /// Whether the kernel is valid and has `bf16`s.
    pub fn uses_bf16(&self) -> bool {
        self.uses(&[DataType::BF16])
    }

    fn uses(&self, types: &[DataType]) -> bool {
        self.verified.as_ref().is_ok_and(|verified| types.iter().any(|&ty| verified.types.contains(ty)))
    }
}
