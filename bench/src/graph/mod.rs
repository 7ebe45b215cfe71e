//! Graph analyses, beside petgraph and beside a loop that goes through the host each round.

mod by_petgraph;
mod race;
mod runners;
mod workloads;

use std::path::PathBuf;

use clap::ValueEnum;
use twinlane::Backend;
use twinlane::graph::{Direction, Error, NodeSet};
use twinlane_bench_figures::{print_header, print_row};

use self::race::Lap;
use self::runners::{NAIVE, Track};
use self::workloads::Workload;
use crate::devices::{Scope, is_simulator};
use crate::error::Result;

/// Nodes of Debian 12's package graph.
const GNOME: u32 = 9320;
const LIBC6: u32 = 16821;

/// Billions of edges a second, on an H100, at this scale of RMAT.
const AIM: f64 = 100.0;
const AIM_SCALE: u32 = 22;

#[derive(clap::Args)]
#[command(next_help_heading = "The graph part")]
pub struct Options {
    /// A folder with debian-deps.edges, sqlite-all.edges and sqlite-all.functions
    #[arg(long, value_name = "FOLDER")]
    graphs: Option<PathBuf>,
    /// The RMAT graph has 2^N nodes
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(4..=26))]
    scale: u32,
    /// Run only these graphs
    #[arg(long, value_enum, value_name = "NAME", value_delimiter = ',')]
    only: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    SqliteVdbe,
    SqliteAll,
    DebianGnome,
    DebianLibc6,
    Rmat,
    Grid,
    Path,
}

impl Name {
    fn title(self, scale: u32) -> String {
        match self {
            Self::SqliteVdbe => "SQLite's interpreter".into(),
            Self::SqliteAll => "all of SQLite, from every entry".into(),
            Self::DebianGnome => "Debian, forward from gnome".into(),
            Self::DebianLibc6 => "Debian, backward from libc6".into(),
            Self::Rmat => format!("RMAT, scale {scale}"),
            Self::Grid => "grid, 1000 by 1000".into(),
            Self::Path => "path of 20,000".into(),
        }
    }

    /// `None` if it needs files that were not given.
    fn workload(self, options: &Options) -> Result<Option<Workload>> {
        let forward = |graph, seeds| Workload::directed(graph, Direction::Forward, seeds);
        Ok(Some(match (self, &options.graphs) {
            (Self::SqliteVdbe, _) => forward(workloads::sqlite_vdbe()?, vec![0]),
            (Self::Rmat, _) => workloads::rmat(options.scale)?,
            (Self::Grid, _) => workloads::grid(1000)?,
            (Self::Path, _) => workloads::path(20_000)?,
            (_, None) => return Ok(None),
            (Self::SqliteAll, Some(folder)) => {
                let (graph, entries) = workloads::sqlite_all(folder)?;
                forward(graph, entries)
            }
            (Self::DebianGnome, Some(folder)) => forward(workloads::debian(folder)?, vec![GNOME]),
            (Self::DebianLibc6, Some(folder)) => {
                Workload::directed(workloads::debian(folder)?, Direction::Backward, vec![LIBC6])
            }
        }))
    }

    /// How many times faster than the naive loop the default closure must be.
    fn target(self) -> f64 {
        match self {
            Self::Grid => 5.0,
            Self::Path => 2.0,
            _ => 1.0,
        }
    }
}

pub fn run(options: &Options, scope: &Scope) -> Result<()> {
    let on_wgpu = on_wgpu(options, scope);
    on_cuda(options, scope).and(on_wgpu).and(on_cpu(options, scope))
}

fn on_cpu(options: &Options, scope: &Scope) -> Result<()> {
    scope.cpu("Graphs on cpu")?.map_or(Ok(()), |backend| report(&backend, options, scope))
}

fn on_wgpu(options: &Options, scope: &Scope) -> Result<()> {
    scope.wgpu("Graphs on wgpu")?.map_or(Ok(()), |backend| report(&backend, options, scope))
}

fn on_cuda(options: &Options, scope: &Scope) -> Result<()> {
    let Some(backend) = scope.cuda("Graphs on cuda")? else { return Ok(()) };
    if !is_simulator(&backend) {
        return report(&backend, options, scope);
    }
    check(&backend, &workloads::rmat(6)?)?;
    println!("Every runner gives the same answers. The times are skipped: the device is a simulator.\n");
    Ok(())
}

/// Checks each analysis from the first seeds, times nothing, and gives the closure.
fn check(backend: &dyn Backend, workload: &Workload) -> Result<Vec<u32>> {
    let (track, seeds) = (Track::new(backend, workload)?, &workload.searches[0]);
    race::check(&mut track.depths(seeds)?)?;
    if workload.direction == Direction::Forward {
        race::check(&mut track.dominators(seeds[0]))?;
    }
    race::check(&mut track.closure(seeds)?)
}

/// It goes on after a graph that fails.
fn report(backend: &dyn Backend, options: &Options, scope: &Scope) -> Result<()> {
    let titles = ["Time, ms", "Million edges a second", "Rounds", "Host waits", "Time ÷ twinlane's"];
    print_header("Graph, analysis and who runs it", &titles);
    let (mut remarks, mut outcome) = (Vec::new(), Ok(()));
    for &name in
        Name::value_variants().iter().filter(|name| options.only.is_empty() || options.only.contains(name))
    {
        let title = name.title(options.scale);
        let remark = report_graph(backend, name, options, scope).unwrap_or_else(|error| {
            if let Some(Error::TooLarge { .. }) = error.downcast_ref() {
                return format!("skipped: {error}");
            }
            // At once, since a later graph may hang.
            eprintln!("FAILED: {title}: {error}");
            outcome = Err(format!("not every graph could be measured on {}", backend.name()).into());
            format!("FAILED: {error}")
        });
        remarks.push(format!("- {title}: {remark}."));
    }
    println!("\n{}\n", remarks.join("\n"));
    println!(
        "Times are medians, from seeds on the host to the answer there, of runs whose answers were equal. \
         Edges are the input's within what was reached, undirected ones once. RMAT has the mean over {} roots, \
         which for edges a second is harmonic.\n",
        workloads::RMAT_ROOTS
    );
    outcome
}

/// Prints a graph's rows, and gives its verdicts.
fn report_graph(backend: &dyn Backend, name: Name, options: &Options, scope: &Scope) -> Result<String> {
    let Some(workload) = name.workload(options)? else {
        return Ok("skipped: it needs --graphs FOLDER".into());
    };
    let (track, title) = (Track::new(backend, &workload)?, name.title(options.scale));

    let (mut edges, mut races) = (Vec::new(), Vec::new());
    for seeds in &workload.searches {
        let mut runners = track.closure(seeds)?;
        let reached = NodeSet::from_words(workload.graph.node_count(), race::check(&mut runners)?)?;
        edges.push(workload.traversed_edges(&reached) as f64);
        races.push(race::measure(backend, scope, &mut runners)?);
    }
    let closure = print_rows(&format!("{title}: closure"), &races, &edges);
    let mut remark = verdict(&closure, name.target());

    let time = |mut runners: Vec<_>| {
        race::check(&mut runners).and_then(|_| race::measure(backend, scope, &mut runners))
    };
    if name == Name::SqliteVdbe {
        print_rows(&format!("{title}: dominators"), &[time(track.dominators(0))?], &edges);
    }
    if name == Name::Rmat {
        let races: Vec<_> =
            workload.searches.iter().map(|seeds| time(track.depths(seeds)?)).collect::<Result<_>>()?;
        let depths = print_rows(&format!("{title}: depths"), &races, &edges);
        let [closure, depths] = [closure[0].1 / 1e9, depths[0].1 / 1e9];
        remark +=
            &format!(". In billions of edges a second, closure does {closure:.2} and depths {depths:.2}");
        remark += &format!("; the aim on an H100 at scale {AIM_SCALE} is {AIM}");
    }
    Ok(remark)
}

/// Prints each runner's means over the searches, and gives them with its edges a second.
fn print_rows(subject: &str, races: &[Vec<Lap>], edges: &[f64]) -> Vec<(Lap, f64)> {
    let of_runner = |side: usize| {
        let laps: Vec<Lap> = races.iter().map(|race| race[side]).collect();
        let rate = 1.0 / mean(laps.iter().zip(edges).map(|(lap, edges)| lap.seconds / edges).collect());
        (Lap::summary(&laps, mean), rate)
    };
    let rows: Vec<_> = (0..races[0].len()).map(of_runner).collect();
    for (lap, rate) in &rows {
        let (time, ratio) = (Some(lap.seconds * 1e3), Some(lap.seconds / rows[0].0.seconds));
        let cells = [(time, 3), (Some(rate / 1e6), 3), (lap.rounds, 0), (lap.waits, 0), (ratio, 3)];
        print_row(&format!("{subject}, {}", lap.name), &cells);
    }
    rows
}

fn verdict(rows: &[(Lap, f64)], target: f64) -> String {
    let lead_over = |name: &str| {
        let rivals = rows.iter().filter(|(lap, _)| lap.name.starts_with(name));
        rivals.map(|(lap, _)| lap.seconds).fold(f64::INFINITY, f64::min) / rows[0].0.seconds
    };
    let (naive, petgraph) = (lead_over(NAIVE), lead_over("petgraph"));
    let outcome = if naive >= target { "met" } else { "missed" };
    let (winner, lead) =
        if petgraph < 1.0 { ("petgraph wins", 1.0 / petgraph) } else { ("petgraph loses", petgraph) };
    format!(
        "closure is {naive:.2} times as fast as the naive loop, so the target of {target} is {outcome}; \
         {winner} by {lead:.2} times"
    )
}

fn mean(values: Vec<f64>) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

#[cfg(test)]
mod tests {
    use twinlane::ReferenceBackend;

    use super::*;

    #[test]
    fn every_runner_gives_the_same_answer() {
        let (backend, path) = (ReferenceBackend::default(), workloads::path(70).unwrap());
        let backward =
            Workload::directed(path.graph.reversed().unwrap(), Direction::Backward, path.searches[0].clone());
        for workload in [workloads::rmat(6).unwrap(), workloads::grid(6).unwrap(), path, backward] {
            let reached = check(&backend, &workload).unwrap();
            assert!(reached.iter().map(|word| word.count_ones()).sum::<u32>() > 32);
        }
    }

    #[test]
    fn a_runner_with_another_answer_is_refused() {
        let runner = |name, word| -> race::Runner<'_> { (name, Box::new(move || Ok((vec![word], None)))) };
        let refusal = race::check(&mut [runner("a", 1), runner("b", 1), runner("c", 3)]).unwrap_err();
        assert_eq!(refusal.to_string(), "the answers of a and c differ");
    }
}
