//! A `.lane` file, parsed and verified, with its tests made into cases.

use twinlane::ir::internal::test_block::Test;
use twinlane::ir::internal::{LaneFile, Verified, verify};
use twinlane::ir::{DataType, Error, Program};

use super::case::{Case, error_texts};

/// A file whose tests could be read. Its kernel may be one that they expect to be refused.
#[derive(Debug)]
pub struct CaseFile {
    /// What messages call the file.
    pub name: String,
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
        let verified =
            program.clone().and_then(|program| twinlane::check(&program).and_then(|()| verify(&program)));
        Self { name: name.to_owned(), program, verified, tests: Vec::new() }
    }

    /// Fails only if the tests cannot be read.
    pub fn parse(name: &str, text: &str) -> Result<Self, String> {
        let file = LaneFile::parse(name, text).map_err(|error| error.to_string())?;
        let first = file.kernels.into_iter().next().ok_or_else(|| format!("{name} has no kernel"))?;
        let (kernel, tests) = (first.program, first.tests);
        let Self { name, program, verified, .. } = Self::of(name, kernel);
        let case = |test: &Test| {
            if let (Err(refusal), None) = (&verified, error_texts(test).next()) {
                return Err(refusal.to_string());
            }
            Case::new(test, program.as_ref().ok(), verified.as_ref().ok()).map_err(|fault| fault.to_string())
        };
        let cases: Vec<_> = tests.iter().map(case).collect();
        Ok(Self { name, tests: tests.into_iter().zip(cases).collect(), program, verified })
    }

    /// Whether the kernel is valid and has 64-bit integers.
    pub fn uses_int64(&self) -> bool {
        let has = |ty| self.verified.as_ref().is_ok_and(|verified| verified.types.contains(ty));
        has(DataType::U64) || has(DataType::I64)
    }
}

/// Checks that a file's kernel is valid and that its tests are well formed, and gives their number.
///
/// # Errors
/// The kernel's fault, or else that of each test that has one.
pub fn check_file(name: &str, text: &str) -> Result<usize, Vec<String>> {
    let file = CaseFile::parse(name, text).map_err(|fault| vec![fault])?;
    file.verified.map_err(|refusal| vec![refusal.to_string()])?;
    let count = file.tests.len();
    let faults: Vec<String> = file.tests.into_iter().filter_map(|(_, case)| case.err()).collect();
    if faults.is_empty() { Ok(count) } else { Err(faults) }
}
