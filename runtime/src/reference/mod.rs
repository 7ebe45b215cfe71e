//! The reference: an interpreter of the program as written, which shares nothing with lowering.

mod code;
mod device;
mod event;
mod grid;
mod interleave;
mod invocation;
mod lockstep;
mod log;
mod memory;
mod order;
mod promise;
mod race;
mod registers;
mod schedule;
mod tile;
mod trail;
mod translate;
mod vector;
mod watch;
mod workgroup;

use crate::host::lock;
use crate::{DeviceBackend, Error, OutOfBoundsList, Result};
use device::Reference;
use watch::{Checks, Evaluator};

/// Runs programs on one thread of the CPU, just as the language defines them. It needs no driver.
///
/// It checks every access whatever the compile options are. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct ReferenceBackend(DeviceBackend<Reference>);

impl Default for ReferenceBackend {
    fn default() -> Self {
        Self(DeviceBackend::new(Reference::default()))
    }
}

impl ReferenceBackend {
    /// The reference, with subgroups of 32.
    ///
    /// # Errors
    /// Never; it has the form of the other backends' `acquire`.
    pub fn acquire() -> Result<Self> {
        Ok(Self::default())
    }

    /// Sets the number of lanes in a subgroup, for kernels that state none with `subgroup(N)`.
    ///
    /// # Errors
    /// Unless it is a power of two from 4 to 64.
    pub fn with_subgroup_size(self, subgroup_size: u32) -> Result<Self> {
        if subgroup_size.is_power_of_two() && (4..=64).contains(&subgroup_size) {
            return Ok(self.with(|checks| checks.subgroup_size = Some(subgroup_size)));
        }
        let message = format!("a subgroup size must be 4, 8, 16, 32 or 64, not {subgroup_size}");
        Err(Error::Setting { message })
    }

    /// Makes a dispatch or a sequence fail with [`Error::Race`] at its first race. It is off by default.
    ///
    /// It takes 8 bytes for each element of a writable buffer or a shared array.
    #[must_use]
    pub fn with_race_detection(self, is_on: bool) -> Self {
        self.with(|checks| checks.detects_races = is_on)
    }

    /// Makes a dispatch or a sequence fail with [`Error::BrokenPromise`] where it does what
    /// [unchecked code](crate::DispatchConfig::with_unchecked) must not. It is off by default.
    #[must_use]
    pub fn with_promise_check(self, is_on: bool) -> Self {
        self.with(|checks| checks.holds_to_promises = is_on)
    }

    /// Shuffles the workgroups, and interleaves them and their invocations, so that a result which depends
    /// on order shows. One seed always gives one order. By default, each runs in turn.
    #[must_use]
    pub fn with_schedule(self, seed: u64) -> Self {
        self.with(|checks| checks.schedule = Some(seed))
    }

    /// Makes a dispatch, or a step of a sequence, fail with [`Error::StepBudget`] once its invocations have
    /// gone back to the start of a loop, or called a large function, more than `steps` times in all. By default
    /// there is no limit.
    #[must_use]
    pub fn with_step_budget(self, steps: u64) -> Self {
        self.with(|checks| checks.step_budget = Some(steps))
    }

    /// Works out every operation but atomics and those of groups with `evaluator`, to imitate a device
    /// that rounds otherwise. It is not part of the API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_evaluator(self, evaluator: Evaluator) -> Self {
        self.with(|checks| checks.evaluator = Some(evaluator))
    }

    /// Lists the accesses that fall out of bounds, for [`take_out_of_bounds`](Self::take_out_of_bounds).
    /// They stay legal. It is off by default.
    #[must_use]
    pub fn with_out_of_bounds_list(self, is_on: bool) -> Self {
        self.with(|checks| checks.lists_out_of_bounds = is_on)
    }

    /// What this backend and its clones have listed since the last call, in failed dispatches too.
    pub fn take_out_of_bounds(&self) -> OutOfBoundsList {
        std::mem::take(&mut lock(&self.0.device().out_of_bounds))
    }

    fn with(mut self, change: impl FnOnce(&mut Checks)) -> Self {
        let mut reference = self.0.device().clone();
        change(&mut reference.checks);
        self.0.set_device(reference);
        self
    }
}

crate::forward_backend!([] ReferenceBackend, this => &this.0);
