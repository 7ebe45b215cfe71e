//! The `twinlane` command.

mod backend;
mod bench;
mod bindings;
mod check;
mod choices;
mod devices;
mod diff;
mod emit;
mod fault;
mod fmt;
mod form;
mod graph;
mod inspect;
mod kernel;
mod launch;
mod progress;
mod run;
mod tune;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use twinlane_cli_support::help::{Completions, examples};
use twinlane_cli_support::terminal::exit_status;

use crate::fault::Fault;

/// Compiles .lane kernels to PTX and WGSL, and runs them on a GPU or the CPU
#[derive(Parser)]
#[command(name = "twinlane", version)]
#[command(after_help = examples(&[
    "twinlane run saxpy.lane --in x=1,2 --in y=10,20 --in a=2",
    "twinlane emit saxpy.lane --target ptx",
    "twinlane help run",
]))]
enum Command {
    Check(check::Check),
    Fmt(fmt::Fmt),
    Emit(emit::Emit),
    Run(run::Run),
    Bench(bench::Bench),
    Tune(tune::Tune),
    /// List the backends, with their devices and limits
    #[command(after_help = examples(&["twinlane devices"]))]
    Devices,
    Diff(diff::Diff),
    Inspect(inspect::Inspect),
    #[command(subcommand)]
    Graph(graph::Graph),
    #[command(after_help = examples(&["twinlane completions bash > twinlane.bash"]))]
    Completions(Completions),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check(check) => check.execute(),
        Command::Fmt(fmt) => fmt.execute(),
        Command::Emit(emit) => emit.execute(),
        Command::Run(run) => run.execute(),
        Command::Bench(bench) => bench.execute(),
        Command::Tune(tune) => tune.execute(),
        Command::Devices => devices::list(),
        Command::Diff(diff) => diff.execute(),
        Command::Inspect(inspect) => inspect.execute(),
        Command::Graph(graph) => graph.execute(),
        Command::Completions(script) => script.print(Command::command()).map_err(Fault::from),
    };
    exit_status(outcome.map(|()| true))
}
