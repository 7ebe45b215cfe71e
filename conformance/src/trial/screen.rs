//! The faults of a test itself, which the reference finds before any backend runs it.

use std::ops::Range;

use twinlane::ir::Program;
use twinlane::ir::internal::test_block::Tolerance;
use twinlane::ir::internal::{AtomicOp, Step, Verified};
use twinlane_cli_support::backends::depends_on_subgroup_size;
use twinlane_lower::FloatMode;

use super::{REFERENCE_SUBGROUP_SIZE, Trial};
use crate::compare::Comparison;
use crate::fault::{Cause, Fault};
use crate::outcome::{FailureKind, Outcome};
use crate::subgroups;

const MOST_SCHEDULES: u64 = 64;
const SMALLEST_SIZE: u32 = subgroups::SIZES[1];

/// The seeds that hold invocations back after each access to an array with atomics, and two that hold none.
/// With no race, only such an array can tell one order from another.
pub(crate) fn schedules(kernel: &Verified, least: u64) -> Range<u64> {
    let accesses = kernel.steps.iter().filter_map(|step| step.access());
    match accesses.filter(|&(array, ..)| kernel.arrays[array].is_atomic).count() as u64 {
        0 => 0..0,
        sites => 0..(sites + 2).clamp(least, MOST_SCHEDULES),
    }
}

/// Whether it adds floats in no fixed order. A few schedules may well agree on such a sum.
fn adds_floats_atomically(kernel: &Verified) -> bool {
    kernel.steps.iter().any(|step| {
        matches!(*step, Step::Atomic { op: AtomicOp::Add, array, .. } if kernel.arrays[array].element.value_type().is_float())
    })
}

/// Whether two runs gave the same bits, but for those of a NaN.
fn are_alike(program: &Program, one: &[Vec<u8>], other: &[Vec<u8>]) -> bool {
    let returned = program.buffers.iter().filter(|buffer| buffer.access().is_writable());
    returned.zip(one).zip(other).all(|((buffer, expected), actual)| {
        let (element, tolerance) = (buffer.element(), Tolerance::Exact);
        Comparison { element, tolerance, start: 0, expected, actual }.mismatch(|_| true).is_none()
    })
}

impl Trial<'_> {
    /// The verdict on the case itself, if it races, runs on, is refused, or depends on order or subgroups.
    pub(super) fn screen(&mut self) -> Option<Outcome> {
        let (program, kernel) = self.file.program.as_ref().ok().zip(self.file.verified.as_ref().ok())?;
        let expects_error = !self.case.error_texts.is_empty();
        if let Err(fault) = self.reference(program, REFERENCE_SUBGROUP_SIZE).answer.clone() {
            match fault.cause {
                cause if cause.is_finding() => return Some(self.judge_fault(fault)),
                _ if expects_error => {}
                // An `assert` may hold with the subgroups of another backend.
                Cause::Refusal if depends_on_subgroup_size(kernel) => {}
                // With nothing to compare with, no backend could pass.
                Cause::Refusal | Cause::Limit => {
                    let detail = fault.detail + &self.references[&REFERENCE_SUBGROUP_SIZE].excerpt();
                    return Some(Fault { detail, ..fault }.after("on the reference: ").into());
                }
                _ => {}
            }
        }
        if expects_error {
            return None;
        }
        self.has_fixed_floats = self.config.options().float_mode(program.floats()) == FloatMode::Exact
            && !depends_on_subgroup_size(kernel)
            && !adds_floats_atomically(kernel);
        let outcome = self.try_orders(program, kernel, REFERENCE_SUBGROUP_SIZE);
        if !depends_on_subgroup_size(kernel) || self.case.allows_subgroup_size {
            return outcome;
        }
        // With the smallest subgroups, the most lanes act for theirs.
        outcome
            .or_else(|| self.try_sizes(program))
            .or_else(|| self.try_orders(program, kernel, SMALLEST_SIZE))
    }

    /// The reference's results at a size, if they are as the test expects. If not, the backends' rows say so.
    fn expected_results(&mut self, program: &Program, size: u32) -> Option<Vec<Vec<u8>>> {
        let results = self.reference(program, size).answer.clone().ok()?;
        self.compare(program, &results, &results).ok().map(|()| results)
    }

    fn try_orders(&mut self, program: &Program, kernel: &Verified, size: u32) -> Option<Outcome> {
        let mut seeds: Vec<u64> = schedules(kernel, 0).collect();
        seeds.first()?;
        if let Some(seed) = self.settings.schedule {
            seeds = vec![seed];
        }
        let plain = self.expected_results(program, size)?;
        let lanes = if depends_on_subgroup_size(kernel) {
            format!(" and subgroups of {size}")
        } else {
            String::new()
        };
        seeds.into_iter().find_map(|seed| {
            let reordered = self.interpreter().with_schedule(seed).with_subgroup_size(size).ok()?;
            let reply = self.reply_of(&reordered, program);
            // Where order shows, a tolerance is there to allow for it.
            self.has_fixed_floats &=
                reply.answer.as_ref().is_ok_and(|results| are_alike(program, &plain, results))
                    && reply.wrong_lines(&self.references[&size]).is_none();
            let wrong_lines = self.wrong_lines(&self.references[&size], &reply);
            let how = match reply.answer {
                Ok(results) => self.compare(program, &plain, &results).err().or(wrong_lines)?,
                Err(fault) if matches!(fault.cause, Cause::Race | Cause::Promise) => {
                    return Some(fault.after(&format!("with schedule {seed}{lanes}, ")).into());
                }
                Err(fault) => fault.detail,
            };
            let context = "the result depends on the order in which workgroups and invocations interleave";
            Some(Outcome::Failed(
                FailureKind::Order,
                format!("{context}; with schedule {seed}{lanes}, {how}"),
            ))
        })
    }

    fn try_sizes(&mut self, program: &Program) -> Option<Outcome> {
        let (right, plain) = subgroups::SIZES
            .into_iter()
            .find_map(|size| Some((size, self.expected_results(program, size)?)))?;
        subgroups::SIZES.into_iter().find_map(|size| {
            let reply = self.reference(program, size).clone();
            let wrong_lines = self.wrong_lines(&self.references[&right], &reply);
            let how = match reply.answer {
                Ok(results) => self.compare(program, &plain, &results).err().or(wrong_lines)?,
                Err(fault) => fault.detail,
            };
            let message = format!(
                "the result depends on the subgroup size; with subgroups of {size} in place of {right}, {how}\n\
                 help: if that is meant, add `allow subgroup_size;` to the test"
            );
            Some(Outcome::Failed(FailureKind::SubgroupSize, message))
        })
    }
}
