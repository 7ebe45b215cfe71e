//! How a compile's instructions and memory grow with the program.
//!
//! Each compile has a process of its own, so that its peak memory can be read from the system.

mod shapes;

use std::hint::black_box;
use std::io::ErrorKind;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use clap::builder::PossibleValuesParser;
use shapes::{SHAPES, Shape};
use twinlane::{Dialect, Target, compile};
use twinlane_bench_figures::{print_header, print_row, ratio};

use crate::error::Result;

const SIZES: [u32; 3] = [1_000, 10_000, 100_000];
const TARGETS: [&str; 2] = ["PTX", "WGSL"];
/// In place of a target: only build the program.
const NO_TARGET: &str = "none";

const MOST_GROWTH: f64 = 11.0;
const MOST_MEGABYTES: f64 = 200.0;
/// A compile is stopped at either of these, and counts as a miss.
const PATIENCE: Duration = Duration::from_secs(10);
const ROOM_MEGABYTES: f64 = 2_000.0;

#[derive(clap::Args)]
#[group(id = "growth")]
pub struct Options {
    /// Measure only this shape of program in the growth part
    #[arg(long = "shape", value_name = "NAME", value_parser = PossibleValuesParser::new(SHAPES.map(|shape| shape.name)))]
    shapes: Vec<String>,
    /// Count no instructions in the growth part, which makes it much quicker
    #[arg(long)]
    no_valgrind: bool,
    /// Be the process of one compile, at this size and to this target
    #[arg(long, hide = true, requires = "one_target")]
    one_size: Option<u32>,
    #[arg(long, hide = true)]
    one_target: Option<String>,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    seconds: Option<f64>,
    instructions: Option<f64>,
    /// In megabytes: what the compile adds to the process at its peak, and what the program takes.
    added: Option<f64>,
    program: Option<f64>,
}

pub fn run(options: &Options) -> Result<()> {
    let is_chosen =
        |shape: &&Shape| options.shapes.is_empty() || options.shapes.iter().any(|name| name == shape.name);
    let mut shapes = SHAPES.iter().filter(is_chosen);
    if let (Some(size), Some(target)) = (options.one_size, &options.one_target) {
        return shapes.try_for_each(|shape| compile_once(shape, size, target));
    }
    println!("## Growth\n");
    let counts = !options.no_valgrind && has_valgrind()?;
    let has_memory = megabytes("self", "VmHWM:").is_some();
    for (is_measured, what) in
        [(counts, "instructions, which valgrind counts"), (has_memory, "memory, which needs Linux")]
    {
        if !is_measured {
            println!("skipped: {what}\n");
        }
    }
    let [small, middle, large] = SIZES;
    println!("Figures are for {large} statements, and ratios are over {middle} unless they say otherwise.\n");
    let first_step = format!("Ratio, {middle} over {small}");
    print_header(
        "Shape",
        &["ms", "Instructions, M", "Ratio", &first_step, "Compile, MB", "Ratio", "Program, MB"],
    );
    let mut misses = Vec::new();
    for shape in shapes {
        let mut building = [None; 3];
        for (count, size) in building.iter_mut().zip(SIZES).filter(|_| counts) {
            *count = Some(instructions(shape, size, NO_TARGET)?);
        }
        for target in TARGETS {
            let [small, middle, large] = [0, 1, 2].map(|at| cost(shape, SIZES[at], target, building[at]));
            let name = format!("{} to {target}", shape.name);
            if !print_growth(&name, [small?, middle?, large?]) {
                misses.push(name);
            }
        }
    }
    let verdict = match misses.is_empty() {
        true if counts && has_memory => "are met".into(),
        true => "are not all measured".into(),
        false => format!("are missed by: {}", misses.join(", ")),
    };
    println!(
        "\nThe targets, ratios of at most {MOST_GROWTH} and a compile in under {MOST_MEGABYTES} MB, {verdict}.\n"
    );
    Ok(())
}

/// Gives whether what was measured is within the targets.
fn print_growth(name: &str, [small, middle, large]: [Cost; 3]) -> bool {
    let work = ratio(large.instructions, middle.instructions);
    let first_work = ratio(middle.instructions, small.instructions);
    let memory = ratio(large.added, middle.added);
    let (ms, millions) = (ratio(large.seconds, Some(1e-3)), ratio(large.instructions, Some(1e6)));
    let cells = [
        (ms, 0),
        (millions, 0),
        (work, 2),
        (first_work, 2),
        (large.added, 1),
        (memory, 2),
        (large.program, 0),
    ];
    let was_stopped = large.seconds.is_none();
    print_row(&format!("{name}{}", if was_stopped { " (stopped)" } else { "" }), &cells);
    !was_stopped
        && large.added < Some(MOST_MEGABYTES)
        && [work, first_work, memory].iter().all(|&ratio| ratio <= Some(MOST_GROWTH))
}

/// The work of a child process. It prints its seconds, and its megabytes where it can.
fn compile_once(shape: &Shape, size: u32, target: &str) -> Result<()> {
    let targets = [Target::Ptx("sm_90".parse()?), Target::Wgsl(Dialect::default())];
    let options = twinlane::Options::default();
    // This brings in the compiler's code, which would otherwise count as memory.
    for target in targets {
        compile(&shape.program(20), target, &options)?;
    }
    let empty = megabytes("self", "VmRSS:");
    let program = shape.program(size);
    let target = TARGETS.iter().position(|name| *name == target).map(|at| targets[at]);
    let (before, start) = (megabytes("self", "VmRSS:"), Instant::now());
    let compiled = black_box(target.map(|target| compile(&program, target, &options)).transpose()?);
    print!("{}", start.elapsed().as_secs_f64());
    if let (Some(empty), Some(before), Some(peak)) = (empty, before, megabytes("self", "VmHWM:")) {
        print!(" {} {}", peak - before, before - empty);
    }
    // Freeing these is no part of the compile.
    std::mem::forget((program, compiled));
    Ok(())
}

fn megabytes(process: &str, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    Some(number_after(&status, field)? * 1024.0 / 1e6)
}

fn number_after(text: &str, label: &str) -> Option<f64> {
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

fn child_arguments(shape: &Shape, size: u32, target: &str) -> [String; 7] {
    ["growth", "--shape", shape.name, "--one-size", &size.to_string(), "--one-target", target]
        .map(String::from)
}

/// `building` is the instructions of a process that only builds the program, if they are counted.
fn cost(shape: &Shape, size: u32, target: &str, building: Option<f64>) -> Result<Cost> {
    let mut child = Command::new(env::current_exe()?)
        .args(child_arguments(shape, size, target))
        .stdout(Stdio::piped())
        .spawn()?;
    let start = Instant::now();
    while child.try_wait()?.is_none() {
        if start.elapsed() > PATIENCE || megabytes(&child.id().to_string(), "VmRSS:") > Some(ROOM_MEGABYTES) {
            child.kill()?;
            child.wait()?;
            return Ok(Cost::default());
        }
        thread::sleep(Duration::from_millis(10));
    }
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(format!("{} of {size} statements did not compile to {target}", shape.name).into());
    }
    let text = String::from_utf8(output.stdout)?;
    let [seconds, added, program] = [0, 1, 2].map(|at| text.split(' ').nth(at)?.parse().ok());
    let instructions = building.map(|building| instructions(shape, size, target).map(|all| all - building));
    Ok(Cost { seconds, instructions: instructions.transpose()?, added, program })
}

fn has_valgrind() -> Result<bool> {
    match Command::new("valgrind").arg("--version").output() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        output => Ok(output.map(|_| true)?),
    }
}

/// Those of a whole child process.
fn instructions(shape: &Shape, size: u32, target: &str) -> Result<f64> {
    let output = Command::new("valgrind")
        .args(["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"])
        .arg(env::current_exe()?)
        .args(child_arguments(shape, size, target))
        .output()?;
    let report = String::from_utf8_lossy(&output.stderr);
    let count = number_after(&report.replace(',', ""), "refs:").filter(|_| output.status.success());
    Ok(count.ok_or_else(|| format!("valgrind gave no count:\n{report}"))?)
}
