//! The reference: an interpreter of the program as written, which shares nothing with lowering.

mod code;
mod invocation;
mod memory;
mod registers;
mod schedule;
mod sequence;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use twinlane_ir::internal::Space;

use crate::backend::refill;
use crate::binding::Binding;
use crate::engine::{Dispatch, Engine, Kernel, Runtime, host_zeros};
use crate::sequence::{Summary, Task, Work};
use crate::telemetry::Counters;
use crate::{Backend, Buffer, Capabilities, Destination, Error};
use code::Code;
use memory::Memory;

const NAME: &str = "reference";

/// Runs programs on one thread of the CPU, just as the language defines them. It needs no driver.
///
/// It checks every access whatever the compile options are. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct ReferenceBackend(Runtime<Reference>);

#[derive(Clone)]
struct Reference {
    subgroup_size: u32,
    shared: Arc<Shared>,
}

struct Shared {
    capabilities: Capabilities,
    counters: Arc<Counters>,
    /// Sequences run one at a time, so that they can lock their buffers in any order.
    turn: Mutex<()>,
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
        let shared = Arc::new(Shared { capabilities, counters: Arc::default(), turn: Mutex::default() });
        Self(Runtime::of(Reference { subgroup_size: 32, shared }))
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
}

impl Backend for ReferenceBackend {
    crate::backend_methods!(0);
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
        binding: &Binding,
        inputs: &[&[u8]],
    ) -> Result<Vec<Vec<u8>>, Error> {
        let (program, phases) = (&kernel.program, self.code(kernel)?);
        let mut memory = Memory::new(program, binding, inputs, self.counters())?;
        for (position, code) in phases.iter().enumerate() {
            if binding.has_invocations() {
                self.counters().record(|count| count.launches += 1);
                schedule::run_grid(program, code, binding, self.subgroup_size, &mut memory)?;
            }
            if let Some(collective) = program.grid_points.get(position).and_then(|point| point.collective) {
                memory.copy(collective.input, collective.output);
            }
        }
        Ok(memory.into_results())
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
        let interpret = || self.interpret(&dispatch.kernel, &dispatch.binding, inputs);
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
