//! What may be chosen about a run.

use std::num::NonZeroUsize;
use std::time::Duration;

use twinlane::DispatchConfig;
use twinlane::ir::Floats;
use twinlane_cli_support::flags::SourceFlags;

use crate::staging::Staging;

/// Ends an endless loop in seconds, and is many times what any built-in case takes.
pub(crate) const STEP_BUDGET: u64 = 50_000_000;
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

/// How to run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The compile options. Each test adds its parameters and its grid.
    pub config: DispatchConfig,
    /// Which kernel of each file to take, and what to replace in it.
    pub source: SourceFlags,
    /// Only the tests run that have this text in their name, or in their file's.
    pub filter: String,
    /// The steps that one dispatch may take on the reference.
    pub step_budget: u64,
    /// The seed that reorders the interpreters' workgroups and invocations.
    pub schedule: Option<u64>,
    /// How the backends run each dispatch.
    pub staging: Staging,
    /// How long one dispatch may take in a worker process.
    pub timeout: Duration,
    /// How many cases run at once; by default one for each core.
    pub jobs: Option<NonZeroUsize>,
    /// Whether the report lists the accesses that fell out of bounds.
    pub lists_out_of_bounds: bool,
    /// Whether a terminal shows progress.
    pub shows_progress: bool,
}

impl Settings {
    /// The options for the ways in which the fuzzer runs a program.
    pub(crate) fn way_flags(&self) -> String {
        let flags = [
            self.config.options().unchecked.then(|| " --unchecked".to_owned()),
            self.staging.misalignment.map(|seed| format!(" --misalign {seed}")),
            self.staging.sequence.map(|seed| format!(" --sequence {seed}")),
        ];
        flags.into_iter().flatten().collect()
    }

    /// The options that bring a failure back, for a command whose own step budget is `usual_budget`.
    pub(crate) fn unusual_flags(&self, usual_budget: u64) -> String {
        let Self { schedule, step_budget, timeout, .. } = *self;
        let floats = self.config.options().floats;
        let flags = [
            (floats != Floats::Exact).then(|| format!(" --floats {floats}")),
            Some(self.way_flags()),
            schedule.map(|seed| format!(" --schedule {seed}")),
            (step_budget != usual_budget).then(|| format!(" --step-budget {step_budget}")),
            (timeout != TIMEOUT).then(|| format!(" --timeout {}", timeout.as_secs_f64())),
        ];
        flags.into_iter().flatten().collect()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            config: DispatchConfig::default(),
            source: SourceFlags::default(),
            filter: String::new(),
            step_budget: STEP_BUDGET,
            schedule: None,
            staging: Staging::default(),
            timeout: TIMEOUT,
            jobs: None,
            lists_out_of_bounds: false,
            shows_progress: false,
        }
    }
}
