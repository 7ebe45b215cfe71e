//! Run times on an NVIDIA GPU, beside the baselines'.

use std::path::Path;
use std::sync::Arc;

use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
use cudarc::driver::sys::CUevent_flags::CU_EVENT_DEFAULT;
use cudarc::driver::{CudaContext, CudaFunction, CudaSlice, CudaStream, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;
use twinlane::{Arch, Floats, Options};
use twinlane_bench_figures::{median, print_header, print_means, print_row, print_target, ratio};
use twinlane_tools::Nvrtc;

use crate::baselines::{Baselines, MODES, in_both_modes, with_floats};
use crate::devices::{Scope, context_of, is_simulator};
use crate::error::{Result, optional};
use crate::kernels::{Group, Kernel, Workload};
use crate::launch::{Launch, check_on_simulator, compare, pair};

/// How many times the L2 cache a workload's largest buffer is.
const L2_MULTIPLE: u32 = 4;
const WARM_UP_RUNS: usize = 3;
const RUNS: usize = 15;

/// The most that our time may be over the baselines', as a geometric mean.
const MOST_TIME: f64 = 1.0;
const LEAST_SHARE_OF_A_COPY: f64 = 0.95;
/// The kernels that only move data, and how many words they read and write for each of their first buffer.
const MOVERS: [(&str, u32); 3] = [("add_one", 2), ("saxpy", 3), ("gather", 3)];

pub fn run(groups: &[Group], scope: &Scope, folder: Option<&Path>) -> Result<()> {
    let Some(backend) = scope.cuda("Run time on a GPU")? else { return Ok(()) };
    let baselines = match folder {
        Some(folder) => Baselines::Folder(folder),
        None => match optional(Nvrtc::find())? {
            Some(nvrtc) => Baselines::Nvrtc(nvrtc),
            None => return Ok(()),
        },
    };
    let context = context_of(&backend)?;
    let l2_bytes = u32::try_from(context.attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?)?;
    let words = (l2_bytes / 4 * L2_MULTIPLE).max(1024);
    let arch = backend.arch();
    let measure = |kernel: &Kernel, floats, workload: &Workload| {
        measure(&context, kernel, (arch, floats), &baselines.ptx(kernel, arch)?, workload, scope.runs(RUNS))
    };
    if is_simulator(&backend) {
        for (group, floats) in in_both_modes(groups) {
            group.kernels.iter().try_for_each(|it| measure(it, floats, &it.workload(words)).map(drop))?;
        }
        println!("Both sides leave equal buffers. The times are skipped: the device is a simulator.\n");
        return Ok(());
    }
    println!(
        "Both sides are PTX for {arch}. The L2 cache has {:.0} MiB. {MODES}\n",
        mebibytes(l2_bytes as usize)
    );
    print_tables(groups, words, measure)
}

/// It goes on after a kernel that can't be measured, and then fails.
fn print_tables(
    groups: &[Group],
    words: u32,
    measure: impl Fn(&Kernel, Floats, &Workload) -> Result<Times>,
) -> Result<()> {
    let (mut movers, mut is_whole) = (Vec::new(), true);
    for (group, floats) in in_both_modes(groups) {
        println!("### {}\n", group.title);
        print_header("Kernel", &["Data, MiB", "Ours, µs", "Baseline, µs", "Ours ÷ baseline"]);
        let mut ratios = Vec::new();
        for kernel in &group.kernels {
            let workload = kernel.workload(words);
            let size = mebibytes(workload.buffers.iter().map(|buffer| size_of_val(&buffer[..])).sum());
            let times = measure(kernel, floats, &workload)
                .inspect_err(|error| eprintln!("error: while measuring {}: {error}", kernel.name))
                .ok();
            is_whole &= times.is_some();
            let (ours, theirs) = times.map(|times| (times.ours, times.baseline)).unzip();
            ratios.push([ratio(ours, theirs)]);
            print_row(kernel.name, &[(Some(size), 0), (ours, 1), (theirs, 1), (ratio(ours, theirs), 2)]);
            if let Some(&(name, passes)) =
                MOVERS.iter().find(|it| it.0 == kernel.name && floats == Floats::Exact)
            {
                movers.push((name, times.map(|times| times.bandwidths(workload.buffers[0].len(), passes))));
            }
        }
        let [mean] = print_means(&ratios, 3, 4);
        let target = format!("checked code, at most {MOST_TIME:.1} times the baselines' time");
        print_target(&target, [("the mean", mean.map(|mean| mean <= MOST_TIME))]);
        println!();
    }
    if !movers.is_empty() {
        print_bandwidths(&movers);
    }
    if is_whole { Ok(()) } else { Err("not every kernel could be measured".into()) }
}

fn print_bandwidths(movers: &[(&str, Option<[f64; 3]>)]) {
    println!("### Bandwidth\n");
    print_header("Kernel", &["Ours, GB/s", "Baseline, GB/s", "A copy, GB/s", "Ours ÷ copy"]);
    let mut verdicts = Vec::new();
    for &(name, bandwidths) in movers {
        let [ours, baseline, copy] = bandwidths.map_or([None; 3], |figures| figures.map(Some));
        let share = ratio(ours, copy);
        print_row(name, &[(ours, 0), (baseline, 0), (copy, 0), (share, 3)]);
        verdicts.push((name, share.map(|share| share >= LEAST_SHARE_OF_A_COPY)));
    }
    println!();
    print_target(&format!("{LEAST_SHARE_OF_A_COPY} of a device-to-device copy's bandwidth"), verdicts);
    println!();
}

fn mebibytes(bytes: usize) -> f64 {
    bytes as f64 / f64::from(1 << 20)
}

/// Median microseconds.
#[derive(Clone, Copy)]
struct Times {
    ours: f64,
    baseline: f64,
    /// Of the driver's copy of the first buffer.
    copy: f64,
}

impl Times {
    /// The GB/s, read and written, of ours, the baseline and the copy. The kernels move `words` `passes` times.
    fn bandwidths(self, words: usize, passes: u32) -> [f64; 3] {
        [(passes, self.ours), (passes, self.baseline), (2, self.copy)]
            .map(|(passes, microseconds)| 4.0 * words as f64 * f64::from(passes) / microseconds / 1e3)
    }
}

/// Times both sides, once their outputs are seen to be equal.
fn measure(
    context: &Arc<CudaContext>,
    kernel: &Kernel,
    (arch, floats): (Arch, Floats),
    baseline: &str,
    workload: &Workload,
    runs: usize,
) -> Result<Times> {
    let options = with_floats(Options::default(), floats);
    check_on_simulator(kernel, arch, &options, baseline)?;
    let launches = pair(kernel, arch, &options, baseline, workload)?;
    let load =
        |launch: &Launch| context.load_module(Ptx::from_src(&launch.ptx))?.load_function(&launch.entry);
    let functions = [load(&launches[0])?, load(&launches[1])?];
    let mut buffers = Buffers::upload(context.default_stream(), workload)?;

    let mut results = |side: usize| {
        buffers.run(&functions[side], &launches[side])?;
        buffers.download()
    };
    compare(kernel, workload, [results(0)?, results(1)?])?;

    let mut samples: [Vec<f64>; 3] = Default::default();
    for _ in 0..WARM_UP_RUNS + runs {
        for side in 0..2 {
            samples[side].push(buffers.run(&functions[side], &launches[side])?);
        }
        samples[2].push(buffers.copy()?);
    }
    let [ours, baseline, copy] = samples.map(|mut samples| median(samples.split_off(WARM_UP_RUNS)));
    Ok(Times { ours, baseline, copy })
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

    /// The copies also keep the GPU busy while what follows is queued, which hides the host's latency.
    fn restore(&mut self) -> Result<()> {
        for (initial, working) in self.initial.iter().zip(&mut self.working) {
            self.stream.memcpy_dtod(initial, working)?;
        }
        Ok(())
    }

    /// Gives the microseconds between events around a copy of the first buffer, timed as a launch is.
    fn copy(&mut self) -> Result<f64> {
        self.restore()?;
        let start = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        self.stream.memcpy_dtod(&self.initial[0], &mut self.working[0])?;
        let end = self.stream.record_event(Some(CU_EVENT_DEFAULT))?;
        Ok(f64::from(start.elapsed_ms(&end)?) * 1e3)
    }

    /// Restores the data and launches. Gives the microseconds between events around the launch alone.
    fn run(&mut self, function: &CudaFunction, launch: &Launch) -> Result<f64> {
        // The driver reads only as many bytes of each as the parameter has.
        let widen = |bytes: &Vec<u8>| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        let scalars: Vec<u64> = launch.scalars.iter().map(widen).collect();
        self.restore()?;
        let mut call = self.stream.launch_builder(function);
        for buffer in &mut self.working {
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
        Ok(f64::from(start.elapsed_ms(&end)?) * 1e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bandwidth_counts_what_is_read_and_what_is_written() {
        // A buffer of 1 GB. saxpy moves 3 GB in 1 ms and in 2 ms, and the copy 2 GB in 0.5 ms.
        let times = Times { ours: 1000.0, baseline: 2000.0, copy: 500.0 };
        assert_eq!(times.bandwidths(250_000_000, 3), [3000.0, 1500.0, 4000.0]);
    }

    #[test]
    fn a_kernel_that_cannot_be_measured_fails_the_part_after_the_rest_have_run() {
        let tried = std::cell::Cell::new(0);
        let outcome =
            print_tables(&crate::kernels::groups(&["saxpy".into(), "gather".into()]), 1024, |_, _, _| {
                tried.set(tried.get() + 1);
                Err("no device".into())
            });
        // saxpy has floats, and so is tried in both modes.
        assert_eq!((outcome.is_err(), tried.get()), (true, 3));
    }
}
