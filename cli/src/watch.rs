//! The flags of `run` that look for faults in a kernel.

use twinlane::ir::Program;
use twinlane::ir::internal::verify;
use twinlane::{Backend, DispatchConfig, Error, ReferenceBackend};
use twinlane_cli_support::backends::{depends_on_subgroup_size, subgroup_size_of};
use twinlane_cli_support::terminal::{note, wrong_usage};
use twinlane_sim_backend::SimBackend;

use crate::backend::BackendFlag;

#[derive(clap::Args)]
#[command(next_help_heading = "Finding faults")]
pub struct WatchFlags {
    /// Fail at the first race, or broken promise of --unchecked. It runs on the reference, and then on another --backend if one is named
    #[arg(long)]
    sanitize: bool,
    /// List the accesses that fall out of bounds on standard error. It uses the reference, as --sanitize does
    #[arg(long)]
    out_of_bounds: bool,
    /// Interleave workgroups and invocations by this seed, on the reference and on ptx-sim
    #[arg(long, value_name = "SEED")]
    schedule: Option<u64>,
    /// Fail after so many rounds of loops in all, on the reference and on ptx-sim
    #[arg(long, value_name = "STEPS")]
    step_budget: Option<u64>,
}

impl WatchFlags {
    fn needs_reference(&self) -> bool {
        self.sanitize || self.out_of_bounds
    }

    fn steers(&self) -> bool {
        self.schedule.is_some() || self.step_budget.is_some()
    }

    /// Ends the process, as clap does, if a flag would have no effect.
    pub fn check_usage(&self, backend: &BackendFlag) {
        let name = backend.name();
        if self.steers() && !self.needs_reference() && !matches!(name, "auto" | "reference" | "ptx-sim") {
            let message = format!(
                "the {name} backend takes no --schedule or --step-budget; \
                use --backend reference or ptx-sim, or add --sanitize to run on the reference first"
            );
            wrong_usage(&message);
        }
    }

    /// Does `work`, which dispatches `program`, on each backend that the flags call for. Gives what the last gave,
    /// and that backend, without the reference's checks.
    pub fn run<T>(
        &self,
        backend: &BackendFlag,
        (program, config): (&Program, &DispatchConfig),
        work: impl Fn(&dyn Backend) -> Result<T, Error>,
    ) -> Result<(T, Box<dyn Backend>), Error> {
        let reference =
            ReferenceBackend::default().with_promise_check(self.sanitize && config.options().unchecked);
        let is_implied = backend.name() == "auto" && (self.needs_reference() || self.steers());
        if is_implied {
            note("backend: reference");
        }
        if is_implied || backend.name() == "reference" {
            return Ok((self.on_reference(reference, &work)?, Box::new(ReferenceBackend::default())));
        }
        let finish = |device: Box<dyn Backend>| Ok((work(&*device)?, device));
        if !self.needs_reference() {
            return finish(self.acquire(backend)?);
        }
        if !depends_on_subgroup_size(&verify(program)?) {
            self.on_reference(reference, &work)?;
            return finish(self.acquire(backend)?);
        }
        let device = self.acquire(backend)?;
        let size = subgroup_size_of(&*device, program.workgroup_size)?;
        note(&format!("checking with subgroups of {size}, as on {}", device.name()));
        self.on_reference(reference.with_subgroup_size(size)?, &work)?;
        device.reset_telemetry();
        finish(device)
    }

    fn acquire(&self, backend: &BackendFlag) -> Result<Box<dyn Backend>, Error> {
        if backend.name() != "ptx-sim" {
            return backend.acquire();
        }
        let simulator = self.schedule.into_iter().fold(SimBackend::acquire()?, SimBackend::with_schedule);
        Ok(Box::new(self.step_budget.into_iter().fold(simulator, SimBackend::with_step_budget)))
    }

    fn on_reference<T>(
        &self,
        reference: ReferenceBackend,
        work: &impl Fn(&dyn Backend) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let reference =
            reference.with_race_detection(self.sanitize).with_out_of_bounds_list(self.out_of_bounds);
        let reference = self.schedule.into_iter().fold(reference, ReferenceBackend::with_schedule);
        let reference = self.step_budget.into_iter().fold(reference, ReferenceBackend::with_step_budget);
        let outcome = work(&reference);
        let list = reference.take_out_of_bounds();
        // A run that was cut short can't say that there are none.
        if self.out_of_bounds && (outcome.is_ok() || !list.entries.is_empty()) {
            note(&list.to_string());
        }
        outcome
    }
}
