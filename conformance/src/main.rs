//! The `conformance` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, ValueEnum};
use twinlane_conformance::internal::{
    BACKENDS, Column, CompileFlags, Settings, Source, VALIDATORS, note, print, run,
};

/// Runs the tests of .lane files on every backend, and compares the results
#[derive(Parser)]
#[command(name = "conformance", version)]
struct Arguments {
    /// Files, or folders to search for .lane files [default: the built-in cases]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The backends and validators to use [default: all]
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = column_names())]
    backends: Vec<String>,
    /// Use these too, and fail if one is missing
    #[arg(long, value_name = "B,B", value_delimiter = ',', value_parser = column_names())]
    require: Vec<String>,
    /// Run only the tests with this text in their name or their file's
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The form of the report
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    flags: CompileFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Junit,
}

fn column_names() -> PossibleValuesParser {
    BACKENDS.into_iter().chain(["auto"]).chain(VALIDATORS).into()
}

fn main() -> ExitCode {
    let Arguments { paths, backends, require, filter, format, flags } = Arguments::parse();
    let settings = Settings { config: flags.config(), filter: filter.unwrap_or_default() };
    if paths.is_empty() && settings.config.options().unchecked {
        let message = "--unchecked needs a PATH: the built-in cases go out of bounds on purpose";
        Arguments::command().error(ErrorKind::MissingRequiredArgument, message).exit();
    }
    let sources = if paths.is_empty() {
        Source::built_in()
    } else {
        paths.iter().flat_map(|path| Source::under(path)).collect()
    };
    let columns = Column::select(&backends, &require);
    for column in &columns {
        column.missing().inspect(|reason| note(&format!("skipped: {}: {reason}", column.name())));
    }

    let report = run(&sources, &columns, &settings);
    let printed = print(&match format {
        Format::Text => report.to_text(),
        Format::Json => report.to_json(),
        Format::Junit => report.to_junit(),
    });
    let is_printed = printed.inspect_err(|message| note(&format!("error: {message}"))).is_ok();
    if is_printed && report.failures().is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
