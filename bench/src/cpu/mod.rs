//! The backend `cpu`, beside lavapipe, PoCL and plain C.

mod contender;
mod job;
mod serve;
mod tables;

use std::process::Command;

use clap::ValueEnum;
use twinlane::WgpuBackend;

use self::contender::{C_FLAGS, Contender, Engine, Workshop};
use self::job::Job;
pub use self::serve::serve;
use crate::devices::{Scope, is_on_the_cpu, title};
use crate::dispatch;
use crate::error::Result;

/// The milliseconds for which a contender runs in its turn. Its first run wakes its threads and fills the caches.
const TURN: f64 = 30.0;

#[derive(clap::Args)]
#[command(next_help_heading = "The cpu part")]
#[group(id = "cpu")]
pub struct Options {
    /// Time only these rivals; with -128, one is held to vectors of 128 bits [default: all]
    #[arg(long, value_enum, value_name = "RIVAL", value_delimiter = ',')]
    against: Vec<Rival>,
    /// Print only these tables [default: all]
    #[arg(long, value_enum, value_name = "TABLE", value_delimiter = ',')]
    tables: Vec<Table>,
    /// How many turns each contender takes
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    turns: u16,
    /// Give each contender this many threads; on a busy machine, 1 gives the steadiest times [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Rival {
    Lavapipe,
    Pocl,
    C,
    #[value(name = "lavapipe-128")]
    NarrowLavapipe,
    #[value(name = "pocl-128")]
    NarrowPocl,
    #[value(name = "c-128")]
    NarrowC,
}

impl Rival {
    fn contender(self) -> Contender {
        let narrow = |engine| Contender { is_narrow: true, ..Contender::of(engine) };
        match self {
            Self::Lavapipe => Contender::of(Engine::Lavapipe),
            Self::Pocl => Contender::of(Engine::Pocl),
            Self::C => Contender::of(Engine::C),
            Self::NarrowLavapipe => narrow(Engine::Lavapipe),
            Self::NarrowPocl => narrow(Engine::Pocl),
            Self::NarrowC => narrow(Engine::C),
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Table {
    /// The twenty kernels that have baselines
    Kernels,
    /// The other kernels, beside lavapipe
    Examples,
    /// add_one on 64 M elements, beside memcpy
    Bandwidth,
    /// From a program to its first result
    FirstResult,
    /// A warm dispatch, and a round of a repeat
    Dispatch,
    /// Two threads against one
    Cores,
}

/// Who takes part, on which kernels, and for how long.
struct Race<'a> {
    workshop: Workshop,
    ours: Contender,
    rivals: Vec<Contender>,
    names: &'a [String],
    scope: &'a Scope,
    turns: usize,
}

/// It goes on after a table that fails.
pub fn run(names: &[String], options: &Options, scope: &Scope) -> Result<()> {
    if scope.cpu("The backend cpu")?.is_none() {
        return Ok(());
    }
    if !cfg!(target_os = "linux") {
        println!("skipped: only Linux tells when a contender's threads sleep\n");
        return Ok(());
    }
    let limited = |contender| Contender { threads: options.threads, ..contender };
    let asked = |rival: &&Rival| options.against.is_empty() || options.against.contains(rival);
    let mut rivals =
        Vec::from_iter(Rival::value_variants().iter().filter(asked).map(|it| limited(it.contender())));
    for engine in [Engine::Lavapipe, Engine::Pocl, Engine::C] {
        if rivals.iter().any(|rival| rival.engine == engine) {
            let description = describe(engine).unwrap_or_else(|error| {
                rivals.retain(|rival| rival.engine != engine);
                format!("skipped: {error}")
            });
            println!("- {}: {description}", Contender::of(engine).title());
        }
    }
    if let Some(threads) = options.threads {
        println!("- Threads for each contender: {threads}");
    }
    println!();
    let race = Race {
        workshop: Workshop::new()?,
        ours: limited(Contender::of(Engine::Ours)),
        rivals,
        names,
        scope,
        turns: scope.runs(options.turns.into()),
    };
    let mut outcome = Ok(());
    for table in
        Table::value_variants().iter().filter(|it| options.tables.is_empty() || options.tables.contains(it))
    {
        let printed = match table {
            Table::Kernels => tables::kernels(&race),
            Table::Examples => tables::examples(&race),
            Table::Bandwidth => tables::bandwidth(&race),
            Table::FirstResult => tables::first_result(&race),
            Table::Dispatch if names.is_empty() => dispatch::on_cpu(scope),
            Table::Dispatch => Ok(()),
            Table::Cores => tables::cores(&race),
        };
        if let Err(error) = printed {
            eprintln!("error: {error}");
            outcome = Err("not every table of the part cpu is whole".into());
        }
    }
    outcome
}

/// What a rival is on this machine, or why it is missing.
fn describe(engine: Engine) -> Result<String> {
    Ok(match engine {
        Engine::Ours => String::new(),
        Engine::Lavapipe => {
            let backend = Some(WgpuBackend::acquire()?).filter(is_on_the_cpu);
            title(&backend.ok_or("wgpu takes a GPU; name lavapipe in VK_DRIVER_FILES")?)
        }
        Engine::Pocl => {
            describe(Engine::C)?;
            contender::pocl().ok_or("run `scripts/bench cpu`, which installs it")?;
            "the baselines in CUDA C, as OpenCL C".into()
        }
        Engine::C => {
            let gcc = Command::new("gcc").arg("-dumpfullversion").output();
            let version = gcc.map_err(|error| format!("gcc: {error}"))?.stdout;
            format!("gcc {}, with `{C_FLAGS}`", String::from_utf8_lossy(&version).trim())
        }
    })
}

impl Race<'_> {
    fn wants(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|wanted| wanted == name)
    }

    /// Starts each contender, and checks its results against those of the first.
    fn line_up(&self, job: &Job, contenders: &[Contender]) -> Result<Vec<(contender::Process, f64)>> {
        let mut expected = None;
        let mut start = |contender: Contender| -> Result<_> {
            let (process, first, results) = contender.start(&self.workshop, job)?;
            let tolerance = match contender.engine {
                Engine::Ours | Engine::Lavapipe => job.backend_tolerance,
                Engine::Pocl | Engine::C => job.baseline_tolerance,
            };
            match &expected {
                None => expected = Some(results),
                Some(expected) => job.compare(expected, &results, tolerance)?,
            }
            Ok((process, first))
        };
        let blame = |contender: Contender, error| format!("{} on {}: {error}", job.name, contender.title());
        contenders.iter().map(|&it| Ok(start(it).map_err(|error| blame(it, error))?)).collect()
    }

    /// The least milliseconds of each. Other work on the machine only ever adds time.
    fn take_turns(&self, mut processes: Vec<(contender::Process, f64)>) -> Result<Vec<f64>> {
        let mut least = vec![f64::INFINITY; processes.len()];
        for _ in 0..self.turns {
            for ((process, _), least) in processes.iter_mut().zip(&mut least) {
                *least = least.min(process.take_turn(if self.scope.quick { 0.0 } else { TURN })?);
            }
        }
        Ok(least)
    }

    fn measure(&self, job: &Job, contenders: &[Contender]) -> Result<Vec<f64>> {
        self.take_turns(self.line_up(job, contenders)?)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use twinlane::ir::internal::verify;
    use twinlane::prelude::*;

    use super::*;
    use crate::first_result::arguments;
    use crate::kernels::{self, KERNELS};
    use crate::pairs::{self, Size};

    fn on_the_reference(job: &Job) -> Vec<Vec<u32>> {
        let program: Program = job.lane.parse().unwrap();
        let signature = &verify(&program).unwrap().signature;
        let (inputs, config) = arguments(signature, &job.workload);
        let results = ReferenceBackend::default().dispatch_borrowed(&program, &inputs, &config).unwrap();
        let mut results = results.iter().map(|bytes| bytemuck::pod_collect_to_vec(bytes));
        let written =
            signature.buffers.iter().map(|it| it.access.is_writable().then(|| results.next().unwrap()));
        written.map(Option::unwrap_or_default).collect()
    }

    #[test]
    fn the_plain_c_agrees_with_the_reference() {
        if let Err(error) = describe(Engine::C) {
            return eprintln!("skipped: {error}");
        }
        let workshop = Workshop::new().unwrap();
        let pairs =
            pairs::all().filter(|pair| pair.wgsl.is_some()).map(|pair| Job::of_pair(pair, Size::Small));
        for job in kernels::all().map(|kernel| Job::of_kernel(kernel, 5000)).chain(pairs) {
            let job = job.unwrap();
            let (_, _, results) = Contender::of(Engine::C).start(&workshop, &job).unwrap();
            let outcome = job.compare(&on_the_reference(&job), &results, job.baseline_tolerance);
            outcome.unwrap_or_else(|error| panic!("{}: {error}", job.name));
        }
    }

    #[test]
    fn one_wrong_bit_is_refused_and_so_is_doing_nothing() {
        let [_, saxpy, ..] = &KERNELS;
        let job = Job::of_kernel(saxpy, 5000).unwrap();
        let refusal =
            |ours, theirs| job.compare(ours, theirs, job.baseline_tolerance).unwrap_err().to_string();
        let (right, idle) = (on_the_reference(&job), &job.workload.buffers);
        let mut wrong = right.clone();
        wrong[1][4999] ^= 1;
        assert!(refusal(&right, &wrong).starts_with("word 4999 of buffer 1 "));
        assert_eq!(refusal(idle, idle), "our kernel changed no buffer");
    }
}
