//! `twinlane run`.

use std::cell::Cell;

use twinlane::ir::Program;
use twinlane::ir::internal::Quoted;
use twinlane::{Backend, DispatchConfig, Printed, Telemetry};
use twinlane_cli_support::help::examples;
use twinlane_cli_support::input::is_standard_stream;
use twinlane_cli_support::output::replace;
use twinlane_cli_support::terminal::{note, print, relay, wrong_usage};
use twinlane_data::{self as data, Named, show};

use crate::bindings::{self, OutputFile};
use crate::fault::Fault;
use crate::launch::{LaunchFlags, named};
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
    /// Print one JSON object, from each result's name to its numbers
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunFlags,
}

/// All that it takes to run a kernel once. `bench` starts with that too.
#[derive(clap::Args)]
pub struct RunFlags {
    /// Write a result to a file of any kind that --in takes, and don't print it. With -, print only that
    #[arg(long = "out", value_name = "NAME=FILE", value_parser = named)]
    outputs: Vec<String>,
    /// Print the backend's counters and the time on the device on standard error
    #[arg(long)]
    stats: bool,
    #[command(flatten)]
    launch: LaunchFlags,
    #[command(flatten)]
    watch: WatchFlags,
}

/// A kernel that has run.
pub struct Ran {
    pub program: Program,
    pub inputs: Vec<Vec<u8>>,
    pub config: DispatchConfig,
    /// The one that gave the results, without the reference's checks.
    pub backend: Box<dyn Backend>,
    contents: Vec<Vec<u8>>,
    files: Vec<OutputFile>,
}

impl Ran {
    fn results(&self) -> Vec<Named<'_>> {
        let buffers = bindings::results(&self.program).into_iter().zip(&self.contents);
        buffers
            .map(|(buffer, bytes)| Named { name: buffer.name(), element: buffer.element(), bytes })
            .collect()
    }
}

impl RunFlags {
    /// Runs the kernel, and writes the files that `--out` names. `rival` is what else goes to standard output.
    pub fn once(&self, rival: Option<&str>) -> Result<Ran, Fault> {
        self.watch.check_usage(&self.launch.backend);
        let input = self.launch.read()?;
        let kernels = input.parse(&self.launch.source)?;
        let program = kernels.only()?.clone();
        twinlane::check(&program)?;
        let files = bindings::outputs(&program, &self.outputs, |path| kernels.destination(path))?;
        if let Some(rival) = rival.filter(|_| is_piped(&files)) {
            wrong_usage(&format!("{rival} and `--out NAME=-` both write to standard output; leave one out"));
        }
        let (inputs, config) = self.launch.bind(&program)?;

        let config = config.with_timing(self.stats);
        // The kernel may run on two backends, and the lines are those of the last.
        let printed = Cell::<Printed>::default();
        let outcome = self.watch.run(&self.launch.backend, (&program, &config), |backend| {
            let results = backend.dispatch(&program, &inputs, &config);
            printed.set(backend.take_printed()?);
            Ok((results?, backend.telemetry_snapshot()))
        });
        relay(&printed.take());
        let ((contents, telemetry), backend) = outcome?;
        if self.stats {
            note(&stats(telemetry));
        }

        let ran = Ran { program, inputs, config, backend, contents, files };
        let (results, mut encoded) = (ran.results(), Vec::new());
        for file in &ran.files {
            let own = Vec::from_iter(file.results.iter().map(|&result| results[result]));
            encoded.push((&file.destination, data::encode(&file.path, &own)?));
        }
        replace(&encoded)?;
        Ok(ran)
    }
}

fn is_piped(files: &[OutputFile]) -> bool {
    files.iter().any(|file| is_standard_stream(&file.path))
}

impl Run {
    pub fn execute(self) -> Result<(), Fault> {
        let ran = self.run.once(self.json.then_some("--json"))?;
        let (results, files) = (ran.results(), &ran.files);
        if is_piped(files) {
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
