//! One case, tried on backends and judged.

use std::collections::HashMap;

use twinlane::ir::internal::test_block::{Test, Tolerance};
use twinlane::ir::{BufferDecl, DataType, Expr, Node, Program};
use twinlane::{Backend, CompileError, DispatchConfig, Error, ReferenceBackend};

use crate::case::{Case, Expected, ticked};
use crate::compare::Comparison;
use crate::file::{CaseFile, position};
use crate::report::Outcome;

type Results = Vec<Vec<u8>>;

/// A case with its inputs made, and the reference's results once they have been needed.
pub(crate) struct Trial<'a> {
    file: &'a CaseFile,
    test: &'a Test,
    case: &'a Case,
    inputs: Vec<Vec<u8>>,
    config: DispatchConfig,
    /// By subgroup size, for a kernel to which that matters.
    references: HashMap<Option<u32>, Result<Results, Error>>,
}

impl<'a> Trial<'a> {
    pub fn new(
        file: &'a CaseFile,
        test: &'a Test,
        case: &'a Case,
        base: &DispatchConfig,
    ) -> Result<Self, String> {
        let inputs = case.inputs.iter().flatten().map(|values| values.bytes()).collect::<Result<_, _>>()?;
        let config = case.grid.into_iter().fold(base.clone(), DispatchConfig::with_grid);
        let config = case.params.iter().fold(config, |config, (name, value)| config.with_param(name, *value));
        Ok(Self { file, test, case, inputs, config, references: HashMap::new() })
    }

    pub fn on(&mut self, backend: &dyn Backend) -> Outcome {
        let program = match &self.file.program {
            Ok(program) => program,
            Err(syntax) => return self.judge_error(&syntax.clone().into()),
        };
        match (backend.dispatch(program, &self.inputs, &self.config), self.case.error_texts.first()) {
            (Err(error), _) => self.judge_error(&error),
            (Ok(_), Some(text)) => {
                Outcome::Failed(format!("expected an error with {text:?}, but the kernel ran"))
            }
            (Ok(results), None) => self
                .judge_results(program, backend, &results)
                .map_or_else(Outcome::Failed, |()| Outcome::Passed),
        }
    }

    fn judge_error(&self, error: &Error) -> Outcome {
        let message = error.message();
        let texts = &self.case.error_texts;
        let lacking = texts.iter().find(|text| !message.contains(text.as_str()));
        match (error, lacking) {
            // A device that breaks has refused nothing, and its words may quote emitted text.
            (Error::Device { .. }, _) => Outcome::Failed(error.to_string()),
            (_, None) if !texts.is_empty() => Outcome::Passed,
            (Error::Compile(CompileError::Unsupported { .. } | CompileError::Limit { .. }), _) => {
                Outcome::Skipped(message)
            }
            (_, Some(text)) => Outcome::Failed(format!("expected an error with {text:?}, but got: {error}")),
            (_, None) => Outcome::Failed(error.to_string()),
        }
    }

    fn judge_results(
        &mut self,
        program: &Program,
        backend: &dyn Backend,
        results: &Results,
    ) -> Result<(), String> {
        let returned = program.buffers.iter().enumerate().filter(|(_, buffer)| buffer.access().is_writable());
        let sizes = returned
            .clone()
            .map(|(at, buffer)| self.case.lengths[at] as usize * buffer.element().size_bytes());
        let (sizes, given): (Vec<usize>, Vec<usize>) =
            (sizes.collect(), results.iter().map(Vec::len).collect());
        if sizes != given {
            return Err(format!("expected results of {sizes:?} bytes, but got {given:?}"));
        }

        let (file, test, case) = (self.file, self.test, self.case);
        let mut mismatches = Vec::new();
        for (slot, ((at, buffer), actual)) in returned.zip(results).enumerate() {
            let (name, element) = (ticked(buffer.name()), buffer.element());
            let mut is_covered = vec![false; case.lengths[at] as usize];
            for expectation in case.expectations.iter().filter(|expectation| expectation.buffer == at) {
                let elements = expectation.elements(is_covered.len());
                is_covered[elements.clone()].fill(true);
                let bytes = elements.start * element.size_bytes()..elements.end * element.size_bytes();
                let expected = match &expectation.expected {
                    Expected::Anything => continue,
                    Expected::Values(values) => &values.bytes()?,
                    Expected::Reference => &self.reference(program, backend)?[slot][bytes.clone()],
                };
                let (tolerance, start) = (expectation.tolerance, elements.start);
                let comparison = Comparison { element, tolerance, start, expected, actual: &actual[bytes] };
                mismatches.extend(comparison.mismatch(|_| true).map(|how| {
                    let (line, column) = position(&test.lines[expectation.line]);
                    format!("{}:{line}:{column}: {name} is not as expected: {how}", file.name)
                }));
            }
            if is_covered.contains(&false) {
                let expected = &self.reference(program, backend)?[slot];
                let comparison =
                    Comparison { element, tolerance: Tolerance::Exact, start: 0, expected, actual };
                let mismatch = comparison.mismatch(|index| !is_covered[index]);
                mismatches.extend(mismatch.map(|how| format!("{name} is not as on the reference: {how}")));
            }
        }
        if mismatches.is_empty() { Ok(()) } else { Err(mismatches.join("\n")) }
    }

    /// The reference's results, with the subgroups that `backend` has.
    fn reference(&mut self, program: &Program, backend: &dyn Backend) -> Result<&Results, String> {
        let uses_subgroups = self.file.verified.as_ref().is_ok_and(|verified| verified.uses_subgroups);
        let size = uses_subgroups.then(|| subgroup_size(backend, program.workgroup_size)).transpose()?;
        let results = self.references.entry(size).or_insert_with(|| {
            let reference =
                size.into_iter().try_fold(ReferenceBackend::acquire()?, ReferenceBackend::with_subgroup_size);
            reference?.dispatch(program, &self.inputs, &self.config)
        });
        results.as_ref().map_err(|error| format!("the kernel ran, but on the reference: {error}"))
    }
}

/// Asks a kernel with the same workgroup, since a driver may choose the size by that.
fn subgroup_size(backend: &dyn Backend, workgroup_size: [u32; 3]) -> Result<u32, String> {
    let buffers = vec![BufferDecl::output("size", 0, DataType::U32).with_count(1)];
    let probe = Program::wrapped(
        buffers,
        workgroup_size,
        vec![Node::store("size", Expr::u32(0), Expr::subgroup_size())],
    );
    let results =
        backend.dispatch(&probe, &[], &DispatchConfig::default()).map_err(|error| error.to_string());
    let word =
        results.and_then(|results| results.concat().try_into().map_err(|bytes| format!("got {bytes:?}")));
    word.map(u32::from_le_bytes).map_err(|why| format!("cannot observe the subgroup size: {why}"))
}
