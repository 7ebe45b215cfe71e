//! The reference: an interpreter of the program as written, which shares nothing with lowering.

mod code;
mod interleave;
mod invocation;
mod lockstep;
mod memory;
mod order;
mod promise;
mod race;
mod registers;
mod schedule;
mod sequence;
mod watch;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use twinlane_ir::Program;
use twinlane_ir::internal::Space;

use crate::backend::refill;
use crate::binding::Binding;
use crate::engine::{Dispatch, Engine, Kernel, Runtime};
use crate::host::{host_zeros, lock};
use crate::sequence::{Summary, Task, Work};
use crate::telemetry::Counters;
use crate::{Backend, Buffer, Capabilities, Destination, Error, OutOfBoundsList};
use code::Code;
use memory::Memory;
use watch::{Checks, Evaluator, Event, Halt, Watch};

const NAME: &str = "reference";

/// Runs programs on one thread of the CPU, just as the language defines them. It needs no driver.
///
/// It checks every access whatever the compile options are. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct ReferenceBackend(Runtime<Reference>);

#[derive(Clone)]
struct Reference {
    subgroup_size: u32,
    checks: Checks,
    shared: Arc<Shared>,
}

struct Shared {
    capabilities: Capabilities,
    counters: Arc<Counters>,
    /// Sequences run one at a time, so that they can lock their buffers in any order.
    turn: Mutex<()>,
    out_of_bounds: Mutex<OutOfBoundsList>,
}

impl Default for ReferenceBackend {
    fn default() -> Self {
        let capabilities = Capabilities {
            device: "the reference interpreter".into(),
            driver: concat!("twinlane ", env!("CARGO_PKG_VERSION")).into(),
            f16: true,
            f64: true,
            subgroups: true,
            max_workgroup_size: [1024; 3],
            max_workgroup_invocations: 1024,
            max_shared_bytes: 1 << 20,
            max_buffers: u32::MAX,
            max_binding: u32::MAX,
            max_buffer_bytes: 8 << 30,
        };
        let shared = Arc::new(Shared {
            capabilities,
            counters: Arc::default(),
            turn: Mutex::default(),
            out_of_bounds: Mutex::default(),
        });
        Self(Runtime::of(Reference { subgroup_size: 32, checks: Checks::default(), shared }))
    }
}

impl ReferenceBackend {
    /// The reference, with subgroups of 32.
    ///
    /// # Errors
    /// Never; it has the form of the other backends' `acquire`.
    pub fn acquire() -> Result<Self, Error> {
        Ok(Self::default())
    }

    /// Sets the number of lanes in a subgroup.
    ///
    /// # Errors
    /// Unless it is a power of two from 4 to 64.
    pub fn with_subgroup_size(mut self, subgroup_size: u32) -> Result<Self, Error> {
        if subgroup_size.is_power_of_two() && (4..=64).contains(&subgroup_size) {
            self.0.engine.subgroup_size = subgroup_size;
            return Ok(self);
        }
        let message = format!("a subgroup size must be 4, 8, 16, 32 or 64, not {subgroup_size}");
        Err(Error::Setting { message })
    }

    /// Makes a dispatch or a sequence fail with [`Error::Race`] at its first race. It is off by default.
    ///
    /// It takes 8 bytes for each element of a writable buffer or a shared array.
    #[must_use]
    pub fn with_race_detection(mut self, is_on: bool) -> Self {
        self.0.engine.checks.detects_races = is_on;
        self
    }

    /// Makes a dispatch or a sequence fail with [`Error::BrokenPromise`] where it does what
    /// [unchecked code](crate::DispatchConfig::with_unchecked) must not. It is off by default.
    #[must_use]
    pub fn with_promise_check(mut self, is_on: bool) -> Self {
        self.0.engine.checks.holds_to_promises = is_on;
        self
    }

    /// Shuffles the workgroups, and interleaves them and their invocations, so that a result which depends
    /// on order shows. One seed always gives one order. By default, each runs in turn.
    #[must_use]
    pub fn with_schedule(mut self, seed: u64) -> Self {
        self.0.engine.checks.schedule = Some(seed);
        self
    }

    /// Makes a dispatch, or a step of a sequence, fail with [`Error::StepBudget`] once its invocations have
    /// gone back to the start of a loop more than `steps` times in all. By default there is no limit.
    #[must_use]
    pub fn with_step_budget(mut self, steps: u64) -> Self {
        self.0.engine.checks.step_budget = Some(steps);
        self
    }

    /// Works out every operation but atomics and those of subgroups with `evaluator`, to imitate a device
    /// that rounds otherwise. It is not part of the API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_evaluator(mut self, evaluator: Evaluator) -> Self {
        self.0.engine.checks.evaluator = Some(evaluator);
        self
    }

    /// Lists the accesses that fall out of bounds, for [`take_out_of_bounds`](Self::take_out_of_bounds).
    /// They stay legal. It is off by default.
    #[must_use]
    pub fn with_out_of_bounds_list(mut self, is_on: bool) -> Self {
        self.0.engine.checks.lists_out_of_bounds = is_on;
        self
    }

    /// What this backend and its clones have listed since the last call, in failed dispatches too.
    pub fn take_out_of_bounds(&self) -> OutOfBoundsList {
        std::mem::take(&mut lock(&self.0.engine.shared.out_of_bounds))
    }
}

impl Backend for ReferenceBackend {
    crate::backend_methods!(this => &this.0);
}

impl Reference {
    fn code<'k>(&self, kernel: &'k Kernel<Self>) -> Result<&'k [Code], Error> {
        let program = &kernel.program;
        let shared = program.arrays.iter().filter(|array| array.space == Space::Shared);
        let sizes =
            shared.map(|array| u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64);
        self.capabilities().check_shared(sizes.sum())?;
        Ok(kernel.code.get_or_init(|| {
            self.counters().record(|count| count.compilations += 1);
            program.phases.iter().map(|phase| Code::new(program, phase)).collect()
        }))
    }

    /// Counts some work as a device's batch, and times it if asked to.
    fn batch<T>(
        &self,
        is_timed: bool,
        work: impl FnOnce() -> Result<T, Error>,
    ) -> Result<(T, Option<Duration>), Error> {
        let start = is_timed.then(Instant::now);
        let result = work();
        let time = start.map(|start| start.elapsed());
        self.counters().record(|count| {
            count.submissions += 1;
            count.waits += 1;
            count.device_time += time.unwrap_or_default();
        });
        Ok((result?, time))
    }

    fn interpret(
        &self,
        kernel: &Kernel<Self>,
        source: &Program,
        binding: &Binding,
        inputs: &[&[u8]],
    ) -> Result<Vec<Vec<u8>>, Error> {
        let (program, phases) = (&kernel.program, self.code(kernel)?);
        let workgroups = binding.grid.iter().fold(1, |all: usize, &size| all.saturating_mul(size as usize));
        let slots = self.checks.schedule.map_or(1, |_| workgroups.clamp(1, interleave::SLOTS));
        let attempt = |racing: Option<Event>, counters: &Counters| {
            let mut memory = Memory::new(program, binding, inputs, slots, counters)?;
            let mut watch = Watch::new(program, self.checks, &memory, racing)?;
            let ending = phases.iter().enumerate().try_for_each(|(position, code)| {
                if binding.has_invocations() {
                    counters.record(|count| count.launches += 1);
                    schedule::run_grid(program, code, binding, self.subgroup_size, &mut memory, &mut watch)?;
                }
                if let Some(collective) = program.grid_points.get(position).and_then(|at| at.collective) {
                    memory.copy(collective.input, collective.output);
                }
                Ok::<(), Halt>(())
            });
            if self.checks.lists_out_of_bounds && racing.is_none() {
                watch.list_strays(source, &mut lock(&self.shared.out_of_bounds))?;
            }
            ending.map(|()| memory.into_results())
        };
        Err(match attempt(None, self.counters()) {
            Ok(results) => return Ok(results),
            Err(Halt::Failed(error)) => error,
            Err(Halt::EndlessLoop(step)) => {
                watch::loop_error(source, program, step, self.checks.step_budget.unwrap_or(u64::MAX))?
            }
            Err(Halt::Breach(breach)) => watch::breach_error(source, program, *breach)?,
            Err(Halt::Race(second)) => match attempt(Some(*second), &Counters::default()) {
                Err(Halt::Race(first)) => watch::race_error(source, program, [*first, *second])?,
                Err(Halt::Failed(error)) => error,
                _ => Error::device(NAME, "a race did not come again; please report this kernel"),
            },
        })
    }
}

impl Engine for Reference {
    /// One for each phase.
    type Code = OnceLock<Vec<Code>>;
    type Script = Work<Self>;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> &Capabilities {
        &self.shared.capabilities
    }

    fn counters(&self) -> &Arc<Counters> {
        &self.shared.counters
    }

    fn compile(&self, kernel: &Kernel<Self>, _grid: [u32; 3]) -> Result<(), Error> {
        self.code(kernel).map(drop)
    }

    fn dispatch(
        &self,
        dispatch: Dispatch<Self>,
        inputs: &[&[u8]],
        outputs: &mut Vec<Vec<u8>>,
    ) -> Result<(), Error> {
        let interpret = || self.interpret(&dispatch.kernel, &dispatch.source, &dispatch.binding, inputs);
        self.batch(dispatch.is_timed, interpret).map(|(results, _)| refill(outputs, results))
    }

    fn allocate(&self, bytes: usize) -> Result<Buffer, Error> {
        Ok(Buffer::new(sequence::Bytes::new(host_zeros(NAME, bytes)?), bytes, self.counters(), None))
    }

    fn script(&self, work: Work<Self>, _is_kept: bool) -> Result<Work<Self>, Error> {
        for task in work.tasks.iter().chain(&work.rounds.tasks[0]) {
            if let Task::Launch(call) = task {
                self.code(&call.kernel)?;
            }
        }
        Ok(work)
    }

    fn run(
        &self,
        work: &Arc<Work<Self>>,
        uploads: &[&[u8]],
        reads: &mut [&mut dyn Destination],
    ) -> Result<Summary, Error> {
        self.run_work(work, uploads, reads)
    }
}
