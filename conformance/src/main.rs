//! The `conformance` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use twinlane_cli_support::flags::SourceFlags;
use twinlane_cli_support::help::{Completions, examples};
use twinlane_cli_support::input::check_stdin_is_named_once;
use twinlane_cli_support::terminal::{exit_status, print, wrong_usage};
use twinlane_conformance::internal::{
    Column, FuzzArguments, ReduceArguments, RunFlags, Settings, Source, WORKER, run, serve,
};

/// Runs the tests of .lane files on every backend, and compares the results
#[derive(Parser)]
#[command(name = "conformance", version, args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true)]
#[command(after_help = examples(&[
    "conformance --filter saxpy",
    "conformance saxpy.lane --backends reference,ptx-sim --format junit > report.xml",
    "conformance saxpy.lane --backends reference --snapshots snapshots --update-snapshots",
]))]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    cases: Cases,
}

#[derive(Subcommand)]
enum Command {
    /// Try seeded random programs, and shrink those that fail
    Fuzz(Box<FuzzArguments>),
    /// Shrink a failing test to a small case, and say what is to blame
    Reduce(Box<ReduceArguments>),
    #[command(after_help = examples(&["conformance completions bash > conformance.bash"]))]
    Completions(Completions),
}

#[derive(Args)]
struct Cases {
    /// Files, folders to search for .lane files, or - for standard input [default: the built-in cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceFlags,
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
    /// Failures, skips and totals
    Text,
    /// Each test on each backend
    Table,
    /// For programs
    Json,
    /// JUnit XML, for CI
    Junit,
}

fn main() -> ExitCode {
    // Not a subcommand, which completions would offer even if it were hidden.
    if let [_, first, backend] = &std::env::args_os().collect::<Vec<_>>()[..]
        && first == WORKER
    {
        return serve(&backend.to_string_lossy());
    }
    let Arguments { command, cases } = Arguments::parse();
    match command {
        None => run_cases(cases),
        Some(Command::Fuzz(arguments)) => arguments.run(),
        Some(Command::Reduce(arguments)) => arguments.run(),
        Some(Command::Completions(script)) => exit_status(script.print(Arguments::command()).map(|()| true)),
    }
}

fn run_cases(cases: Cases) -> ExitCode {
    let Cases { paths, source, filter, format, out_of_bounds, snapshots, update_snapshots, flags } = cases;
    let settings = Settings {
        source,
        filter: filter.unwrap_or_default(),
        lists_out_of_bounds: out_of_bounds,
        ..flags.settings()
    };
    if paths.is_empty() && settings.config.options().unchecked {
        wrong_usage("--unchecked needs a PATH: the built-in cases go out of bounds on purpose");
    }
    if paths.is_empty() && !settings.source.settings.is_empty() {
        wrong_usage("--set needs a PATH: it replaces a const or a type that each file must have");
    }
    check_stdin_is_named_once(&paths);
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
    exit_status(printed.map(|()| report.failures().is_empty()))
}
