//! The PTX simulator as a backend.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use twinlane::ir::Program;
use twinlane::ir::internal::Verified;
use twinlane::{
    Arch, Backend, Capabilities, CompileError, Compiled, DispatchConfig, Error, Options, Pipeline, Telemetry,
};
use twinlane_ptx_sim::{Memory, Module};
use twinlane_runtime::internal::{Counters, Device, Executor, Launch, ptx_capabilities};

const NAME: &str = "ptx-sim";
const MEMORY_BYTES: u64 = 16 << 30;

/// Runs the emitted PTX on a strict simulator, on the CPU, within the limits of an NVIDIA GPU.
///
/// It is a test instrument: slow, and no GPU. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct SimBackend(Executor<Simulator>);

impl SimBackend {
    /// A new simulator.
    ///
    /// # Errors
    /// Never; it has the form of the other backends' `acquire`.
    pub fn acquire() -> Result<Self, Error> {
        Ok(Self(Executor::new(Simulator::default())))
    }
}

impl Backend for SimBackend {
    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        self.0.capabilities()
    }

    fn dispatch(
        &self,
        program: &Program,
        inputs: &[Vec<u8>],
        config: &DispatchConfig,
    ) -> Result<Vec<Vec<u8>>, Error> {
        self.0.dispatch(program, inputs, config)
    }

    fn compile_native(&self, program: &Program, config: &DispatchConfig) -> Result<Pipeline<'_>, Error> {
        self.0.compile_native(program, config)
    }

    fn reset_telemetry(&self) {
        self.0.reset_telemetry();
    }

    fn telemetry_snapshot(&self) -> Telemetry {
        self.0.telemetry_snapshot()
    }
}

/// Every command runs at once, so a batch is only what it has read.
#[derive(Clone, Default)]
struct Simulator(Arc<Mutex<Memory>>);

impl Simulator {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Allocation {
    simulator: Simulator,
    address: u64,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // Only an address that was never allocated is refused.
        let _ = self.simulator.memory().free(self.address);
    }
}

fn fault(error: twinlane_ptx_sim::Error) -> Error {
    Error::device(NAME, error.to_string())
}

impl Device for Simulator {
    type Module = Module;
    type Buffer = Allocation;
    type Batch = Vec<Vec<u8>>;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        let driver = concat!("twinlane ", env!("CARGO_PKG_VERSION"));
        ptx_capabilities("a PTX simulator on the CPU".into(), driver.into(), MEMORY_BYTES)
    }

    fn generate(&self, program: &Verified, options: &Options) -> Result<Compiled, CompileError> {
        twinlane_codegen_ptx::compile(program, Arch::default(), options)
    }

    fn load(&self, compiled: &Compiled) -> Result<Module, Error> {
        Module::parse(compiled.text()).map_err(fault)
    }

    fn begin(&self) -> Result<Self::Batch, Error> {
        Ok(Vec::new())
    }

    fn allocate(&self, bytes: usize) -> Result<Allocation, Error> {
        let address = self.memory().allocate(bytes).map_err(fault)?;
        Ok(Allocation { simulator: self.clone(), address })
    }

    fn upload(&self, _: &mut Self::Batch, buffer: &Allocation, bytes: &[u8]) -> Result<(), Error> {
        self.memory().write(buffer.address, bytes).map_err(fault)
    }

    fn zero(&self, _: &mut Self::Batch, buffer: &Allocation, bytes: usize) -> Result<(), Error> {
        self.memory().fill(buffer.address, bytes, 0).map_err(fault)
    }

    fn copy(
        &self,
        _: &mut Self::Batch,
        from: &Allocation,
        to: &Allocation,
        bytes: usize,
    ) -> Result<(), Error> {
        self.memory().copy(to.address, from.address, bytes).map_err(fault)
    }

    fn launch(
        &self,
        _: &mut Self::Batch,
        module: &Module,
        launch: &Launch<'_, Allocation>,
    ) -> Result<(), Error> {
        let entry = module.entry(&launch.plan.entry_points[launch.entry].name).map_err(fault)?;
        let parameters = launch.ptx_parameters(|buffer| buffer.address);
        let parameters: Vec<&[u8]> = parameters.iter().map(Vec::as_slice).collect();
        let block = launch.plan.signature.workgroup_size;
        entry.launch(&mut self.memory(), launch.grid, block, &parameters).map_err(fault)
    }

    fn read(
        &self,
        reads: &mut Self::Batch,
        buffer: &Allocation,
        bytes: usize,
        _: &Counters,
    ) -> Result<(), Error> {
        let mut contents = vec![0; bytes];
        self.memory().read(buffer.address, &mut contents).map_err(fault)?;
        reads.push(contents);
        Ok(())
    }

    fn wait(&self, reads: &mut Self::Batch) -> Result<Vec<Vec<u8>>, Error> {
        Ok(std::mem::take(reads))
    }
}
