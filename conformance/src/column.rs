//! The columns of a report: the backends that run tests, and the validators that read emitted text.

use std::path::Path;
use std::time::Duration;

use twinlane::{Backend, Error, ReferenceBackend};
use twinlane_cli_support::backends::{BACKENDS, WGPU_NO_INT64, WGPU_NO_PROBE, acquire_backend};
use twinlane_cli_support::cases::CaseFile;
use twinlane_cli_support::terminal::note;
use twinlane_sim_backend::SimBackend;
use twinlane_tools::{Ptxas, Tint, ToolError, skip_unless_required};

use crate::fuzz::WrittenOut;
use crate::host::{Direct, Host, Pool, Watchdog, WorkerCommand};
use crate::settings::{Settings, TIMEOUT};
use crate::snapshots::Snapshots;
use crate::validator::Validator;

/// The name of each validator.
pub(crate) const VALIDATORS: [&str; 3] = ["naga", "tint", "ptxas"];

/// The simulator on the PTX for `sm_90`, which has the instructions that `sm_75` lacks.
pub(crate) const SIMULATOR_SM_90: &str = "ptx-sim-sm90";

/// The simulator counts steps only about as the reference does, and also those of loops that lowering adds.
/// Zeroing shared memory and a float `%` have such loops in every invocation of a grid.
const SIMULATOR_SLACK: u64 = 2;
const SIMULATOR_EXTRA_STEPS: u64 = 1 << 24;

/// A backend or a validator, which may have turned out to be missing.
pub struct Column {
    pub(crate) name: String,
    pub(crate) judge: Judge,
    /// Whether it is here only as one of all that there are.
    pub(crate) is_unasked: bool,
}

/// A column that is present, and what stands behind it.
#[derive(Clone, Debug)]
pub(crate) struct Heading {
    pub name: String,
    pub device: String,
    /// With its version.
    pub driver: Option<String>,
}

pub(crate) enum Judge {
    Backend(Box<dyn Host>),
    Validator(Validator),
    Snapshots(Snapshots),
    /// Not here, which is a skip.
    Missing(String),
    /// Required but not here, or here but not working, which is a failure.
    Broken(String),
}

impl Judge {
    fn of(host: Result<impl Host + 'static, Error>) -> Self {
        match host {
            Ok(host) => Self::Backend(Box::new(host)),
            Err(Error::Unavailable { reason, .. }) => Self::Missing(reason),
            Err(error) => Self::Broken(error.to_string()),
        }
    }
}

impl Column {
    /// A column for any backend, under a watchdog.
    pub fn of(backend: impl Backend + 'static) -> Self {
        Self::watched(Box::new(backend), TIMEOUT)
    }

    /// A column for any backend, where a dispatch that takes longer than `timeout` has hung.
    pub fn watched(backend: Box<dyn Backend>, timeout: Duration) -> Self {
        let name = backend.name().to_owned();
        Self::new(&name, Judge::Backend(Box::new(Watchdog::new(backend, timeout))))
    }

    /// A column for the backend of this name, in processes that `command` starts.
    pub fn in_workers(name: &str, command: &WorkerCommand, timeout: Duration) -> Self {
        Self::new(name, Judge::of(Pool::new(command, name, timeout)))
    }

    /// A column that compares emitted text with the snapshots in `folder`, or that `updates` them.
    pub fn snapshots(folder: &Path, updates: bool) -> Self {
        Self::new("snapshots", Judge::Snapshots(Snapshots::new(folder, updates)))
    }

    /// The columns of these names, each once, and all in this process. No name means all that there are.
    pub fn select(names: &[&str]) -> Vec<Self> {
        Self::select_with(names, &[], &Settings::default(), None)
    }

    /// As [`select`](Self::select), with `required` too, and the limits and the schedule of `settings`.
    /// Given `workers`, the backends that call a driver or run machine code live in those.
    pub(crate) fn select_with(
        names: &[&str],
        required: &[String],
        settings: &Settings,
        workers: Option<&WorkerCommand>,
    ) -> Vec<Self> {
        let required: Vec<&str> = required.iter().map(String::as_str).collect();
        let mut wanted = names.to_vec();
        if names.is_empty() {
            wanted.extend(BACKENDS.iter().chain(&[SIMULATOR_SM_90]).chain(&VALIDATORS));
        }
        let mut columns: Vec<Self> = Vec::new();
        for &name in wanted.iter().chain(&required) {
            let is_new = |name: &str| columns.iter().all(|column| column.name != name);
            // Only once acquired does `auto` say which backend it is.
            let acquired = is_new(name).then(|| Self::acquire(name, settings, workers));
            let Some(mut column) = acquired.filter(|column| is_new(&column.name)) else { continue };
            column.is_unasked = names.is_empty();
            if let Some(reason) = column.missing().filter(|_| required.contains(&name)) {
                column.judge = Judge::Broken(format!("required, but missing: {reason}"));
            }
            columns.push(column);
        }
        columns
    }

    /// For tests: like [`select`](Self::select), but leaves out what is missing, and prints that it did.
    ///
    /// # Panics
    /// If `TWINLANE_REQUIRE` names what is missing.
    pub fn available(names: &[&str]) -> Vec<Self> {
        let mut columns = Self::select(names);
        columns.retain(|column @ Self { name, .. }| {
            let known_as =
                if [WGPU_NO_INT64, WGPU_NO_PROBE].contains(&name.as_str()) { "wgpu" } else { name };
            column
                .missing()
                .inspect(|why| skip_unless_required(known_as, &format!("{name}: {why}")))
                .is_none()
        });
        columns
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it is skipped, if it is.
    pub fn missing(&self) -> Option<&str> {
        if let Judge::Missing(reason) = &self.judge { Some(reason) } else { None }
    }

    /// Says on standard error that it is skipped, if it is.
    pub(crate) fn note_if_missing(&self) {
        self.missing().inspect(|reason| note(&format!("skipped: {}: {reason}", self.name)));
    }

    /// Fails if it is required but missing, or is here but does not work.
    pub(crate) fn check(&self) -> Result<(), String> {
        if let Judge::Broken(reason) = &self.judge { Err(format!("{}: {reason}", self.name)) } else { Ok(()) }
    }

    /// Whether it gets this kernel. Unless it was asked for, a variant of a backend gets only those that it is there for.
    pub(crate) fn takes(&self, file: &CaseFile) -> bool {
        match self.name() {
            WGPU_NO_INT64 if self.is_unasked => file.uses_int64(),
            WGPU_NO_PROBE if self.is_unasked => file.uses_floats(),
            SIMULATOR_SM_90 if self.is_unasked => {
                file.uses_bf16() || file.verified.as_ref().is_ok_and(|it| it.uses_tiles)
            }
            _ => true,
        }
    }

    /// Whether it is a backend, here or not, and does not just read emitted text.
    pub(crate) fn runs_tests(&self) -> bool {
        match self.judge {
            Judge::Backend(_) => true,
            Judge::Validator(_) | Judge::Snapshots(_) => false,
            Judge::Missing(_) | Judge::Broken(_) => !VALIDATORS.contains(&self.name()),
        }
    }

    /// What stands behind it, if it is here.
    pub(crate) fn heading(&self) -> Option<Heading> {
        let (device, driver) = match &self.judge {
            Judge::Backend(host) => {
                let device = host.capabilities();
                (device.device, Some(device.driver))
            }
            Judge::Validator(validator) => validator.describe(),
            Judge::Snapshots(snapshots) => (snapshots.describe(), None),
            Judge::Missing(_) | Judge::Broken(_) => return None,
        };
        Some(Heading { name: self.name.clone(), device, driver })
    }

    fn new(name: &str, judge: Judge) -> Self {
        let name = match &judge {
            Judge::Backend(host) if name == "auto" => host.name(),
            _ => name,
        };
        Self { name: name.to_owned(), judge, is_unasked: false }
    }

    fn acquire(name: &str, settings: &Settings, workers: Option<&WorkerCommand>) -> Self {
        let tool = |found: Result<Validator, ToolError>| match found {
            Ok(validator) => Judge::Validator(validator),
            Err(error @ ToolError::Missing { .. }) => Judge::Missing(error.to_string()),
            Err(error) => Judge::Broken(error.to_string()),
        };
        let seeds = settings.schedule.into_iter();
        let judge = match (name, workers) {
            ("naga", _) => Judge::Validator(Validator::Naga),
            ("tint", _) => tool(Tint::find().map(Validator::Tint)),
            ("ptxas", _) => tool(Ptxas::find().map(Validator::Ptxas)),
            ("reference", _) => {
                let reference = ReferenceBackend::default().with_step_budget(settings.step_budget);
                Judge::of(Ok(Direct::new(Box::new(seeds.fold(reference, ReferenceBackend::with_schedule)))))
            }
            (WrittenOut::NAME, _) => {
                let reference =
                    ReferenceBackend::default().with_step_budget(settings.step_budget.saturating_mul(2));
                Judge::of(Ok(Direct::new(Box::new(WrittenOut(reference)))))
            }
            ("ptx-sim" | SIMULATOR_SM_90, _) => Judge::of(SimBackend::acquire().map(|simulator| {
                let arch = "sm_90".parse().ok().filter(|_| name == SIMULATOR_SM_90);
                let simulator = simulator.with_arch(arch.unwrap_or_default());
                let steps = settings.step_budget.saturating_mul(SIMULATOR_SLACK);
                let simulator = simulator.with_step_budget(steps.saturating_add(SIMULATOR_EXTRA_STEPS));
                Direct::new(Box::new(seeds.fold(simulator, SimBackend::with_schedule)))
            })),
            (_, Some(command)) => return Self::in_workers(name, command, settings.timeout),
            (_, None) => {
                Judge::of(acquire_backend(name).map(|backend| Watchdog::new(backend, settings.timeout)))
            }
        };
        Self::new(name, judge)
    }
}
