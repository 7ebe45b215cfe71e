//! A workload that stays on the GPU, and timed launches over it.

use std::sync::Arc;

use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

use crate::error::Result;
use crate::kernels::Workload;
use crate::launch::Launch;

pub fn load(context: &Arc<CudaContext>, launch: &Launch) -> Result<CudaFunction> {
    Ok(context.load_module(Ptx::from_src(&launch.ptx))?.load_function(&launch.entry)?)
}

/// A workload on the GPU: as it starts, and a copy for kernels to work on.
pub struct Buffers {
    stream: Arc<CudaStream>,
    initial: Vec<CudaSlice<u32>>,
    working: Vec<CudaSlice<u32>>,
}

impl Buffers {
    pub fn upload(stream: Arc<CudaStream>, workload: &Workload) -> Result<Self> {
        let upload = || workload.buffers.iter().map(|buffer| Ok(stream.clone_htod(buffer)?));
        let (initial, working) = (upload().collect::<Result<_>>()?, upload().collect::<Result<_>>()?);
        Ok(Self { stream, initial, working })
    }

    /// What a launch leaves in every buffer.
    pub fn results(&mut self, function: &CudaFunction, launch: &Launch) -> Result<Vec<Vec<u32>>> {
        self.run(function, launch, &launch.zeroed)?;
        let results = self.working.iter().map(|buffer| Ok(self.stream.clone_dtoh(buffer)?)).collect();
        self.stream.synchronize()?;
        results
    }

    /// The copies also keep the GPU busy while what follows is queued, which hides the host's latency.
    fn restore(&mut self) -> Result<()> {
        for (initial, working) in self.initial.iter().zip(&mut self.working) {
            self.stream.memcpy_dtod(initial, working)?;
        }
        Ok(())
    }

    /// Gives the microseconds between events around a copy of the first buffer, timed as a launch is.
    pub fn copy(&mut self) -> Result<f64> {
        self.restore()?;
        let start = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        self.stream.memcpy_dtod(&self.initial[0], &mut self.working[0])?;
        let end = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        Ok(f64::from(start.elapsed_ms(&end)?) * 1e3)
    }

    /// Restores the data, zeroes some buffers and launches. Gives the microseconds between events around the last two.
    pub fn run(&mut self, function: &CudaFunction, launch: &Launch, zeroed: &[usize]) -> Result<f64> {
        // The driver reads only as many bytes of each as the parameter has.
        let widen = |bytes: &Vec<u8>| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        let scalars: Vec<u64> = launch.scalars.iter().map(widen).collect();
        self.restore()?;
        let mut first = None;
        for &buffer in zeroed {
            if first.is_none() {
                first = Some(self.stream.record_event(Some(CU_EVENT_DEFAULT))?);
            }
            self.stream.memset_zeros(&mut self.working[buffer])?;
        }
        let mut call = self.stream.launch_builder(function);
        for (_, buffer) in self.working.iter_mut().enumerate().filter(|(at, _)| launch.buffers.contains(at)) {
            call.arg(buffer);
        }
        for scalar in &scalars {
            call.arg(scalar);
        }
        let config = LaunchConfig {
            grid_dim: launch.grid.into(),
            block_dim: launch.block.into(),
            shared_mem_bytes: 0,
        };
        // SAFETY: the simulator has run this PTX with arguments of these sizes, and a workload keeps every
        // index in bounds. The buffers outlive the launch, since `elapsed_ms` waits for it.
        let events = unsafe { call.record_kernel_launch(CU_EVENT_DEFAULT).launch(config) }?;
        let (start, end) = events.ok_or("the launch recorded no events")?;
        Ok(f64::from(first.unwrap_or(start).elapsed_ms(&end)?) * 1e3)
    }
}
