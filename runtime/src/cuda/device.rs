//! The executor's commands, in CUDA's terms.

use std::ffi::CString;
use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use twinlane_codegen_ptx::Arch;
use twinlane_ir::internal::Verified;
use twinlane_lower::{CompileError, Compiled, Options};

use super::NAME;
use super::driver::Driver;
use super::handles::{Context, Memory, Module, Stream};
use crate::engine::host_zeros;
use crate::executor::{Device, Launch, ptx_capabilities};
use crate::telemetry::Counters;
use crate::{Capabilities, Error};

/// That of `Arch::default()`, whose PTX the driver compiles for every later GPU too.
const OLDEST_ARCHITECTURE: i32 = 75;

pub struct CudaDevice {
    context: Arc<Context>,
    capabilities: Capabilities,
}

/// Each dispatch has a stream of its own, so that it waits for no other.
pub struct Batch {
    stream: Stream,
    /// Each read's address and size. A copy to pageable memory blocks, so they are made by `wait`.
    reads: Vec<(u64, usize)>,
}

impl CudaDevice {
    /// An error says why there is no GPU to use.
    pub fn open() -> Result<Self, String> {
        let driver = Driver::load()?;
        let mut refusals = Vec::new();
        for ordinal in 0..driver.gpu_count()? {
            match Self::open_gpu(&driver, ordinal) {
                Ok(device) => return Ok(device),
                Err(reason) => refusals.push(format!("GPU {ordinal}: {reason}")),
            }
        }
        Err(if refusals.is_empty() { "NVIDIA's driver found no GPU".into() } else { refusals.join("; ") })
    }

    fn open_gpu(driver: &Driver, ordinal: i32) -> Result<Self, String> {
        let gpu = driver.gpu(ordinal)?;
        let name = format!("{} (sm_{})", gpu.name, gpu.architecture);
        if gpu.architecture < OLDEST_ARCHITECTURE {
            return Err(format!(
                "{name} is too old: twinlane needs sm_{OLDEST_ARCHITECTURE} (Turing) or later"
            ));
        }
        let (major, minor) = driver.version;
        let capabilities = ptx_capabilities(name, format!("CUDA {major}.{minor}"), gpu.memory_bytes as u64);
        Ok(Self { context: Context::retain(&gpu)?, capabilities })
    }
}

fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::device(NAME, "the PTX holds a NUL byte"))
}

impl Device for CudaDevice {
    type Module = Module;
    type Buffer = Memory;
    type Batch = Batch;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    fn generate(&self, program: &Verified, options: &Options) -> Result<Compiled, CompileError> {
        twinlane_codegen_ptx::compile(program, Arch::default(), options)
    }

    fn load(&self, compiled: &Compiled) -> Result<Module, Error> {
        let entry_points = compiled.entry_points().map(c_string).collect::<Result<Vec<_>, _>>()?;
        Module::load(&self.context, &c_string(compiled.text())?, &entry_points).map_err(|fault| {
            if !fault.is(CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
                return fault.into();
            }
            let driver = &self.capabilities.driver;
            Error::device(
                NAME,
                format!("the driver, for {driver}, is too old for this PTX; update it: {fault}"),
            )
        })
    }

    fn begin(&self) -> Result<Batch, Error> {
        Ok(Batch { stream: Stream::new(&self.context)?, reads: Vec::new() })
    }

    fn allocate(&self, bytes: usize) -> Result<Memory, Error> {
        Ok(Memory::allocate(&self.context, bytes)?)
    }

    fn upload(&self, batch: &mut Batch, buffer: &Memory, bytes: &[u8]) -> Result<(), Error> {
        Ok(batch.stream.upload(buffer, bytes)?)
    }

    fn zero(&self, batch: &mut Batch, buffer: &Memory, bytes: usize) -> Result<(), Error> {
        Ok(batch.stream.zero(buffer, bytes)?)
    }

    fn copy(&self, batch: &mut Batch, from: &Memory, to: &Memory, bytes: usize) -> Result<(), Error> {
        Ok(batch.stream.copy(from, to, bytes)?)
    }

    fn launch(&self, batch: &mut Batch, module: &Module, launch: &Launch<'_, Memory>) -> Result<(), Error> {
        let shape = [launch.grid, launch.plan.signature.workgroup_size];
        Ok(batch.stream.launch(module, launch.entry, shape, &mut launch.ptx_parameters(Memory::address))?)
    }

    fn read(&self, batch: &mut Batch, buffer: &Memory, bytes: usize, _: &Counters) -> Result<(), Error> {
        batch.reads.push((buffer.start(bytes)?, bytes));
        Ok(())
    }

    fn wait(&self, batch: &mut Batch) -> Result<Vec<Vec<u8>>, Error> {
        batch.stream.wait()?;
        let download = |&(address, length): &(u64, usize)| {
            let mut bytes = host_zeros(NAME, length)?;
            batch.stream.download(address, &mut bytes)?;
            Ok(bytes)
        };
        batch.reads.iter().map(download).collect()
    }
}
