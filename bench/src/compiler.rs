//! Compile times and machine code, beside NVRTC's. None of it needs a GPU.

use std::hint::black_box;
use std::time::Instant;

use twinlane::ir::Program;
use twinlane::{Arch, Dialect, Options, Target, compile};
use twinlane_tools::{Nvdisasm, Nvrtc, Ptxas};

use crate::figures::{geometric_mean, median, print_header, print_row, ratio, show};
use crate::kernels::{KERNELS, Kernel};
use crate::launch::check_on_simulator;
use crate::{Result, optional};

const ARCH: &str = "sm_90";
const NVRTC_ARCH: &str = "compute_90";
const EMPTY_KERNEL: &str = r#"extern "C" __global__ void empty() {}"#;

/// The rounds that count. One more comes first, as a warm-up.
const ROUNDS: usize = 15;
/// Our compiles in each round.
const REPEATS: usize = 21;

const LEAST_SPEEDUP: f64 = 100.0;
const MOST_INSTRUCTIONS: f64 = 1.4;

pub fn run() -> Result<()> {
    let arch: Arch = ARCH.parse()?;
    println!("## Compile time\n");
    let nvrtc = optional(Nvrtc::find())?;
    let mut baselines = Vec::new();
    for kernel in &KERNELS {
        let baseline = nvrtc.as_ref().map(|nvrtc| nvrtc.compile(kernel.cuda, NVRTC_ARCH)).transpose()?;
        baseline.iter().try_for_each(|ptx| check_on_simulator(kernel, arch, ptx))?;
        baselines.push(baseline);
    }
    if let Some(nvrtc) = &nvrtc {
        println!("NVRTC {}. On the simulator, each baseline's output equals ours.\n", nvrtc.version());
    }
    if cfg!(debug_assertions) {
        println!("This is a debug build: use `--release` for times that mean something.\n");
    }
    print_times(arch, nvrtc.as_ref())?;

    println!("## Machine code on {ARCH}\n");
    if let (Some(ptxas), Some(nvdisasm)) = (optional(Ptxas::find())?, optional(Nvdisasm::find())?) {
        print_machine_code(arch, &baselines, &ptxas, &nvdisasm)?;
    }
    Ok(())
}

fn print_times(arch: Arch, nvrtc: Option<&Nvrtc>) -> Result<()> {
    print_header(
        "Kernel",
        &["To PTX, µs", "To WGSL, µs", "NVRTC, ms", "Empty, ms", "NVRTC ÷ ours", "Less empty ÷ ours"],
    );
    let print = |name, figures: [Option<f64>; 6]| {
        print_row(name, &figures.into_iter().zip([1, 1, 1, 1, 0, 0]).collect::<Vec<_>>());
    };
    let mut rows = Vec::new();
    for kernel in &KERNELS {
        let [ptx, wgsl, whole, empty] = median_seconds(kernel, arch, nvrtc)?;
        let net = whole.zip(empty).map(|(whole, empty)| whole - empty);
        let [us, ms] = [1e-6, 1e-3].map(|unit| move |seconds| ratio(seconds, Some(unit)));
        let row = [us(ptx), us(wgsl), ms(whole), ms(empty), ratio(whole, ptx), ratio(net, ptx)];
        print(kernel.name, row);
        rows.push(row);
    }
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column])));
    print("geometric mean", means);
    let verdict = verdict(means[4].map(|speedup| speedup >= LEAST_SPEEDUP));
    println!("\nThe target, at least {LEAST_SPEEDUP} times faster to PTX than NVRTC, is {verdict}.\n");
    Ok(())
}

/// Ours to PTX and to WGSL, then NVRTC on the baseline and on an empty kernel. They take turns, so
/// that a change in the machine's load falls on all four.
fn median_seconds(kernel: &Kernel, arch: Arch, nvrtc: Option<&Nvrtc>) -> Result<[Option<f64>; 4]> {
    let (program, options): (Program, _) = (kernel.lane.parse()?, Options::default());
    let mut samples: [Vec<f64>; 4] = Default::default();
    for round in 0..=ROUNDS {
        let (ours, theirs) = samples.split_at_mut(2);
        for (samples, target) in ours.iter_mut().zip([Target::Ptx(arch), Target::Wgsl(Dialect::default())]) {
            for _ in 0..REPEATS {
                samples.push(seconds(|| Ok(compile(black_box(&program), target, &options)?))?);
            }
        }
        if let Some(nvrtc) = nvrtc {
            for (samples, source) in theirs.iter_mut().zip([kernel.cuda, EMPTY_KERNEL]) {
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

fn print_machine_code(
    arch: Arch,
    baselines: &[Option<String>],
    ptxas: &Ptxas,
    nvdisasm: &Nvdisasm,
) -> Result<()> {
    let measure = |ptx: &str| -> Result<(f64, f64)> {
        let cubin = ptxas.assemble(ptx, ARCH)?;
        Ok((nvdisasm.instructions(&cubin)?.len() as f64, cubin.registers().into()))
    };
    println!("ptxas {}. A star marks a kernel with an open-ended loop.\n", ptxas.version());
    print_header("Kernel", &["Our instructions", "NVRTC's", "Ours ÷ NVRTC's", "Our registers", "NVRTC's"]);
    let mut ratios = Vec::new();
    for (kernel, baseline) in KERNELS.iter().zip(baselines) {
        let compiled = compile(&kernel.lane.parse()?, Target::Ptx(arch), &Options::default())?;
        let (ours, our_registers) = Some(measure(compiled.text())?).unzip();
        let (theirs, their_registers) = baseline.as_deref().map(measure).transpose()?.unzip();
        let ratio = ratio(ours, theirs);
        let name = format!("{}{}", kernel.name, if kernel.has_open_loop { "\\*" } else { "" });
        print_row(&name, &[(ours, 0), (theirs, 0), (ratio, 2), (our_registers, 0), (their_registers, 0)]);
        if !kernel.has_open_loop {
            ratios.push(ratio);
        }
    }
    let mean = geometric_mean(ratios.into_iter());
    println!("| geometric mean, without stars | | | {} | | |", show(mean, 2));
    let verdict = verdict(mean.map(|mean| mean <= MOST_INSTRUCTIONS));
    println!("\nThe target, at most {MOST_INSTRUCTIONS} times NVRTC's instructions, is {verdict}.\n");
    Ok(())
}

fn verdict(is_met: Option<bool>) -> &'static str {
    is_met.map_or("not measured", |is_met| if is_met { "met" } else { "missed" })
}
