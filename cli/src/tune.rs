//! `twinlane tune`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value, json};
use twinlane::ir::Program;
use twinlane::ir::internal::Quoted;
use twinlane::tune::{Settings, Trial, Tuned, Tuner};
use twinlane_cli_support::flags::setting;
use twinlane_cli_support::help::examples;
use twinlane_cli_support::lane_text::SavedFiles;
use twinlane_cli_support::terminal::{note, print, ticked, wrong_usage};

use crate::bench::{figures, note_doubts, seconds};
use crate::fault::Fault;
use crate::kernel::Input;
use crate::launch::LaunchFlags;
use crate::progress;

/// Time a kernel with each combination of some settings, and print the fastest as --set flags
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "twinlane tune sized.lane --try SIZE=32,64,128 --in x=@x.csv --cache tuned",
    "twinlane tune sized.lane --try SIZE=32,64 --in x=1,2,3 --no-cache --json",
]))]
pub struct Tune {
    /// The values to try for a const or a type at the top of the file, as in TILE=8,16,32; repeat it for more
    #[arg(long = "try", value_name = "NAME=VALUES", required = true, value_parser = choice)]
    choices: Vec<(String, Vec<String>)>,
    /// Time each combination for about so long, and at least three times
    #[arg(long, value_name = "S", default_value = "0.2", value_parser = seconds)]
    seconds: Duration,
    /// Let floats differ by this share of their size [default: 1e-4 for f32, 1e-12 for f64, 1e-2 for halves]
    #[arg(long, value_name = "SHARE", value_parser = tolerance)]
    tolerance: Option<f64>,
    /// Time them all, even if a winner was kept for this device and problem
    #[arg(long)]
    again: bool,
    /// Keep winners here [default: twinlane/tuned in your cache folder]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Neither keep the winner nor look for one
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
    /// Print one JSON object, with the winner and each trial
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    launch: LaunchFlags,
}

fn choice(text: &str) -> Result<(String, Vec<String>), &'static str> {
    const HELP: &str = "expected a name, `=` and values with commas between them, as in TILE=8,16,32";
    let (name, list) = setting(text).map_err(|_| HELP)?;
    // A value is an expression, which may have commas of its own within brackets.
    let mut depth = 0;
    let values = list.strip_suffix(',').unwrap_or(&list).split(|it| {
        depth += i32::from("([".contains(it)) - i32::from(")]".contains(it));
        it == ',' && depth == 0
    });
    let values = Vec::from_iter(values.map(|value| value.trim().to_owned()));
    if values.iter().any(String::is_empty) { Err(HELP) } else { Ok((name, values)) }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let share = text.trim().parse().ok().filter(|share: &f64| share.is_finite() && *share >= 0.0);
    share.ok_or("expected a number that is not negative, such as 1e-3")
}

impl Tune {
    pub fn execute(self) -> Result<(), Fault> {
        let fixed = &self.launch.source.settings;
        if let Some((name, _)) = fixed.iter().find(|it| self.choices.iter().any(|(name, _)| *name == it.0)) {
            wrong_usage(&format!("{} has both --set and --try; leave one out", ticked(name)));
        }
        let input = self.launch.read()?;
        let sample = self.sample(&input)?;
        let (inputs, config) = self.launch.bind(&sample)?;
        let inputs = Vec::from_iter(inputs.iter().map(Vec::as_slice));
        let backend = self.launch.backend.acquire()?;
        let build = |settings: &Settings| {
            let reader =
                fixed.iter().fold(settings.reader(), |reader, (name, value)| reader.set(name, value));
            reader.loader(SavedFiles).parse(&input.name, &input.text)?.kernel(sample.name()).cloned()
        };
        let tuned = progress::trying(|advance| {
            self.tuner().with_progress(|_, total| advance(total)).tune(&*backend, build, &inputs, &config)
        })?;

        tuned.trials.iter().for_each(|trial| note(&row(trial)));
        let timing = tuned.trials.first().and_then(|best| best.outcome.as_ref().ok());
        note_doubts(&*backend, &tuned.program, &config, timing)?;
        match &tuned.kept {
            Some(Ok(file)) if tuned.trials.is_empty() => {
                note(&format!("note: this winner was kept in {}; --again times them anew", file.display()));
            }
            Some(Err(error)) => note(&format!("note: cannot keep the winner: {error}; try --cache FOLDER")),
            _ => {}
        }
        let text = if self.json { as_json(&tuned).to_string() } else { as_flags(&tuned.settings) };
        Ok(print(&format!("{text}\n"))?)
    }

    fn tuner<'a>(&self) -> Tuner<'a> {
        let tuner =
            self.choices.iter().fold(Tuner::new(), |tuner, (name, values)| tuner.trying(name, values));
        let tuner = self.tolerance.into_iter().fold(tuner, Tuner::with_tolerance);
        let tuner = tuner.with_time(self.seconds).again(self.again);
        if self.no_cache || self.cache.is_some() { tuner.with_folder(self.cache.clone()) } else { tuner }
    }

    /// The kernel whose arguments the inputs are read for: the first combination's, or failing that, the file's own.
    fn sample(&self, input: &Input) -> Result<Program, Fault> {
        let mut first = self.launch.source.clone();
        first.settings.extend(self.choices.iter().map(|(name, values)| (name.clone(), values[0].clone())));
        let kernels = input.parse(&first).or_else(|fault| input.parse(&self.launch.source).or(Err(fault)))?;
        Ok(kernels.only()?.clone())
    }
}

fn row(Trial { settings, outcome, .. }: &Trial) -> String {
    match outcome {
        Ok(timing) => format!("{settings}: {timing}"),
        Err(error) => format!("skipped: {settings}: {}", error.message()),
    }
}

/// As a POSIX shell takes them.
fn as_flags(settings: &Settings) -> String {
    let flags = settings.iter().map(|(name, value)| {
        let setting = format!("{}={value}", Quoted(name));
        let is_plain = setting.chars().all(|it| it.is_alphanumeric() || "=_.+-".contains(it));
        if is_plain {
            format!("--set {setting}")
        } else {
            format!("--set '{}'", setting.replace('\'', r"'\''"))
        }
    });
    Vec::from_iter(flags).join(" ")
}

fn as_json(tuned: &Tuned) -> Value {
    let object = |it: &Settings| Map::from_iter(it.iter().map(|(name, value)| (name.into(), value.into())));
    let trials = tuned.trials.iter().map(|Trial { settings, outcome, .. }| {
        let mut trial = outcome.as_ref().map_or_else(|error| json!({ "skipped": error.message() }), figures);
        trial["settings"] = object(settings).into();
        trial
    });
    json!({ "best": object(&tuned.settings), "trials": Vec::from_iter(trials) })
}
