//! Run times on an NVIDIA GPU, beside the experts'.

use std::path::Path;
use std::sync::Arc;

use cudarc::driver::CudaContext;
use twinlane::{Arch, Options};
use twinlane_bench_figures::{median, print_header, print_means, print_row, print_target, ratio};

use super::buffers::{Buffers, load};
use super::{MOST_TIME, RUNS, WARM_UP_RUNS};
use crate::baselines::Baselines;
use crate::devices::{Scope, context_of, is_simulator};
use crate::error::Result;
use crate::pairs::{self, Pair, Problem, Size, check_on_simulator};

/// It goes on after a kernel that can't be measured, and then fails.
pub fn run(names: &[String], scope: &Scope, folder: Option<&Path>) -> Result<()> {
    let Some(backend) = scope.cuda("Run time on a GPU, beside expert CUDA")? else { return Ok(()) };
    let Some(baselines) = Baselines::find(folder)? else { return Ok(()) };
    let (context, arch) = (context_of(&backend)?, backend.arch());
    let measure =
        |pair, size| measure(&context, pair, size, arch, &baselines.expert(pair, arch)?, scope.runs(RUNS));
    if is_simulator(&backend) {
        for pair in pairs::groups(names).into_iter().flat_map(|(_, pairs)| pairs) {
            measure(pair, Size::Small)?;
        }
        println!("All sides leave equal outputs. The times are skipped: the device is a simulator.\n");
        return Ok(());
    }
    println!(
        "Ours is checked PTX for {arch}. Its host zeroes an output unless the code surely overwrites it.\n"
    );
    let mut is_whole = true;
    for (title, pairs) in pairs::groups(names) {
        println!("### {title}\n");
        let titles =
            ["Expert, µs", "Ours, µs", "Ours ÷ expert", "With zeroing", "Vectors ÷ expert", "With zeroing"];
        print_header("Kernel", &titles);
        let mut ratios = Vec::new();
        for pair in pairs {
            let times = measure(pair, Size::Large)
                .inspect_err(|error| eprintln!("error: while measuring {}: {error}", pair.name))
                .unwrap_or_default();
            is_whole &= !times.is_empty();
            let time = |at: usize| times.as_flattened().get(at).copied();
            let row = [2, 3, 4, 5].map(|at| ratio(time(at), time(0)));
            print_row(pair.name, &[&[(time(0), 1), (time(2), 1)], &row.map(|it| (it, 3))[..]].concat());
            ratios.push(row);
        }
        let means = print_means(&ratios, 2, titles.len());
        let verdicts = means.iter().map(|mean| mean.map(|mean| mean <= MOST_TIME));
        let target = format!("at most {MOST_TIME:.1} times the experts' time");
        print_target(&target, ["the mean", "the mean with zeroing"].into_iter().zip(verdicts));
        println!();
    }
    if is_whole { Ok(()) } else { Err("not every kernel could be measured".into()) }
}

/// Each side's median microseconds, for its launch alone and with its zeroing, once the outputs are seen to agree.
fn measure(
    context: &Arc<CudaContext>,
    pair: &'static Pair,
    size: Size,
    arch: Arch,
    expert: &str,
    runs: usize,
) -> Result<Vec<[f64; 2]>> {
    check_on_simulator(pair, arch, &Options::default(), expert)?;
    let problem = Problem::new(pair, size)?;
    let launches = problem.launches(arch, &Options::default(), expert)?;
    let sides = launches.iter().map(|it| Ok((load(context, it)?, it))).collect::<Result<Vec<_>>>()?;
    let mut buffers = Buffers::upload(context.default_stream(), &problem.workload)?;

    let expected = buffers.results(&sides[0].0, sides[0].1)?;
    for (function, launch) in &sides[1..] {
        problem.compare(&buffers.results(function, launch)?, &expected)?;
    }
    let mut samples = vec![[Vec::new(), Vec::new()]; sides.len()];
    for _ in 0..WARM_UP_RUNS + runs {
        for ([alone, whole], (function, launch)) in samples.iter_mut().zip(&sides) {
            let time = buffers.run(function, launch, &[])?;
            alone.push(time);
            whole.push(if launch.zeroed.is_empty() {
                time
            } else {
                buffers.run(function, launch, &launch.zeroed)?
            });
        }
    }
    Ok(samples.into_iter().map(|side| side.map(|mut times| median(times.split_off(WARM_UP_RUNS)))).collect())
}
