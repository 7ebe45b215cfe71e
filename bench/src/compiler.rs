//! Compile times, beside NVRTC's.

use std::hint::black_box;
use std::time::Instant;

use twinlane::ir::Program;
use twinlane::{Arch, Dialect, Options, Target, compile};
use twinlane_bench_figures::{geometric_mean, median, print_header, print_row, print_target, ratio};
use twinlane_tools::Nvrtc;

use crate::error::{Result, optional};
use crate::kernels::Group;
use crate::launch::{ARCH, NVRTC_ARCH, check_on_simulator};
use crate::pairs::{self, UNFUSED};

const EMPTY_KERNEL: &str = r#"extern "C" __global__ void empty() {}"#;

/// The rounds that count. One more comes first, as a warm-up.
const ROUNDS: usize = 15;
/// Our compiles in each round.
const REPEATS: usize = 21;

/// The most seconds that an expert kernel may take.
const MOST_FOR_AN_EXPERT: f64 = 1e-3;

/// A name, our source, and the CUDA.
type Sources = [&'static str; 3];

pub fn run(groups: &[Group], names: &[String]) -> Result<()> {
    let (arch, options, experts): (Arch, _, _) = (ARCH.parse()?, Options::default(), pairs::groups(names));
    println!("## Compile time\n");
    let nvrtc = optional(Nvrtc::find())?;
    if let Some(nvrtc) = &nvrtc {
        for kernel in groups.iter().flat_map(|group| &group.kernels) {
            check_on_simulator(kernel, arch, &options, &nvrtc.compile(kernel.cuda, NVRTC_ARCH)?)?;
        }
        for pair in experts.iter().flat_map(|(_, pairs)| pairs) {
            pairs::check_on_simulator(
                pair,
                arch,
                &options,
                &nvrtc.compile_with(pair.cuda, NVRTC_ARCH, UNFUSED)?,
            )?;
        }
        println!("NVRTC {}. On the simulator, each baseline's output equals ours.\n", nvrtc.version());
    }
    if cfg!(debug_assertions) {
        println!("This is a debug build: use `--release` for times that mean something.\n");
    }
    for Group { title, kernels } in groups {
        print_times(title, kernels.iter().map(|it| [it.name, it.lane, it.cuda]), arch, nvrtc.as_ref())?;
    }
    for (title, pairs) in experts {
        let times =
            print_times(title, pairs.iter().map(|it| [it.name, it.lane, it.cuda]), arch, nvrtc.as_ref())?;
        for (side, target) in ["PTX", "WGSL"].into_iter().enumerate() {
            let verdicts = times.iter().map(|it| it[side].map(|seconds| seconds < MOST_FOR_AN_EXPERT));
            print_target(&format!("under 1 ms to {target}"), pairs.iter().map(|it| it.name).zip(verdicts));
        }
        println!();
    }
    Ok(())
}

/// Gives each kernel's seconds to PTX and to WGSL.
fn print_times(
    title: &str,
    kernels: impl Iterator<Item = Sources>,
    arch: Arch,
    nvrtc: Option<&Nvrtc>,
) -> Result<Vec<[Option<f64>; 2]>> {
    println!("### {title}\n");
    print_header(
        "Kernel",
        &["To PTX, µs", "To WGSL, µs", "NVRTC, ms", "Empty, ms", "NVRTC ÷ ours", "Less empty ÷ ours"],
    );
    let print = |name, figures: [Option<f64>; 6]| {
        print_row(name, &figures.into_iter().zip([1, 1, 1, 1, 0, 0]).collect::<Vec<_>>());
    };
    let (mut rows, mut ours) = (Vec::new(), Vec::new());
    for [name, lane, cuda] in kernels {
        let [ptx, wgsl, whole, empty] = median_seconds(lane, cuda, arch, nvrtc)?;
        let net = whole.zip(empty).map(|(whole, empty)| whole - empty);
        let [us, ms] = [1e-6, 1e-3].map(|unit| move |seconds| ratio(seconds, Some(unit)));
        let row = [us(ptx), us(wgsl), ms(whole), ms(empty), ratio(whole, ptx), ratio(net, ptx)];
        print(name, row);
        ours.push([ptx, wgsl]);
        rows.push(row);
    }
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column])));
    print("geometric mean", means);
    println!();
    Ok(ours)
}

/// Ours to PTX and to WGSL, then NVRTC on the baseline and on an empty kernel. They take turns, so
/// that a change in the machine's load falls on all four.
fn median_seconds(lane: &str, cuda: &str, arch: Arch, nvrtc: Option<&Nvrtc>) -> Result<[Option<f64>; 4]> {
    let (program, options): (Program, _) = (lane.parse()?, Options::default());
    let mut samples: [Vec<f64>; 4] = Default::default();
    for round in 0..=ROUNDS {
        let (ours, theirs) = samples.split_at_mut(2);
        for (samples, target) in ours.iter_mut().zip([Target::Ptx(arch), Target::Wgsl(Dialect::default())]) {
            for _ in 0..REPEATS {
                samples.push(seconds(|| Ok(compile(black_box(&program), target, &options)?))?);
            }
        }
        if let Some(nvrtc) = nvrtc {
            for (samples, source) in theirs.iter_mut().zip([cuda, EMPTY_KERNEL]) {
                samples.push(seconds(|| Ok(nvrtc.compile(source, NVRTC_ARCH)?))?);
            }
        }
        if round == 0 {
            samples.iter_mut().for_each(Vec::clear);
        }
    }
    Ok(samples.map(|samples| (!samples.is_empty()).then(|| median(samples))))
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let start = Instant::now();
    black_box(work()?);
    Ok(start.elapsed().as_secs_f64())
}
