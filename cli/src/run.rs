//! `twinlane run`.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use twinlane::ir::internal::Quoted;
use twinlane::{DispatchConfig, Printed, Telemetry};
use twinlane_cli_support::flags::{CompileFlags, SourceFlags};
use twinlane_cli_support::help::examples;
use twinlane_cli_support::input::{check_stdin_is_named_once, is_standard_stream};
use twinlane_cli_support::output::replace;
use twinlane_cli_support::terminal::{note, print, relay, wrong_usage};
use twinlane_data::{self as data, Named, show};

use crate::backend::BackendFlag;
use crate::bindings;
use crate::choices::ChoiceFlags;
use crate::fault::Fault;
use crate::kernel::Input;
use crate::watch::WatchFlags;

/// Run a kernel once, and print its results
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane run saxpy.lane --in x=1,2 --in y=10,20 --in a=2",
    "twinlane run saxpy.lane --in x=@x.csv --in y=0,0,0 --in a=2 --out y=y.npy",
    "twinlane run saxpy.lane --in x=@x.csv --column x=2 --in y=0 --in a=2 --out y=y.json",
    "seq 3 | twinlane run saxpy.lane --in x=@- --in y=0,0,0 --in a=0.5 --json",
    "twinlane run saxpy.lane --in x=1 --in y=10,20 --in a=2 --sanitize --out-of-bounds",
]))]
pub struct Run {
    /// A .lane file, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    backend: BackendFlag,
    /// The workgroups on each axis, in place of the kernel's default grid
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = grid)]
    grid: Option<[u32; 3]>,
    /// Set a buffer or a parameter: NAME=1,2,3, or NAME=@FILE for .npy, .npz, .safetensors, .json, raw .bin, or a table or list as text, each also as .gz; @- is standard input
    #[arg(long = "in", value_name = "NAME=VALUES", value_parser = setting)]
    inputs: Vec<String>,
    /// Write a result to a file of any of those kinds, and don't print it. With -, print only that
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = setting)]
    outputs: Vec<String>,
    /// Print one JSON object, from each result's name to its numbers
    #[arg(long)]
    json: bool,
    /// Print the backend's counters and the time on the device on standard error
    #[arg(long)]
    stats: bool,
    /// Mark the code with the lines that it comes from, for NVIDIA's profiler
    #[arg(long)]
    line_info: bool,
    #[command(flatten)]
    flags: CompileFlags,
    #[command(flatten)]
    watch: WatchFlags,
    #[command(flatten)]
    choices: ChoiceFlags,
}

fn grid(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Option<Vec<u32>> = text.split(',').map(|size| size.trim().parse().ok()).collect();
    let sizes =
        sizes.filter(|sizes| sizes.len() <= 3).ok_or("expected one to three whole numbers below 2^32")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

fn setting(text: &str) -> Result<String, &'static str> {
    text.contains('=').then(|| text.to_owned()).ok_or("expected a name, then `=`")
}

impl Run {
    pub fn execute(self) -> Result<(), Fault> {
        self.watch.check_usage(&self.backend);
        let read = self.inputs.iter().filter_map(|setting| Some(Path::new(setting.split_once("=@")?.1)));
        check_stdin_is_named_once(read.chain([&*self.file]));
        let input = Input::read(&self.file)?;
        let kernels = input.parse(&self.source)?;
        let program = kernels.only()?;
        twinlane::check(program)?;
        let files = bindings::outputs(program, &self.outputs, |path| kernels.destination(path))?;
        let is_piped = files.iter().any(|file| is_standard_stream(&file.path));
        if is_piped && self.json {
            wrong_usage("--json and `--out NAME=-` both write to standard output; leave one out");
        }
        let config = self.grid.into_iter().fold(self.flags.config(), DispatchConfig::with_grid);
        let (inputs, config) = bindings::inputs(program, &self.inputs, &self.choices, config)?;

        let config = config.with_timing(self.stats).with_line_info(self.line_info);
        // The kernel may run on two backends, and the lines are those of the last.
        let printed = Cell::<Printed>::default();
        let outcome = self.watch.run(&self.backend, (program, &config), |backend| {
            let results = backend.dispatch(program, &inputs, &config);
            printed.set(backend.take_printed()?);
            Ok((results?, backend.telemetry_snapshot()))
        });
        relay(&printed.take());
        let (contents, telemetry) = outcome?;
        if self.stats {
            note(&stats(telemetry));
        }

        let buffers = bindings::results(program).into_iter().zip(&contents);
        let results = Vec::from_iter(buffers.map(|(buffer, bytes)| Named {
            name: buffer.name(),
            element: buffer.element(),
            bytes,
        }));
        let mut encoded = Vec::new();
        for file in &files {
            let own = Vec::from_iter(file.results.iter().map(|&result| results[result]));
            encoded.push((&file.destination, data::encode(&file.path, &own)?));
        }
        replace(&encoded)?;
        if is_piped {
            return Ok(());
        }
        if self.json {
            return Ok(print(&show::json_object(&results))?);
        }
        let unwritten =
            (0..results.len()).filter(|result| !files.iter().any(|file| file.results.contains(result)));
        Ok(print(&unwritten.map(|result| line(&results[result])).collect::<String>())?)
    }
}

fn line(result: &Named<'_>) -> String {
    format!("{} = {}\n", Quoted(result.name), show::list(result))
}

fn stats(telemetry: Telemetry) -> String {
    let counters = [
        ("compilations", telemetry.compilations),
        ("recordings", telemetry.recordings),
        ("cache_hits", telemetry.cache_hits),
        ("submissions", telemetry.submissions),
        ("waits", telemetry.waits),
        ("launches", telemetry.launches),
        ("host_upload_operations", telemetry.host_upload_operations),
        ("host_upload_bytes", telemetry.host_upload_bytes),
        ("param_upload_bytes", telemetry.param_upload_bytes),
        ("transient_allocation_bytes_requested", telemetry.transient_allocation_bytes_requested),
        ("allocations", telemetry.allocations),
        ("frees", telemetry.frees),
        ("pool_hits", telemetry.pool_hits),
        ("downloads", telemetry.downloads),
        ("download_bytes", telemetry.download_bytes),
        ("device_time_ns", u64::try_from(telemetry.device_time.as_nanos()).unwrap_or(u64::MAX)),
    ];
    counters.map(|(name, count)| format!("{name}: {count}")).join("\n")
}
