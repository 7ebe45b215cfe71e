//! `twinlane bench`.

use std::time::Duration;

use serde_json::{Value, json};
use twinlane::ir::Program;
use twinlane::tune::{Timing, measure};
use twinlane::{Backend, DispatchConfig};
use twinlane_cli_support::help::examples;
use twinlane_cli_support::terminal::{note, print};

use crate::fault::Fault;
use crate::run::RunFlags;

/// Time a kernel on the device, with its data already there
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane bench saxpy.lane --in x=@x.csv --in y=@x.csv --in a=2 --seconds 0.1",
    "twinlane bench saxpy.lane --in x=1,2 --in y=10,20 --in a=2 --seconds 0.1 -O 0 --json",
]))]
pub struct Bench {
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
    /// Run it again and again for about so long, and at least three times
    #[arg(long, value_name = "S", default_value = "1", value_parser = seconds)]
    seconds: Duration,
    #[command(flatten)]
    run: RunFlags,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or("expected a number of seconds, such as 0.5")
}

impl Bench {
    pub fn execute(self) -> Result<(), Fault> {
        let ran = self.run.once(Some("bench"))?;
        let inputs = Vec::from_iter(ran.inputs.iter().map(Vec::as_slice));
        let timing = measure(&*ran.backend, &ran.program, &inputs, &ran.config, self.seconds)?;
        note_doubts(&*ran.backend, &ran.program, &ran.config, Some(&timing))?;
        if self.json {
            let mut figures = figures(&timing);
            figures["backend"] = ran.backend.name().into();
            figures["device"] = ran.backend.capabilities().device.into();
            return Ok(print(&format!("{figures}\n"))?);
        }
        let [least, low, median, high] = [0, 10, 50, 90].map(|percent| timing.percentile(percent));
        let lines = [
            format!("time: {median:.2?}, the median of {} runs\n", timing.runs()),
            format!("spread: {low:.2?} to {high:.2?} in eight runs of ten; the least is {least:.2?}\n"),
            format!("bandwidth: {:.3} GB/s, for {} bytes\n", timing.bytes_per_second() / 1e9, timing.bytes()),
        ];
        Ok(print(&lines.concat())?)
    }
}

pub fn figures(timing: &Timing) -> Value {
    let seconds = |percent| timing.percentile(percent).as_secs_f64();
    json!({
        "seconds": seconds(50),
        "least_seconds": seconds(0),
        "p10_seconds": seconds(10),
        "p90_seconds": seconds(90),
        "runs": timing.runs(),
        "bytes": timing.bytes(),
        "bytes_per_second": timing.bytes_per_second(),
        "device_clock": timing.is_by_device(),
    })
}

/// Says why a time may not be what the user takes it for.
pub fn note_doubts(
    backend: &dyn Backend,
    program: &Program,
    config: &DispatchConfig,
    timing: Option<&Timing>,
) -> Result<(), Fault> {
    if matches!(backend.name(), "reference" | "ptx-sim") {
        note(&format!("note: {} is an interpreter, so its times say little of a GPU's", backend.name()));
    }
    if timing.is_some_and(|timing| !timing.is_by_device()) {
        note("note: the device has no clock, so the times are the host's, with submitting and waiting");
    }
    for product in backend.tile_products(program, config)?.iter().filter(|it| it.plainly.is_some()) {
        note(&format!("note: {product}"));
    }
    Ok(())
}
