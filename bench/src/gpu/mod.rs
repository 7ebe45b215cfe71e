//! Run times on an NVIDIA GPU, beside the baselines'.

#[allow(unsafe_code)]
mod buffers;
pub mod experts;

use std::path::Path;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use cudarc::driver::sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE;
use twinlane::{Arch, Floats, Options};
use twinlane_bench_figures::{median, print_header, print_means, print_row, print_target, ratio};

use self::buffers::{Buffers, load};
use crate::baselines::{Baselines, MODES, in_both_modes, with_floats};
use crate::devices::{Scope, context_of, is_simulator};
use crate::error::Result;
use crate::kernels::{Group, Kernel, Workload};
use crate::launch::{check_on_simulator, compare, pair};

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
    let Some(baselines) = Baselines::find(folder)? else { return Ok(()) };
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
    let functions = [load(context, &launches[0])?, load(context, &launches[1])?];
    let mut buffers = Buffers::upload(context.default_stream(), workload)?;

    let mut results = |side: usize| buffers.results(&functions[side], &launches[side]);
    compare(kernel, workload, [results(0)?, results(1)?])?;

    let mut samples: [Vec<f64>; 3] = Default::default();
    for _ in 0..WARM_UP_RUNS + runs {
        for side in 0..2 {
            samples[side].push(buffers.run(&functions[side], &launches[side], &[])?);
        }
        samples[2].push(buffers.copy()?);
    }
    let [ours, baseline, copy] = samples.map(|mut samples| median(samples.split_off(WARM_UP_RUNS)));
    Ok(Times { ours, baseline, copy })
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
