//! Times twinlane, vyre and NVRTC from a program to text, and prints Markdown.

mod check;
mod peer;
mod programs;

use std::env;
use std::hint::black_box;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use twinlane::{Dialect, Options, Target, compile};
use twinlane_tools::{Nvrtc, ToolError};
use twinlane_bench_figures::{geometric_mean, median, print_header, print_row, print_target, ratio};

use crate::programs::Subject;



type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const EMPTY_KERNEL: &str = r#"extern "C" __global__ void empty() {}"#;
const LONG_NVRTC: &str = "--long-nvrtc";

/// The rounds that count. One more comes first, as a warm-up.
const ROUNDS: usize = 7;
/// In each round, each side compiles again and again for this long, and at least once.
const TURN: Duration = Duration::from_millis(30);
/// NVRTC sits out the rest of a program's rounds once it has taken this long.
const NVRTC_BUDGET: Duration = Duration::from_secs(5);

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let has_long_nvrtc = match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => false,
        [only] if only == LONG_NVRTC => true,
        _ => return Err(format!("the only argument is {LONG_NVRTC}").into()),
    };
    println!("## Compile time beside vyre\n");
    Subject::ALL.into_iter().try_for_each(check::same_outputs)?;
    println!("vyre 0.7.2. On the two reference interpreters, each program's outputs are equal.\n");
    let nvrtc = match Nvrtc::find() {
        Err(error @ ToolError::Missing { .. }) => {
            println!("skipped: {error}\n");
            None
        }
        found => Some(found?),
    };
    let titles = ["To PTX, µs", "vyre, µs", "vyre ÷ ours", "To WGSL, µs", "vyre, µs", "vyre ÷ ours"];
    print_header("Program", &[&titles[..], &["NVRTC, ms", "Less empty, ms"]].concat());
    let print = |name: &str, row: [Option<f64>; 8]| print_row(name, &row.map(|figure| (figure, 1)));
    let mut rows = Vec::new();
    for subject in Subject::ALL {
        let [ptx, their_ptx, wgsl, their_wgsl, whole, empty] =
            median_seconds(subject, nvrtc.as_ref().filter(|_| has_long_nvrtc || !subject.is_long()))?;
        let net = whole.zip(empty).map(|(whole, empty)| whole - empty);
        let [us, ms] = [1e-6, 1e-3].map(|unit| move |seconds| ratio(seconds, Some(unit)));
        let speedups = [ratio(their_ptx, ptx), ratio(their_wgsl, wgsl)];
        let row =
            [us(ptx), us(their_ptx), speedups[0], us(wgsl), us(their_wgsl), speedups[1], ms(whole), ms(net)];
        print(&subject.name(), row);
        rows.push(row);
    }
    let means = std::array::from_fn(|column| geometric_mean(rows.iter().map(|row| row[column])));
    print("geometric mean", means);
    println!();
    if nvrtc.is_some() && !has_long_nvrtc {
        println!("skipped: NVRTC on the longest chain, which takes minutes; {LONG_NVRTC} adds it.\n");
    }
    for (name, mean, least) in [("PTX", means[2], 30.0), ("WGSL", means[5], 40.0)] {
        let verdict = (name, mean.map(|mean| mean >= least));
        print_target(&format!("at least {least} times faster than vyre"), [verdict]);
    }
    Ok(())
}

/// Ours and vyre to PTX, both to WGSL, then NVRTC on the program and on an empty kernel. They take
/// turns, so that a change in the machine's load falls on all six.
fn median_seconds(subject: Subject, nvrtc: Option<&Nvrtc>) -> Result<[Option<f64>; 6]> {
    let (ptx, wgsl) = (Target::Ptx("sm_90".parse()?), Target::Wgsl(Dialect::default()));
    let (options, cuda) = (Options::default(), subject.cuda());
    let mut serial = 0;
    let mut theirs = || {
        serial += 1;
        Ok(subject.theirs(serial))
    };
    let mut samples: [Vec<f64>; 6] = Default::default();
    let mut nvrtc_seconds = 0.0;
    for round in 0..=ROUNDS {
        let ours = |target| turn(|| subject.ours(), |program| Ok(compile(program, target, &options)?));
        let turns =
            [ours(ptx)?, turn(&mut theirs, peer::to_ptx)?, ours(wgsl)?, turn(&mut theirs, peer::to_wgsl)?];
        if round > 0 {
            samples.iter_mut().zip(turns).for_each(|(samples, turn)| samples.extend(turn));
        }
        let Some(nvrtc) = nvrtc else { continue };
        let time = |source: &str| turn(|| Ok(()), |()| Ok(nvrtc.compile(source, "compute_90")?));
        let empty = time(EMPTY_KERNEL)?;
        if round > 0 {
            samples[5].extend(empty);
            if nvrtc_seconds < NVRTC_BUDGET.as_secs_f64() {
                samples[4].extend(time(&cuda)?);
                nvrtc_seconds = samples[4].iter().sum();
            }
        }
    }
    Ok(samples.map(|samples| (!samples.is_empty()).then(|| median(samples))))
}

/// The seconds of each compile in one turn. Each gets a new program, built outside the timing,
/// since one of vyre's remembers what was worked out about it.
fn turn<P, T>(mut build: impl FnMut() -> Result<P>, compile: impl Fn(&P) -> Result<T>) -> Result<Vec<f64>> {
    let (began, mut samples) = (Instant::now(), Vec::new());
    while samples.is_empty() || began.elapsed() < TURN {
        let program = build()?;
        let start = Instant::now();
        black_box(compile(black_box(&program))?);
        samples.push(start.elapsed().as_secs_f64());
    }
    Ok(samples)
}
