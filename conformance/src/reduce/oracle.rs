//! What a candidate must give: the reference's results, less those that the language leaves open.

use twinlane::ir::internal::test_block::Tolerance;
use twinlane::ir::internal::{Type, Verified};
use twinlane::ir::{BufferDecl, Floats, Program};
use twinlane::{Backend, Error, PrintedLine, ReferenceBackend};
use twinlane_cli_support::backends::depends_on_subgroup_size;

use super::latitude;
use super::subject::{Check, MOST_LISTED, Subject, elements, list, pattern};
use crate::compare::Comparison;
use crate::subgroups::SIZES as SUBGROUP_SIZES;
use crate::trial::schedules;

/// So many other orders at least are tried on a kernel with atomics.
const LEAST_SCHEDULES: u64 = 8;
/// The step budget starts here, and is this many times what the first subject needs.
const LEAST_STEPS: u64 = 1 << 12;
const HEADROOM: u64 = 4;

type Results = Vec<Vec<u8>>;

pub(super) struct Oracle {
    pub step_budget: u64,
    /// What the options ask of floats.
    floats: Floats,
    /// Those with which the first subject runs.
    subgroup_sizes: Vec<u32>,
}

/// The lines that a subject's test should have.
pub(super) struct Answer {
    pub checks: Vec<Check>,
    /// Whether they ignore an element that the subject's own checks don't, or its printed lines may vary.
    pub has_open_results: bool,
}

/// The reference's results with one subgroup size, and others that are as right.
struct Runs {
    plain: Results,
    others: Vec<Results>,
    /// Whether they all printed the same.
    has_fixed_lines: bool,
}

/// How one element is to be checked.
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Exact,
    /// As the subject's check at this position says.
    Own(usize),
    Open,
}

impl Oracle {
    /// Chooses a step budget that ends an endless candidate soon, up to `most_steps`.
    pub fn new(subject: &Subject, uses_subgroups: bool, floats: Floats, most_steps: u64) -> Self {
        let program = subject.outline.program();
        let mut oracle = Self { step_budget: LEAST_STEPS, floats, subgroup_sizes: Vec::new() };
        while oracle.step_budget < most_steps
            && matches!(run(oracle.reference(), subject, &program), Err(Error::StepBudget { .. }))
        {
            oracle.step_budget = oracle.step_budget.saturating_mul(HEADROOM);
        }
        oracle.step_budget = oracle.step_budget.saturating_mul(HEADROOM).min(most_steps);
        let serves = |&size: &u32| {
            let reference = oracle.reference().with_race_detection(true).with_subgroup_size(size);
            size == SUBGROUP_SIZES[0]
                || uses_subgroups && reference.and_then(|on| run(on, subject, &program)).is_ok()
        };
        oracle.subgroup_sizes = SUBGROUP_SIZES.into_iter().filter(serves).collect();
        oracle
    }

    fn reference(&self) -> ReferenceBackend {
        ReferenceBackend::default().with_step_budget(self.step_budget)
    }

    /// The lines of one run, with no care for races or for how it ends.
    pub fn printed(&self, subject: &Subject) -> Option<Vec<PrintedLine>> {
        let reference = self.reference();
        let _ = run(reference.clone(), subject, &subject.outline.program());
        Some(reference.take_printed().ok()?.lines)
    }

    /// Nothing if the subject races, runs too long, or is refused in a way that it doesn't expect.
    pub fn answer(&self, subject: &Subject, program: &Program, verified: &Verified) -> Option<Answer> {
        let has_floats = Type::SCALARS.into_iter().any(|ty| ty.is_float() && verified.types.contains(ty));
        let evaluators = match (self.floats, program.floats()) {
            _ if !has_floats => &[],
            (Floats::Exact, Floats::Exact) => latitude::EXACT,
            _ => latitude::NATIVE,
        };
        let attempt = |reference: ReferenceBackend| match run(reference, subject, program) {
            Ok(results) => subject.error_texts.is_empty().then_some(results),
            Err(error) => {
                let (texts, message) = (&subject.error_texts, error.message());
                (!texts.is_empty() && texts.iter().all(|text| message.contains(text.as_str()))).then(Vec::new)
            }
        };
        let with_size = |&size: &u32| {
            let reference = self.reference().with_subgroup_size(size).ok()?;
            // Its clones print on it too.
            let attempt = |clone| -> Option<(Results, Vec<PrintedLine>)> {
                let (results, printed) = (attempt(clone)?, reference.take_printed().ok()?);
                Some((results, if printed.dropped == 0 { printed.lines } else { Vec::new() }))
            };
            let (plain, lines) = attempt(reference.clone().with_race_detection(true))?;
            let orders =
                schedules(verified, LEAST_SCHEDULES).map(|seed| reference.clone().with_schedule(seed));
            let others =
                orders.chain(evaluators.iter().map(|&evaluator| reference.clone().with_evaluator(evaluator)));
            let (others, their_lines): (_, Vec<_>) = others.map(attempt).collect::<Option<_>>()?;
            Some(Runs { plain, others, has_fixed_lines: their_lines.iter().all(|it| *it == lines) })
        };
        let sizes =
            if depends_on_subgroup_size(verified) { &self.subgroup_sizes[..] } else { &SUBGROUP_SIZES[..1] };
        let runs: Vec<Runs> = sizes.iter().map(with_size).collect::<Option<_>>()?;

        let mut answer =
            Answer { checks: Vec::new(), has_open_results: !runs.iter().all(|run| run.has_fixed_lines) };
        let returned = program.buffers.iter().filter(|buffer| buffer.access().is_writable());
        for (slot, buffer) in returned.enumerate().take(runs[0].plain.len()) {
            answer.add(&subject.checks, buffer, slot, &runs);
        }
        Some(answer)
    }
}

fn run(reference: ReferenceBackend, subject: &Subject, program: &Program) -> Result<Results, Error> {
    let (inputs, config) = subject.bind(program);
    reference.dispatch(program, &inputs, &config)
}

impl Answer {
    /// Adds the checks of the result at `slot`.
    fn add(&mut self, own: &[Check], buffer: &BufferDecl, slot: usize, runs: &[Runs]) {
        let (element, size) = (buffer.element(), buffer.element().size_bytes());
        let results = &runs[0].plain[slot];
        let mut rules = own_rules(own, buffer.name(), results.len() / size);
        let tolerance = |rule| match rule {
            Rule::Exact => Some(Tolerance::Exact),
            Rule::Own(position) => own[position].tolerance,
            Rule::Open => None,
        };

        for (rule, range) in stretches(&rules) {
            let Some(tolerance) = tolerance(rule) else { continue };
            let step = if tolerance == Tolerance::Unordered { range.len() } else { 1 };
            for start in range.step_by(step) {
                let bytes = start * size..(start + step) * size;
                let differs = |Runs { plain, others, .. }: &Runs| {
                    let expected = &plain[slot][bytes.clone()];
                    others.iter().map(|other| &other[slot][bytes.clone()]).any(|actual| {
                        Comparison { element, tolerance, start, expected, actual }
                            .mismatch(|_| true)
                            .is_some()
                    })
                };
                if runs.iter().any(differs) {
                    rules[start..start + step].fill(Rule::Open);
                    self.has_open_results = true;
                }
            }
        }

        for (rule, range) in stretches(&rules) {
            let bytes = range.start * size..range.end * size;
            let is_same_at_any_size =
                runs.iter().all(|run| run.plain[slot][bytes.clone()] == results[bytes.clone()]);
            let values = elements(element.lane(), &results[bytes]);
            let listed = || (values.len() <= MOST_LISTED).then(|| list(element.lane(), &values));
            self.checks.push(Check {
                name: buffer.name().into(),
                range: (range.len() < rules.len()).then_some(range.start as u32..range.end as u32),
                tolerance: tolerance(rule),
                values: pattern(element.lane(), &values).or_else(listed).filter(|_| is_same_at_any_size),
            });
        }
    }
}

/// The rule that a test's own lines give each element. An `expect` beats an `ignore`.
fn own_rules(checks: &[Check], name: &str, length: usize) -> Vec<Rule> {
    let mut rules = vec![Rule::Exact; length];
    let mut checks: Vec<_> =
        checks.iter().enumerate().filter(|(_, check)| check.name.as_str() == name).collect();
    checks.sort_by_key(|(_, check)| check.tolerance.is_some());
    for (position, check) in checks {
        let range = check.range.clone().unwrap_or(0..u32::MAX);
        let rule = if check.tolerance == Some(Tolerance::Exact) { Rule::Exact } else { Rule::Own(position) };
        rules[length.min(range.start as usize)..length.min(range.end as usize)].fill(rule);
    }
    rules
}

/// Each run of elements that have one rule.
fn stretches(rules: &[Rule]) -> Vec<(Rule, std::ops::Range<usize>)> {
    let place =
        |end: &mut usize, run: &[Rule]| Some((run[0], std::mem::replace(end, *end + run.len())..*end));
    rules.chunk_by(PartialEq::eq).scan(0, place).collect()
}
