//! Tries edits, and keeps those after which the failure is still there.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;
use std::time::Instant;

use twinlane::ir::internal::verify;
use twinlane_cli_support::backends::depends_on_subgroup_size;

use super::Limits;
use super::failure::Failure;
use super::oracle::Oracle;
use super::subject::Subject;
use crate::outcome::FailureKind;

/// A launch may grow by this much. An edit of a length such as `n % 8` could ask for any size.
const SIZE_SLACK: u128 = 1024;

pub(super) struct Search<'a> {
    /// The smallest subject so far.
    pub best: Subject,
    /// Its text as it was judged, and the failure's message. Both are empty until an attempt succeeds.
    pub text: String,
    pub message: String,
    pub oracle: Oracle,
    /// How often the failing backend or validator has been asked.
    pub trials: usize,
    failure: &'a Failure<'a>,
    limits: Limits,
    started: Instant,
    /// The hash of each candidate so far, so that none is tried twice and no cycle can form.
    seen: HashSet<u64>,
    /// Whether a candidate may have results that must be ignored. Once it is false it stays so.
    allows_open_results: bool,
    /// The size of the first subject's launch.
    first_size: Option<u128>,
}

impl<'a> Search<'a> {
    pub fn new(best: Subject, oracle: Oracle, failure: &'a Failure<'a>, limits: Limits) -> Self {
        let (text, message, started, seen) = (String::new(), String::new(), Instant::now(), HashSet::new());
        Self {
            best,
            text,
            message,
            oracle,
            trials: 0,
            failure,
            limits,
            started,
            seen,
            allows_open_results: true,
            first_size: None,
        }
    }

    /// Whether a limit has been reached. The first trial is always made.
    pub fn is_spent(&self) -> bool {
        self.trials > 0 && (self.trials >= self.limits.trials || self.started.elapsed() >= self.limits.time)
    }

    /// Makes an edit, and keeps it if the failure stays. The cheap checks come first.
    pub fn attempt(&mut self, edit: impl FnOnce(&mut Subject)) -> bool {
        if self.is_spent() {
            return false;
        }
        let mut candidate = self.best.clone();
        edit(&mut candidate);
        self.consider(candidate).is_some()
    }

    fn consider(&mut self, mut candidate: Subject) -> Option<()> {
        let program = candidate.outline.program();
        let verified = verify(&program).ok()?;
        candidate.fit_to(&program);
        let size = candidate.size(&verified)?;
        (size <= *self.first_size.get_or_insert(size) + SIZE_SLACK).then_some(())?;
        let mut text = candidate.opening(&program, depends_on_subgroup_size(&verified));
        self.seen.insert(BuildHasherDefault::<DefaultHasher>::default().hash_one(&text)).then_some(())?;

        let mut has_open_results = false;
        if self.failure.column.is_some() {
            let answer = self.oracle.answer(&candidate, &program, &verified)?;
            has_open_results = answer.has_open_results;
            (self.allows_open_results || !has_open_results).then_some(())?;
            text += &candidate.closing(&answer.checks);
        } else {
            text += &candidate.closing(&candidate.checks);
        }

        self.trials += 1;
        self.message = self.failure.recurs(&text, self.oracle.step_budget)?;
        self.allows_open_results = has_open_results || self.failure.kind != FailureKind::Mismatch;
        (self.best, self.text) = (candidate, text);
        Some(())
    }

    /// Edits all of `count` items, or failing that each half, and so on down to single items.
    ///
    /// Later items come first, so an edit may remove its items and leave the others' positions good.
    pub fn halving(&mut self, count: usize, edit: impl Fn(&mut Subject, Range<usize>)) {
        let mut pending = Vec::from_iter((count > 0).then_some(0..count));
        while let Some(range) = pending.pop().filter(|_| !self.is_spent()) {
            if !self.attempt(|subject| edit(subject, range.clone())) && range.len() > 1 {
                let middle = range.start.midpoint(range.end);
                pending.extend([range.start..middle, middle..range.end]);
            }
        }
    }

    /// Takes as much as it can off a size, of which `spare` could go. `take` takes some off.
    pub fn lessen(&mut self, mut spare: usize, take: impl Fn(&mut Subject, usize)) {
        let mut step = spare;
        while step > 0 {
            if self.attempt(|subject| take(subject, step)) {
                spare -= step;
                step = step.min(spare);
            } else {
                step /= 2;
            }
        }
    }

    /// Calls `visit` with each position of the outline, and again for as long as it changes something.
    pub fn each_position(&mut self, mut visit: impl FnMut(&mut Self, usize) -> bool) {
        let mut at = 0;
        while at < self.best.outline.entries.len() && !self.is_spent() {
            at += usize::from(!visit(self, at));
        }
    }
}
