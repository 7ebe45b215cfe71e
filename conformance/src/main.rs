//! The `conformance` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use twinlane_conformance::internal::{
    Column, FuzzArguments, ReduceArguments, RunFlags, Settings, Source, WORKER, note, print, run, serve,
};

/// Runs the tests of .lane files on every backend, and compares the results
#[derive(Parser)]
#[command(name = "conformance", version, args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    cases: Cases,
}

#[derive(Subcommand)]
enum Command {
    /// Tries seeded random programs, and shrinks those that fail
    Fuzz(Box<FuzzArguments>),
    /// Shrinks a failing test to a small case, and says what is to blame
    Reduce(Box<ReduceArguments>),
    /// Serves one backend to the harness that started it
    #[command(name = WORKER, hide = true)]
    Worker { backend: String },
}

#[derive(Args)]
struct Cases {
    /// Files, or folders to search for .lane files [default: the built-in cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Run only the tests with this text in their name or their file's
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// List the accesses that fall out of bounds on the reference
    #[arg(long)]
    out_of_bounds: bool,
    /// Compare each kernel's PTX and WGSL with the snapshots in this folder
    #[arg(long, value_name = "DIR")]
    snapshots: Option<PathBuf>,
    /// Write the snapshots that are missing or differ
    #[arg(long, requires = "snapshots")]
    update_snapshots: bool,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Table,
    Json,
    Junit,
}

fn main() -> ExitCode {
    let Arguments { command, cases } = Arguments::parse();
    match command {
        None => run_cases(cases),
        Some(Command::Fuzz(arguments)) => arguments.run(),
        Some(Command::Reduce(arguments)) => arguments.run(),
        Some(Command::Worker { backend }) => serve(&backend),
    }
}

fn run_cases(cases: Cases) -> ExitCode {
    let Cases { paths, filter, format, out_of_bounds, snapshots, update_snapshots, flags } = cases;
    let settings = Settings {
        filter: filter.unwrap_or_default(),
        lists_out_of_bounds: out_of_bounds,
        ..flags.settings()
    };
    if paths.is_empty() && settings.config.options().unchecked {
        let message = "--unchecked needs a PATH: the built-in cases go out of bounds on purpose";
        Arguments::command().error(ErrorKind::MissingRequiredArgument, message).exit();
    }
    let sources = if paths.is_empty() {
        Source::built_in()
    } else {
        paths.iter().flat_map(|path| Source::under(path)).collect()
    };
    let mut columns = flags.columns(&[]);
    columns.extend(snapshots.map(|folder| Column::snapshots(&folder, update_snapshots)));

    let report = run(&sources, &columns, &settings);
    let printed = print(&match format {
        Format::Text => report.to_text(),
        Format::Table => report.to_table(),
        Format::Json => report.to_json(),
        Format::Junit => report.to_junit(),
    });
    let is_printed = printed.inspect_err(|message| note(&format!("error: {message}"))).is_ok();
    if is_printed && report.failures().is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
