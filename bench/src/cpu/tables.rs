//! The tables of the part `cpu`, and their targets.

use twinlane_bench_figures::{
    geometric_mean, median, print_header, print_means, print_row, print_target, ratio, show,
};

use super::Race;
use super::contender::{Contender, Engine};
use super::job::Job;
use crate::error::Result;
use crate::kernels::{self, KERNELS, Kernel};
use crate::pairs::{self, Size};

const COMPUTE_BOUND: [&str; 7] =
    ["hash_bucket", "matmul", "convolve", "nbody", "q4_matvec", "sgemm", "sha256"];
/// With the size of each one's workload.
const EXAMPLES: [(&str, u32); 8] = [
    ("attention", 1 << 19),
    ("attention_f16", 1 << 18),
    ("matmul_f16", 1 << 16),
    ("matvec_q4", 1 << 18),
    ("nbody", 1 << 22),
    ("rms_norm", 1 << 21),
    ("sha256", 1 << 19),
    ("softmax", 1 << 20),
];

/// The words of a kernel's workload. Most are not whole workgroups, nor rows that share a set of the cache.
fn words(kernel: &Kernel) -> u32 {
    match kernel.name {
        "matmul" => 512 * 512,
        "binary_search" | "convolve" | "queue_delta" | "spmv" => 5000 << 8,
        _ => 5000 << 10,
    }
}

/// Those of the twenty that are asked for. Each is made when its turn comes.
fn jobs(is_wanted: impl Fn(&str) -> bool + Copy) -> impl Iterator<Item = Result<Job>> {
    let kernels = kernels::all().filter(move |it| is_wanted(it.name)).map(|it| Job::of_kernel(it, words(it)));
    let pairs = pairs::all().filter(move |it| it.wgsl.is_some() && is_wanted(it.name));
    kernels.chain(pairs.map(|pair| Job::of_pair(pair, Size::Medium)))
}

/// A kernel, and our time over each rival's.
struct Row {
    name: &'static str,
    has_barriers: bool,
    ratios: Vec<Option<f64>>,
}

fn mean<'a>(rows: impl Iterator<Item = &'a Row>, rival: usize) -> Option<f64> {
    geometric_mean(rows.map(|row| row.ratios[rival])).filter(|mean| !mean.is_nan())
}

/// Prints a table of times, ratios and their means. It goes on after a kernel that fails, and then fails.
fn print_times(
    race: &Race<'_>,
    heading: &str,
    jobs: impl Iterator<Item = Result<Job>>,
    rivals: &[Contender],
) -> Result<()> {
    let mut jobs = jobs.peekable();
    if jobs.peek().is_none() {
        return Ok(());
    }
    println!("### {heading}\n");
    let contenders = [&[race.ours], rivals].concat();
    let shown = Vec::from_iter((0..contenders.len()).filter(|&at| !contenders[at].is_narrow));
    let times = shown.iter().map(|&at| format!("{}, ms", contenders[at].title()));
    let titles = Vec::from_iter(times.chain(rivals.iter().map(|rival| format!("÷ {}", rival.title()))));
    print_header("Kernel", &Vec::from_iter(titles.iter().map(String::as_str)));
    let (mut rows, mut outcome) = (Vec::new(), Ok(()));
    for job in jobs {
        let job = job?;
        let times = race.measure(&job, &contenders).unwrap_or_else(|error| {
            eprintln!("error: {error}");
            outcome = Err("not every kernel could be measured".into());
            Vec::new()
        });
        let time = |at: usize| times.get(at).copied();
        let ratios = Vec::from_iter((1..contenders.len()).map(|at| ratio(time(0), time(at))));
        let cells = shown.iter().map(|&at| time(at)).chain(ratios.iter().copied());
        let row = Row { name: job.name, has_barriers: job.has_barriers(), ratios: ratios.clone() };
        let mark = if row.has_barriers { " †" } else { "" };
        print_row(&format!("{}{mark}", row.name), &Vec::from_iter(cells.map(|cell| (cell, 2))));
        rows.push(row);
    }
    for (title, is_all) in [("geometric mean of", true), ("† with `barrier()`: mean of", false)] {
        let rows = || rows.iter().filter(|row| is_all || row.has_barriers);
        let means = (0..rivals.len()).map(|rival| show(mean(rows(), rival), 3));
        let cells = Vec::from_iter(shown.iter().map(|_| String::new()).chain(means));
        println!("| {title} {} | {} |", rows().count(), cells.join(" | "));
    }
    println!();
    rivals.iter().enumerate().for_each(|(at, &rival)| print_targets(&rows, at, rival));
    println!();
    outcome
}

fn print_targets(rows: &[Row], at: usize, rival: Contender) {
    let print = |limit: f64, whose, mean: Option<f64>| {
        let target = format!("at most {limit:?} times the time of {}", rival.title());
        print_target(&target, [(whose, mean.map(|mean| mean <= limit))]);
    };
    let whole = mean(rows.iter(), at);
    match rival.engine {
        Engine::Ours => {}
        Engine::Lavapipe => {
            print(0.5, "the mean", whole);
            let verdicts = rows.iter().map(|row| (row.name, row.ratios[at].map(|ratio| ratio <= 1.0)));
            print_target(&format!("no slower than {}", rival.title()), verdicts);
        }
        Engine::Pocl => {
            print(1.0, "the mean", whole);
            print(0.25, "the mean with barriers", mean(rows.iter().filter(|row| row.has_barriers), at));
        }
        Engine::C => print(1.5, "the mean", whole),
    }
}

pub fn kernels(race: &Race<'_>) -> Result<()> {
    print_times(race, "The kernels with baselines", jobs(|name| race.wants(name)), &race.rivals)
}

pub fn examples(race: &Race<'_>) -> Result<()> {
    let rivals = Vec::from_iter(race.rivals.iter().copied().filter(|rival| rival.engine == Engine::Lavapipe));
    let examples = EXAMPLES.into_iter().filter(|(name, _)| race.wants(name));
    print_times(race, "The examples", examples.map(|(name, size)| Job::of_example(name, size)), &rivals)
}

pub fn bandwidth(race: &Race<'_>) -> Result<()> {
    const WORDS: u32 = 64 << 20;
    let [add_one, ..] = &KERNELS;
    let loops = Vec::from_iter(race.rivals.iter().copied().filter(|rival| rival.engine == Engine::C));
    let Some(c) = loops.first().filter(|_| race.wants(add_one.name)) else { return Ok(()) };
    let mut job = Job::of_kernel(add_one, WORDS)?;
    let mut processes = race.line_up(&job, &[&[race.ours], &loops[..]].concat())?;
    job.name = "copy";
    let (copier, first, copied) = c.start(&race.workshop, &job)?;
    if copied[1] != job.workload.buffers[0] {
        return Err("the parallel memcpy did not copy its input".into());
    }
    processes.insert(0, (copier, first));
    let times = race.take_turns(processes)?;

    println!("### add_one on 64 M elements\n");
    print_header("Code", &["ms", "GB/s, read and written", "Of memcpy's bandwidth"]);
    let names =
        ["parallel `memcpy`".into(), race.ours.title()].into_iter().chain(loops.iter().map(|it| it.title()));
    for (name, time) in names.zip(&times) {
        let rate = f64::from(WORDS) * 8.0 / time / 1e6;
        print_row(&name, &[(Some(*time), 1), (Some(rate), 1), (Some(times[0] / time), 2)]);
    }
    println!();
    print_target("90% of a parallel `memcpy`'s bandwidth", [("add_one", Some(times[0] / times[1] >= 0.9))]);
    println!();
    Ok(())
}

pub fn first_result(race: &Race<'_>) -> Result<()> {
    const WORDS: u32 = 4096;
    const PROCESSES: usize = 5;
    let kernels = Vec::from_iter(KERNELS.iter().filter(|kernel| race.wants(kernel.name)));
    if kernels.is_empty() {
        return Ok(());
    }
    let rivals = race.rivals.iter().copied().filter(|rival| rival.engine != Engine::C && !rival.is_narrow);
    let contenders =
        Vec::from_iter([race.ours].into_iter().chain(rivals).map(|it| Contender { is_cold: true, ..it }));
    println!("### From a program to its first result, in a new process with no cache\n");
    let titles = Vec::from_iter(contenders.iter().map(|it| format!("{}, ms", it.title())));
    print_header("Kernel", &Vec::from_iter(titles.iter().map(String::as_str)));
    let mut verdicts = Vec::new();
    for kernel in kernels {
        let job = Job::of_kernel(kernel, WORDS)?;
        let mut times = Vec::from_iter(race.line_up(&job, &contenders)?.into_iter().map(|(_, first)| first));
        // Ours is the median of several. The rivals take too long for that.
        let again = (1..race.scope.runs(PROCESSES)).map(|_| Ok(race.line_up(&job, &contenders[..1])?[0].1));
        times[0] = median(again.chain([Ok(times[0])]).collect::<Result<_>>()?);
        print_row(kernel.name, &Vec::from_iter(times.iter().map(|&time| (Some(time), 1))));
        verdicts.push((kernel.name, Some(times[0] < 10.0)));
    }
    println!();
    print_target("under 10 ms", verdicts);
    println!();
    Ok(())
}

/// C shows how much a second core can give on this machine.
pub fn cores(race: &Race<'_>) -> Result<()> {
    if !COMPUTE_BOUND.iter().any(|name| race.wants(name)) {
        return Ok(());
    }
    let sides = [race.ours].into_iter().chain(race.rivals.iter().copied().find(|it| it.engine == Engine::C));
    let contenders =
        Vec::from_iter(sides.flat_map(|it| [1, 2].map(|n| Contender { threads: Some(n), ..it })));
    println!("### Two cores against one\n");
    print_header("Kernel", &["One thread, ms", "Two, ms", "One ÷ two", "The same for C"]);
    let mut gains = Vec::new();
    for job in jobs(|name| race.wants(name) && COMPUTE_BOUND.contains(&name)) {
        let job = job?;
        let times = race.measure(&job, &contenders)?;
        let time = |at: usize| times.get(at).copied();
        let row = [ratio(time(0), time(1)), ratio(time(2), time(3))];
        print_row(job.name, &[time(0), time(1), row[0], row[1]].map(|cell| (cell, 2)));
        gains.push(row);
    }
    let [mean, _] = print_means(&gains, 2, 4);
    print_target("at least 1.8 times", [("the mean", mean.map(|mean| mean >= 1.8))]);
    println!();
    Ok(())
}
