//! Requests to global memory and their sectors, as the simulator counts them in our PTX and in NVRTC's.

use twinlane::{Floats, OptLevel};
use twinlane_bench_figures::{print_header, print_row, print_target, ratio};
use twinlane_ptx_sim::Traffic;
use twinlane_tools::Nvrtc;

use crate::baselines::{MODES, in_both_modes, with_floats};
use crate::error::{Result, optional};
use crate::kernels::{Group, Kernel};
use crate::launch::{ARCH, NVRTC_ARCH, compare, options, pair, simulate};

/// Not a whole number of workgroups, so that tails count.
const WORDS: u32 = 20_000;
/// The kernels that should make a third of NVRTC's requests at `-O 2`.
const STREAMING: [&str; 3] = ["add_one", "saxpy", "hash_bucket"];

/// The traffic of one kernel.
#[derive(Debug)]
struct Counts {
    /// At `-O 1` and at `-O 2`.
    ours: [Traffic; 2],
    baseline: Traffic,
}

impl Counts {
    fn measure(nvrtc: &Nvrtc, kernel: &Kernel, floats: Floats) -> Result<Self> {
        let (ptx, workload) = (nvrtc.compile(kernel.cuda, NVRTC_ARCH)?, kernel.workload(WORDS));
        let launches =
            |level| pair(kernel, ARCH.parse()?, &with_floats(options(level, false), floats), &ptx, &workload);
        let ([plain, baseline], [widened, _]) = (launches(OptLevel::O1)?, launches(OptLevel::O2)?);
        let (expected, baseline) = simulate(&baseline, &workload)?;
        let count = |launch| -> Result<Traffic> {
            let (buffers, traffic) = simulate(launch, &workload)?;
            compare(kernel, &workload, [buffers, expected.clone()]).map(|()| traffic)
        };
        Ok(Self { ours: [count(&plain)?, count(&widened)?], baseline })
    }

    fn has_no_more_sectors(&self) -> bool {
        self.ours.iter().all(|ours| ours.sectors <= self.baseline.sectors)
    }

    fn has_a_third_of_the_requests(&self) -> bool {
        3 * self.ours[1].requests <= self.baseline.requests
    }

    /// Each side's figure, and that of `-O 2` over NVRTC's.
    fn cells(&self, figure: fn(Traffic) -> u64) -> [(Option<f64>, usize); 4] {
        let [plain, widened, baseline] =
            [self.ours[0], self.ours[1], self.baseline].map(|traffic| Some(figure(traffic) as f64));
        [(plain, 0), (widened, 0), (baseline, 0), (ratio(widened, baseline), 3)]
    }
}

pub fn run(groups: &[Group]) -> Result<()> {
    println!("## Global memory traffic\n");
    let Some(nvrtc) = optional(Nvrtc::find())? else { return Ok(()) };
    println!(
        "Counted by the simulator, on about {WORDS} words, beside NVRTC {}. All sides leave equal buffers. \
         {MODES}\n",
        nvrtc.version()
    );
    for (group, floats) in in_both_modes(groups) {
        println!("### {}\n", group.title);
        let titles =
            ["Requests, -O 1", "Sectors, -O 1"].map(|first| [first, "-O 2", "NVRTC", "-O 2 ÷ NVRTC"]);
        print_header("Kernel", titles.as_flattened());
        let mut rows = Vec::new();
        for kernel in &group.kernels {
            let counts = Counts::measure(&nvrtc, kernel, floats)?;
            let cells = [counts.cells(|traffic| traffic.requests), counts.cells(|traffic| traffic.sectors)];
            print_row(kernel.name, cells.as_flattened());
            rows.push((kernel.name, counts));
        }
        println!();
        let sectors = rows.iter().map(|(name, counts)| (*name, Some(counts.has_no_more_sectors())));
        print_target("never more sectors than NVRTC's", sectors);
        let streaming = rows.iter().filter(|(name, _)| STREAMING.contains(name));
        let requests = streaming.map(|(name, counts)| (*name, Some(counts.has_a_third_of_the_requests())));
        print_target("at `-O 2`, a third of NVRTC's requests or fewer", requests);
        println!();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use twinlane_tools::available;

    use super::*;
    use crate::kernels::all;

    #[test]
    fn no_kernel_touches_more_sectors_than_its_baseline_and_streams_take_fewer_requests() {
        let Some(nvrtc) = available(Nvrtc::find()) else { return };
        for kernel in all() {
            let counts = Counts::measure(&nvrtc, kernel, Floats::Exact).unwrap();
            assert!(counts.has_no_more_sectors(), "{}: {counts:?}", kernel.name);
            let is_streaming = STREAMING.contains(&kernel.name);
            assert!(!is_streaming || counts.has_a_third_of_the_requests(), "{}: {counts:?}", kernel.name);
        }
    }
}
