//! Run times on an NVIDIA GPU, beside the baselines'.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use twinlane::{Arch, Backend, CudaBackend};
use twinlane_tools::Nvrtc;

use crate::figures::{geometric_mean, median, print_header, print_row, ratio, show};
use crate::kernels::{KERNELS, Kernel, Workload};
use crate::launch::{Launch, check_on_simulator, compare, pair};
use crate::{Result, at, baseline_path, optional};

/// That of `Arch::default()`, which the `cuda` backend emits. The driver compiles both for the GPU at hand.
pub const BASELINE_ARCH: &str = "compute_75";

/// How many times the L2 cache a workload's largest buffer is.
const L2_MULTIPLE: u32 = 4;
const WARM_UP_RUNS: usize = 3;
const RUNS: usize = 15;

pub fn run(folder: Option<&Path>) -> Result<()> {
    println!("## Run time on a GPU\n");
    let driver = match CudaBackend::acquire() {
        Ok(backend) if is_simulator(&backend) => {
            println!("skipped: the device is a simulator\n");
            return Ok(());
        }
        Ok(backend) => backend.capabilities().driver,
        Err(error) => {
            println!("skipped: {error}\n");
            return Ok(());
        }
    };
    let Some(baselines) = baselines(folder)? else { return Ok(()) };
    let context = CudaContext::new(0)?;
    let l2_bytes = u32::try_from(context.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?)?;
    let words = (l2_bytes / 4 * L2_MULTIPLE).max(1024);
    println!("{} ({driver}), with {:.0} MiB of L2.\n", context.name()?, mebibytes(l2_bytes as usize));

    print_header("Kernel", &["Data, MiB", "Ours, µs", "Baseline, µs", "Ours ÷ baseline"]);
    let mut ratios = Vec::new();
    for (kernel, baseline) in KERNELS.iter().zip(baselines) {
        let workload = kernel.workload(words);
        let size = mebibytes(workload.buffers.iter().map(|buffer| size_of_val(&buffer[..])).sum());
        let times = measure(&context, kernel, baseline, &workload)
            .inspect_err(|error| eprintln!("error: while measuring {}: {error}", kernel.name));
        let (ours, theirs) = times.ok().map(Into::into).unzip();
        ratios.push(ratio(ours, theirs));
        print_row(kernel.name, &[(Some(size), 0), (ours, 1), (theirs, 1), (ratio(ours, theirs), 2)]);
    }
    let mean = geometric_mean(ratios.into_iter());
    println!("| geometric mean | | | | {} |\n", show(mean, 2));
    mean.map(drop).ok_or_else(|| "not every kernel could be measured".into())
}

/// Whether this is the stand-in for the driver, whose times mean nothing.
pub fn is_simulator(backend: &CudaBackend) -> bool {
    backend.capabilities().device.contains("simulator")
}

/// Each baseline's PTX, from the folder or else from NVRTC.
fn baselines(folder: Option<&Path>) -> Result<Option<Vec<String>>> {
    let each = |ptx: &dyn Fn(&Kernel) -> Result<String>| KERNELS.iter().map(ptx).collect::<Result<_>>();
    let Some(folder) = folder else {
        let compile = |nvrtc: Nvrtc| each(&|kernel| Ok(nvrtc.compile(kernel.cuda, BASELINE_ARCH)?));
        return optional(Nvrtc::find())?.map(compile).transpose();
    };
    let read = |path: &Path| Ok(fs::read_to_string(path).map_err(at(path))?);
    each(&|kernel| read(&baseline_path(folder, kernel))).map(Some)
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

/// The median microseconds of ours and of the baseline, once their outputs are seen to be equal.
fn measure(
    context: &Arc<CudaContext>,
    kernel: &Kernel,
    baseline: String,
    workload: &Workload,
) -> Result<[f64; 2]> {
    check_on_simulator(kernel, Arch::default(), &baseline)?;
    let launches = pair(kernel, Arch::default(), baseline, workload)?;
    let load =
        |launch: &Launch| context.load_module(Ptx::from_src(&launch.ptx))?.load_function(&launch.entry);
    let functions = [load(&launches[0])?, load(&launches[1])?];
    let mut buffers = Buffers::upload(context.default_stream(), workload)?;

    let mut results = |side: usize| {
        buffers.run(&functions[side], &launches[side])?;
        buffers.download()
    };
    compare(kernel, workload, [results(0)?, results(1)?])?;

    let mut samples = [Vec::new(), Vec::new()];
    for _ in 0..WARM_UP_RUNS + RUNS {
        for (side, samples) in samples.iter_mut().enumerate() {
            samples.push(buffers.run(&functions[side], &launches[side])?);
        }
    }
    Ok(samples.map(|mut samples| median(samples.split_off(WARM_UP_RUNS))))
}

/// A workload on the GPU: as it starts, and a copy for kernels to work on.
struct Buffers {
    stream: Arc<CudaStream>,
    initial: Vec<CudaSlice<u32>>,
    working: Vec<CudaSlice<u32>>,
}

impl Buffers {
    fn upload(stream: Arc<CudaStream>, workload: &Workload) -> Result<Self> {
        let upload = || workload.buffers.iter().map(|buffer| Ok(stream.clone_htod(buffer)?));
        let (initial, working) = (upload().collect::<Result<_>>()?, upload().collect::<Result<_>>()?);
        Ok(Self { stream, initial, working })
    }

    fn download(&self) -> Result<Vec<Vec<u32>>> {
        let results = self.working.iter().map(|buffer| Ok(self.stream.clone_dtoh(buffer)?)).collect();
        self.stream.synchronize()?;
        results
    }

    /// Restores the data and launches. Gives the microseconds between events around the launch alone.
    fn run(&mut self, function: &CudaFunction, launch: &Launch) -> Result<f64> {
        // The copies also keep the GPU busy while the launch is queued, which hides the host's latency.
        for (initial, working) in self.initial.iter().zip(&mut self.working) {
            self.stream.memcpy_dtod(initial, working)?;
        }
        let mut call = self.stream.launch_builder(function);
        for buffer in &mut self.working {
            call.arg(buffer);
        }
        for scalar in &launch.scalars {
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
        Ok(f64::from(start.elapsed_ms(&end)?) * 1e3)
    }
}
