//! The `twinlane` command.

mod backend;
mod bindings;
mod check;
mod data;
mod devices;
mod emit;
mod graph;
mod run;
mod watch;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;
use twinlane::ir::Program;
use twinlane_conformance::internal::{note, read_text};

/// Compiles .lane kernels to PTX and WGSL, and runs them
#[derive(Parser)]
#[command(name = "twinlane", version)]
enum Command {
    Check(check::Check),
    Emit(emit::Emit),
    Run(run::Run),
    /// List the backends, with their devices and limits
    Devices,
    #[command(subcommand)]
    Graph(graph::Graph),
}

/// A refused kernel or bad data, in words for the user. Wrong usage is left to clap.
type Fault = Box<dyn std::error::Error>;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Check(check) => check.execute(),
        Command::Emit(emit) => emit.execute(),
        Command::Run(run) => run.execute(),
        Command::Devices => devices::list(),
        Command::Graph(graph) => graph.execute(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(fault) => {
            note(&format!("error: {fault}"));
            ExitCode::FAILURE
        }
    }
}

/// The kernel of a file, if it is valid.
fn load(file: &Path) -> Result<Program, Fault> {
    let program = Program::parse(&file.display().to_string(), &read_text(file)?)?;
    twinlane::check(&program)?;
    Ok(program)
}
