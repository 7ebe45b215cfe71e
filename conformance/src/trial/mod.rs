//! One case, screened on the reference, then tried on backends and judged.

mod screen;

use std::collections::{BTreeMap, BTreeSet};

use twinlane::ir::Program;
use twinlane::ir::internal::test_block::Tolerance;
use twinlane::{Backend, DispatchConfig, Error, OptLevel, ReferenceBackend};
use twinlane_cli_support::backends::{depends_on_subgroup_size, subgroup_probe};
use twinlane_cli_support::cases::{Case, CaseFile, Expectation, Expected};
use twinlane_cli_support::terminal::ticked;

use crate::baseline::fits_every_device;
use crate::column::{Column, Judge};
use crate::compare::Comparison;
use crate::fault::{Cause, Fault, guarded};
use crate::host::Host;
use crate::outcome::{FailureKind, Outcome};
use crate::reply::Reply;
use crate::report::Row;
use crate::settings::Settings;
use crate::staging::Staging;
use crate::subgroups;
use crate::values::bytes_of;

pub(crate) use screen::schedules;

const REFERENCE_SUBGROUP_SIZE: u32 = subgroups::SIZES[0];

/// A case with its inputs made, and the reference's answers once they have been needed.
pub(crate) struct Trial<'a> {
    file: &'a CaseFile,
    case: &'a Case,
    inputs: Vec<Vec<u8>>,
    config: DispatchConfig,
    staging: Staging,
    settings: &'a Settings,
    /// Its clones share the kernel's translation, whatever they check.
    interpreter: ReferenceBackend,
    /// What the screening found, once it has run.
    verdict: Option<Option<Outcome>>,
    /// By subgroup size.
    references: BTreeMap<u32, Reply>,
    /// The subgroup sizes of the backends that it has met.
    sizes_met: BTreeSet<u32>,
    /// Whether the language fixes the bits of its floats, so that no tolerance excuses a difference from the
    /// reference. The screening finds that out.
    has_fixed_floats: bool,
}

impl<'a> Trial<'a> {
    pub fn new(file: &'a CaseFile, case: &'a Case, inputs: Vec<Vec<u8>>, settings: &'a Settings) -> Self {
        let config = case.grid.into_iter().fold(settings.config.clone(), DispatchConfig::with_grid);
        let config = case.workgroup.into_iter().fold(config, DispatchConfig::with_workgroup_size);
        let config = case.params.iter().fold(config, |config, (name, value)| config.with_param(name, *value));
        let (references, sizes_met) = Default::default();
        Self {
            file,
            case,
            inputs,
            config,
            staging: settings.staging,
            settings,
            interpreter: ReferenceBackend::default(),
            verdict: None,
            references,
            sizes_met,
            has_fixed_floats: false,
        }
    }

    /// The trial of a test, with its inputs made.
    pub fn of(
        file: &'a CaseFile,
        case: &'a Result<Case, String>,
        settings: &'a Settings,
    ) -> Result<Self, String> {
        let case = case.as_ref().map_err(String::clone)?;
        let inputs = case.inputs.iter().flatten().map(bytes_of).collect::<Result<_, _>>()?;
        Ok(Self::new(file, case, inputs, settings))
    }

    /// Changes what only the backends see, so that the reference's answers still hold.
    pub fn vary(&mut self, level: OptLevel, staging: Staging) {
        (self.config, self.staging) = (self.config.clone().with_opt_level(level), staging);
    }

    /// One row for each backend; or one for them all, if the reference shows that none should run it.
    pub fn rows(&mut self, test: Option<&str>, columns: &[&Column]) -> Vec<Row> {
        let file = self.file;
        let takers = columns.iter().filter(|column| column.takes(file));
        let hosts: Vec<(&Column, &dyn Host)> = takers
            .filter_map(|&column| match &column.judge {
                Judge::Backend(host) => Some((column, &**host)),
                _ => None,
            })
            .collect();
        if hosts.is_empty() {
            return Vec::new();
        }
        let row = |column, outcome| Row::new(&file.name, test, column, outcome);
        if self.verdict.is_none() {
            self.verdict = Some(guarded(|| self.screen()).unwrap_or_else(|fault| Some(fault.into())));
        }
        let mut rows = match self.verdict.clone().flatten() {
            Some(verdict) => vec![row(None, verdict)],
            None => (hosts.into_iter())
                .map(|(column, host)| row(Some(column), guarded(|| self.on(host)).unwrap_or_else(Into::into)))
                .collect(),
        };
        if self.settings.lists_out_of_bounds {
            rows.extend(self.out_of_bounds().map(|list| row(None, Outcome::Noted(list))));
        }
        rows
    }

    fn on(&mut self, host: &dyn Host) -> Outcome {
        let program = match &self.file.program {
            Ok(program) => program,
            Err(syntax) => return self.judge_fault(Error::from(syntax.clone()).into()),
        };
        let size = match self.subgroup_size(program, host) {
            Ok(size) => size,
            Err(fault) => return self.judge_backend_fault(fault, host),
        };
        self.sizes_met.insert(size);
        // The screening leaves out other sizes if the test allows for them.
        if let Err(fault) = &self.reference(program, size).answer
            && fault.cause.is_finding()
        {
            let fault = fault.clone().after(&format!("with subgroups of {size}, "));
            return self.judge_fault(fault);
        }
        let mismatch = |how| Outcome::Failed(FailureKind::Mismatch, how);
        let (reply, reference) =
            (host.dispatch(program, &self.inputs, &self.config, self.staging), &self.references[&size]);
        let outcome = match (&reply.answer, self.case.error_texts.first(), &reference.answer) {
            (Err(fault), ..) => self.judge_backend_fault(fault.clone(), host),
            (Ok(_), Some(text), _) => {
                mismatch(format!("expected an error with {text:?}, but the kernel ran"))
            }
            (Ok(_), None, Err(fault)) => {
                mismatch(format!("the kernel ran, but on the reference: {}", fault.detail))
            }
            (Ok(results), None, Ok(reference)) => {
                self.compare(program, reference, results).map_or_else(mismatch, |()| Outcome::Passed)
            }
        };
        match outcome {
            Outcome::Passed if reply.answer.is_ok() && reply.printed.is_none() => {
                Outcome::Skipped("the results are right, but the backend does not give printed lines".into())
            }
            Outcome::Passed => self.wrong_lines(reference, &reply).map_or(Outcome::Passed, mismatch),
            Outcome::Failed(kind, how) => Outcome::Failed(kind, how + &reply.excerpt()),
            outcome => outcome,
        }
    }

    /// Where a test lets results vary, lines may too. So may those of a failure, whose orders are not screened.
    fn wrong_lines(&self, reference: &Reply, reply: &Reply) -> Option<String> {
        let is_exact = |it: &Expectation| {
            self.is_overruled(it.tolerance)
                || it.tolerance == Tolerance::Exact && !matches!(it.expected, Expected::Anything)
        };
        let are_fixed = match (&reference.answer, &reply.answer) {
            (Ok(_), Ok(_)) => self.case.expectations.iter().all(is_exact),
            (Err(_), Err(_)) => {
                self.file.verified.as_ref().is_ok_and(|kernel| schedules(kernel, 0).is_empty())
            }
            _ => false,
        };
        reply.wrong_lines(reference).filter(|_| are_fixed)
    }

    /// Whether results must have the reference's bits in spite of this tolerance.
    fn is_overruled(&self, tolerance: Tolerance) -> bool {
        self.has_fixed_floats && matches!(tolerance, Tolerance::Ulp(_) | Tolerance::Absolute(_))
    }

    /// Passes a fault that the test expects, and fails any other.
    fn judge_fault(&self, fault: Fault) -> Outcome {
        let texts = &self.case.error_texts;
        let names = |word: &str| {
            texts
                .iter()
                .flat_map(|text| text.as_str().split(|c: char| !c.is_alphanumeric()))
                .any(|it| it == word)
        };
        let is_expectable = match fault.cause {
            // A device that breaks has refused nothing, and its words may quote emitted text.
            Cause::Driver | Cause::Crash | Cause::Hang => false,
            // These are faults of the test, unless it asks for them by name.
            Cause::Race => names("race"),
            Cause::Budget => names("budget"),
            Cause::Promise => names("promise"),
            Cause::Refusal | Cause::MissingFeature | Cause::Limit => !texts.is_empty(),
        };
        match texts.iter().find(|text| !fault.message.contains(text.as_str())) {
            _ if !is_expectable => fault.into(),
            None => Outcome::Passed,
            Some(text) => fault.after(&format!("expected an error with {text:?}, but got: ")).into(),
        }
    }

    /// Also skips what the device has reason to turn down.
    fn judge_backend_fault(&self, fault: Fault, host: &dyn Host) -> Outcome {
        let outcome = self.judge_fault(fault.clone());
        let (Outcome::Failed(..), Ok(kernel)) = (&outcome, &self.file.verified) else { return outcome };
        let objection =
            match (fault.cause, self.references.get(&REFERENCE_SUBGROUP_SIZE).map(|it| &it.answer)) {
                (Cause::MissingFeature, _) => host
                    .capabilities()
                    .missing_for(kernel)
                    .is_none()
                    .then_some("the kernel has no optional feature that the device says it lacks"),
                (Cause::Limit, Some(Err(Fault { cause: Cause::Limit, .. }))) => None,
                (Cause::Limit, reference) => {
                    let results = reference.into_iter().flatten().flatten();
                    let bytes = self.inputs.iter().chain(results).map(Vec::len).sum();
                    let size = self.config.workgroup_size().unwrap_or(kernel.signature.workgroup_size);
                    fits_every_device(kernel, size, bytes).then_some(
                        "the kernel is within WebGPU's default limits, which every backend must serve",
                    )
                }
                _ => return outcome,
            };
        match objection {
            Some(objection) => fault.after(&format!("{objection}, yet: ")).into(),
            None => Outcome::Skipped(fault.message),
        }
    }

    /// Holds `results` against what the test expects, and the rest against `reference`.
    fn compare(&self, program: &Program, reference: &[Vec<u8>], results: &[Vec<u8>]) -> Result<(), String> {
        let sizes = |buffers: &[Vec<u8>]| buffers.iter().map(Vec::len).collect::<Vec<_>>();
        let (sizes, given) = (sizes(reference), sizes(results));
        if sizes != given {
            return Err(format!("expected results of {sizes:?} bytes, but got {given:?}"));
        }

        let returned = program.buffers.iter().enumerate().filter(|(_, buffer)| buffer.access().is_writable());
        let mut mismatches = Vec::new();
        for (((at, buffer), actual), reference) in returned.zip(results).zip(reference) {
            let (name, element) = (ticked(buffer.name()), buffer.element());
            let mut is_covered = vec![false; actual.len() / element.size_bytes()];
            for expectation in self.case.expectations.iter().filter(|expectation| expectation.buffer == at) {
                let elements = expectation.elements(is_covered.len());
                is_covered[elements.clone()].fill(true);
                let bytes = elements.start * element.size_bytes()..elements.end * element.size_bytes();
                let (reference, actual) = (&reference[bytes.clone()], &actual[bytes]);
                let expected = match &expectation.expected {
                    Expected::Anything => continue,
                    Expected::Values(values) => &bytes_of(values)?,
                    Expected::Reference => reference,
                };
                let (tolerance, start) = (expectation.tolerance, elements.start);
                let mismatch = |expected, tolerance| {
                    Comparison { element, tolerance, start, expected, actual }.mismatch(|_| true)
                };
                let unexpected = mismatch(expected, tolerance).map(|how| match expectation.place {
                    Some((line, column)) => {
                        format!("{}:{line}:{column}: {name} is not as expected: {how}", self.file.name)
                    }
                    None => format!("{name} is not as on the reference: {how}"),
                });
                mismatches.extend(unexpected.or_else(|| {
                    let how =
                        self.is_overruled(tolerance).then(|| mismatch(reference, Tolerance::Exact))??;
                    Some(format!(
                        "{name} is within its tolerance, but exact floats must be as on the reference: {how}"
                    ))
                }));
            }
            if is_covered.contains(&false) {
                let tolerance = Tolerance::Exact;
                let comparison = Comparison { element, tolerance, start: 0, expected: reference, actual };
                let mismatch = comparison.mismatch(|index| !is_covered[index]);
                mismatches.extend(mismatch.map(|how| format!("{name} is not as on the reference: {how}")));
            }
        }
        if mismatches.is_empty() { Ok(()) } else { Err(mismatches.join("\n")) }
    }

    fn interpreter(&self) -> ReferenceBackend {
        (self.interpreter.clone())
            .with_race_detection(true)
            .with_promise_check(self.config.options().unchecked)
            .with_step_budget(self.settings.step_budget)
    }

    fn reply_of(&self, interpreter: &ReferenceBackend, program: &Program) -> Reply {
        let prints = self.file.verified.as_ref().is_ok_and(|kernel| !kernel.prints.is_empty());
        Reply::of(interpreter, program, &self.inputs, &self.config, Staging::default(), prints)
    }

    fn reference(&mut self, program: &Program, subgroup_size: u32) -> &Reply {
        if !self.references.contains_key(&subgroup_size) {
            let reference = self.interpreter().with_subgroup_size(subgroup_size);
            let reply = reference.map(|it| self.reply_of(&it, program));
            self.references.insert(subgroup_size, reply.unwrap_or_else(|error| Fault::from(error).into()));
        }
        &self.references[&subgroup_size]
    }

    fn subgroup_size(&self, program: &Program, host: &dyn Host) -> Result<u32, Fault> {
        if !self.file.verified.as_ref().is_ok_and(depends_on_subgroup_size) {
            return Ok(REFERENCE_SUBGROUP_SIZE);
        }
        let probe = subgroup_probe(self.config.workgroup_size().unwrap_or(program.workgroup_size));
        let word = host
            .dispatch(&probe, &[], &DispatchConfig::default(), Staging::default())
            .answer
            .and_then(|results| {
                results
                    .concat()
                    .try_into()
                    .map_err(|bytes| Fault::new(Cause::Driver, format!("got {bytes:?}")))
            });
        word.map(u32::from_le_bytes).map_err(|fault| fault.after("cannot observe the subgroup size: "))
    }

    /// The accesses that fell out of bounds on the reference, one on each line, at each backend's subgroup size.
    fn out_of_bounds(&self) -> Option<String> {
        let program = self.file.program.as_ref().ok()?;
        let with_size = |&size: &u32| {
            let reference = self.interpreter().with_race_detection(false).with_promise_check(false);
            let reference = reference.with_out_of_bounds_list(true).with_subgroup_size(size).ok()?;
            // A dispatch that fails has its own row, and still lists what it did before.
            let _ = guarded(|| reference.dispatch(program, &self.inputs, &self.config));
            let list = reference.take_out_of_bounds();
            (!list.entries.is_empty()).then(|| (size, list.to_string()))
        };
        let sizes =
            if self.sizes_met.is_empty() { &[REFERENCE_SUBGROUP_SIZE].into() } else { &self.sizes_met };
        let lists: Vec<(u32, String)> = sizes.iter().filter_map(with_size).collect();
        let (_, first) = lists.first()?;
        if lists.len() == sizes.len() && lists.iter().all(|(_, list)| list == first) {
            return Some(first.clone());
        }
        let lines = lists.iter().flat_map(|(size, list)| list.lines().map(move |line| (size, line)));
        Some(
            lines
                .map(|(size, line)| format!("with subgroups of {size}, {line}"))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}
