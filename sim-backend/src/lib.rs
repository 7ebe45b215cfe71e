//! The PTX simulator as a backend. `twinlane-conformance` exports it, and that is the stable way to it.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use twinlane_codegen_ptx::Arch;
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};
use twinlane_ptx_sim::{Control, MOST_SHARED_BYTES, Memory, Module};
use twinlane_runtime::internal::{
    Batch, Command, Form, Grid, Queue, Runtime, generate_ptx, lock, ptx_capabilities,
};
use twinlane_runtime::{Buffer, Capabilities, Error};

const NAME: &str = "ptx-sim";
const MEMORY_BYTES: u64 = 16 << 30;
/// The blocks of an indirect launch: few and odd, so that they share out the workgroups unevenly.
const INDIRECT_BLOCKS: u32 = 3;

/// Runs the emitted PTX on a strict simulator, on the CPU, within the limits of an NVIDIA GPU.
///
/// It is a test instrument: slow, and no GPU. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct SimBackend(Runtime);

impl Default for SimBackend {
    fn default() -> Self {
        Self(Runtime::on(Simulator::default()))
    }
}

impl SimBackend {
    /// A new simulator.
    ///
    /// # Errors
    /// Never; it has the form of the other backends' `acquire`.
    pub fn acquire() -> Result<Self, Error> {
        Ok(Self::default())
    }

    /// A new simulator that reorders blocks, and interleaves warps and lanes, so that a result which depends
    /// on order shows. One seed always gives one order. It keeps the other settings, and shares nothing.
    #[must_use]
    pub fn with_schedule(self, seed: u64) -> Self {
        self.with(|new| new.control.schedule = Some(seed))
    }

    /// A new simulator that fails a dispatch with [`Error::StepBudget`] once its threads have called or
    /// branched backwards more than `steps` times in all. It keeps the other settings, and shares nothing.
    #[must_use]
    pub fn with_step_budget(self, steps: u64) -> Self {
        self.with(|new| new.control.steps = Some(steps))
    }

    /// A new simulator that runs the PTX for `arch`, in place of that for `sm_75`. It keeps the other settings, and
    /// shares nothing.
    #[must_use]
    pub fn with_arch(self, arch: Arch) -> Self {
        self.with(|new| new.arch = arch)
    }

    fn with(self, change: impl FnOnce(&mut Simulator)) -> Self {
        let mut new = Simulator { memory: Arc::default(), ..*self.0.queue::<Simulator>() };
        change(&mut new);
        Self(Runtime::on(new))
    }
}

twinlane_runtime::forward_backend!([] SimBackend, this => &this.0);

/// A batch runs as it is submitted.
#[derive(Clone, Default)]
struct Simulator {
    memory: Arc<Mutex<Memory>>,
    control: Control,
    arch: Arch,
}

impl Simulator {
    fn run_all<'a>(
        &self,
        commands: impl Iterator<Item = &'a Command>,
        memory: &mut Memory,
    ) -> Result<(), Error> {
        let mut control = self.control;
        for command in commands {
            // The launches of one dispatch share a budget.
            if matches!(command, Command::Launch(launch) if launch.entry == 0) {
                control = self.control;
            }
            run(command, memory, &mut control).map_err(|error| {
                match self.control.steps.zip(error.endless_loop()) {
                    Some((budget, place)) => Error::step_budget(budget, place),
                    None => fault(error),
                }
            })?;
        }
        Ok(())
    }
}

struct Allocation {
    simulator: Simulator,
    address: u64,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Only an address that was never allocated is refused.
        let _ = lock(&self.simulator.memory).free(self.address);
    }
}

fn fault(error: twinlane_ptx_sim::Error) -> Error {
    Error::device(NAME, error.to_string())
}

fn address(span: &Buffer) -> u64 {
    span.memory::<Allocation>().address + span.offset() as u64
}

fn run(command: &Command, memory: &mut Memory, control: &mut Control) -> Result<(), twinlane_ptx_sim::Error> {
    match command {
        Command::Zero(span) => memory.fill(address(span), span.len(), 0),
        Command::Copy { from, to } => memory.copy(address(to), address(from), to.len()),
        Command::Launch(launch) => {
            let entry_point = &launch.plan().entry_points[launch.entry];
            let entry = launch.module::<Module>().entry(&entry_point.name)?;
            control.dynamic_shared_bytes = entry_point.dynamic_shared_bytes as u32;
            let parameters = launch.ptx_parameters(address);
            let parameters: Vec<&[u8]> = parameters.iter().map(Vec::as_slice).collect();
            let grid = match launch.grid {
                Grid::Direct(grid) => grid,
                Grid::Indirect { at_most, .. } => [at_most.min(INDIRECT_BLOCKS), 1, 1],
            };
            entry.launch_with(
                memory,
                grid,
                launch.plan().program.signature.workgroup_size,
                &parameters,
                control,
            )
        }
    }
}

impl Queue for Simulator {
    type Module = Module;
    type Memory = Allocation;
    type Staging = Vec<u8>;
    type Recording = Vec<Command>;
    /// How long it took, if it was timed.
    type Submission = Option<Duration>;

    const RUNS_ON_HOST: bool = true;
    const EXACT_SIZES: bool = true;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        let driver = concat!("twinlane ", env!("CARGO_PKG_VERSION"));
        ptx_capabilities(
            "a PTX simulator on the CPU".into(),
            driver.into(),
            MEMORY_BYTES,
            MOST_SHARED_BYTES.into(),
        )
    }

    fn generate(&self, program: &Verified, options: &Options, form: Form) -> Result<Compiled, CompileError> {
        generate_ptx(program, self.arch, options, form)
    }

    fn load(&self, compiled: &Compiled, _: Form) -> Result<Module, Error> {
        Module::parse(compiled.text()).map_err(|error| Error::driver_compile(NAME, error.to_string()))
    }

    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Allocation, Error> {
        let address = lock(&self.memory)
            .allocate(bytes)
            .map_err(|error| Error::out_of_memory(NAME, error.to_string()))?;
        let allocation = Allocation { simulator: self.clone(), address };
        if zeroed {
            lock(&self.memory).fill(address, bytes, 0).map_err(fault)?;
        }
        Ok(allocation)
    }

    fn allocate_staging(&self, bytes: usize) -> Result<Vec<u8>, Error> {
        Ok(vec![0; bytes])
    }

    fn record(
        &self,
        recording: &mut Vec<Command>,
        commands: &[Command],
        _is_kept: bool,
    ) -> Result<u64, Error> {
        *recording = commands.to_vec();
        Ok(0)
    }

    fn submit(&self, batch: Batch<'_, Vec<Command>, Vec<u8>>) -> Result<Self::Submission, Error> {
        let mut memory = lock(&self.memory);
        for upload in batch.uploads {
            memory.write(address(&upload.to), upload.data).map_err(fault)?;
        }
        let start = batch.is_timed.then(Instant::now);
        self.run_all(batch.recordings.iter().copied().flatten(), &mut memory)?;
        let time = start.map(|start| start.elapsed());
        let staging = batch.staging.map(Vec::as_mut_slice).unwrap_or_default();
        for download in batch.downloads {
            let place = &mut staging[download.staged_at..][..download.from.len()];
            memory.read(address(&download.from), place).map_err(fault)?;
        }
        Ok(time)
    }

    fn is_done(&self, _: &mut Self::Submission) -> bool {
        true
    }

    fn wait(&self, time: &mut Self::Submission) -> Result<Option<Duration>, Error> {
        Ok(*time)
    }

    fn read_staging(&self, staging: &mut Vec<u8>, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        visit(staging);
        Ok(())
    }
}
