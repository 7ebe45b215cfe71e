//! Tries each combination of some settings.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use twinlane_ir::Program;
use twinlane_runtime::{Backend, DispatchConfig, Error as RunError};

use crate::agreement::{arguments_differ, results_differ};
use crate::timing::run_and_measure;
use crate::winners::{Entry, default_folder};
use crate::{Error, Settings, Timing};

const MOST_COMBINATIONS: usize = 10_000;

/// Finds the fastest of some forms of a kernel, and keeps the winner on disk for each device.
#[must_use]
pub struct Tuner<'a> {
    choices: Vec<(String, Vec<String>)>,
    time: Duration,
    tolerance: Option<f64>,
    folder: Option<PathBuf>,
    takes_kept: bool,
    progress: Progress<'a>,
}

type Progress<'a> = Box<dyn FnMut(&Trial, usize) + 'a>;

/// What became of one combination.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial {
    /// The combination.
    pub settings: Settings,
    /// Its times, or why it was passed over: it is invalid, the device refuses it, or an `assert` fails.
    pub outcome: Result<Timing, RunError>,
}

/// The winner.
#[derive(Debug)]
#[non_exhaustive]
pub struct Tuned {
    /// Its settings.
    pub settings: Settings,
    /// The kernel with them.
    pub program: Program,
    /// Each combination, fastest first, and then those that did not run. Empty if the winner came from disk.
    pub trials: Vec<Trial>,
    /// The file that it is kept in, or why that could not be written. `None` if there is no folder.
    pub kept: Option<io::Result<PathBuf>>,
}

impl Default for Tuner<'_> {
    fn default() -> Self {
        Self {
            choices: Vec::new(),
            time: Duration::from_millis(200),
            tolerance: None,
            folder: default_folder(),
            takes_kept: true,
            progress: Box::new(|_, _| {}),
        }
    }
}

impl<'a> Tuner<'a> {
    /// One with nothing to try yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Tries each of these values with each combination of the others.
    pub fn trying(mut self, name: &str, values: impl IntoIterator<Item: Display>) -> Self {
        let values = values.into_iter().take(MOST_COMBINATIONS + 1).map(|value| value.to_string());
        self.choices.push((name.into(), values.collect()));
        self
    }

    /// Times each combination for about so long. The default is 0.2 s.
    pub fn with_time(mut self, time: Duration) -> Self {
        self.time = time;
        self
    }

    /// Lets floats differ by this share of the element's size, or of the mean size in its buffer if that is more.
    /// The default is 1e-12 for `f64`, 1e-4 for `f32`, and 1e-2 for halves. Integers must be equal.
    pub fn with_tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = Some(tolerance);
        self
    }

    /// Keeps winners here, or with `None` nowhere, in place of `twinlane/tuned` in the user's cache folder.
    pub fn with_folder(mut self, folder: Option<PathBuf>) -> Self {
        self.folder = folder;
        self
    }

    /// With `true`, times them all even if a winner is on disk, and replaces that.
    pub fn again(mut self, again: bool) -> Self {
        self.takes_kept = !again;
        self
    }

    /// Calls `progress` after each trial, with the number of combinations in all.
    pub fn with_progress(mut self, progress: impl FnMut(&Trial, usize) + 'a) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// Times the kernel that `build` gives for each combination, as [`measure`](crate::measure) does, and checks
    /// that their results agree.
    ///
    /// A winner on disk is taken with nothing run, if it is for the same device, driver, kernels, options, grid,
    /// sizes of inputs and parameters other than floats.
    ///
    /// # Errors
    /// If there is nothing to try, no combination runs, two disagree, or the device is lost.
    pub fn tune<E: Into<RunError>>(
        mut self,
        backend: &dyn Backend,
        mut build: impl FnMut(&Settings) -> Result<Program, E>,
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Tuned, Error> {
        let with_program = |settings| (build(&settings).map_err(Into::into), settings);
        let candidates = Vec::from_iter(self.combinations()?.into_iter().map(with_program));
        check_arguments(&candidates)?;
        let entry = self.entry(backend, &candidates, inputs, config);
        let kept = entry.as_ref().filter(|_| self.takes_kept);
        let kept = kept.and_then(|entry| entry.read(candidates.iter().map(|(_, settings)| settings)));
        if let Some((Ok(program), settings)) = kept.map(|at| candidates[at].clone()) {
            return Ok(Tuned { settings, program, trials: Vec::new(), kept: entry.map(|it| Ok(it.0)) });
        }

        let trials = self.try_each(backend, &candidates, inputs, config)?;
        let mut ranked = Vec::from_iter(trials.into_iter().zip(candidates));
        ranked.sort_by_key(|(trial, _)| trial.outcome.as_ref().map_or(Duration::MAX, Timing::median));
        let (best, (program, settings)) = ranked[0].clone();
        let program = best.outcome.and(program);
        let program =
            program.map_err(|cause| Error::NoneRan { settings: settings.clone(), cause: cause.into() })?;
        let kept = entry.map(|entry| entry.write(&settings).map(|()| entry.0));
        Ok(Tuned { settings, program, trials: ranked.into_iter().map(|it| it.0).collect(), kept })
    }

    /// At least one. The last name changes fastest.
    fn combinations(&self) -> Result<Vec<Settings>, Error> {
        let mut combinations = vec![Settings::default()];
        for (name, values) in &self.choices {
            let problem = if values.is_empty() {
                format!("`{name}` has no values to try")
            } else if combinations[0].get(name).is_some() {
                format!("`{name}` is tried twice; give all of its values in one list")
            } else if combinations.len() * values.len() > MOST_COMBINATIONS {
                format!("there are more than {MOST_COMBINATIONS} combinations; tune fewer names at a time")
            } else {
                let extended = combinations.iter().flat_map(|earlier| {
                    values.iter().map(|it| Settings([&earlier.0[..], &[(name.clone(), it.clone())]].concat()))
                });
                combinations = extended.collect();
                continue;
            };
            return Err(Error::Choices { problem });
        }
        Ok(combinations)
    }

    fn entry(
        &self,
        backend: &dyn Backend,
        candidates: &[Candidate],
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Option<Entry> {
        let kernels = Vec::from_iter(candidates.iter().map(|(program, it)| (program.as_ref().ok(), it)));
        let sizes = Vec::from_iter(inputs.iter().map(|input| input.len()));
        let mut params =
            Vec::from_iter(config.params().filter(|it| !it.1.data_type().value_type().is_float()));
        params.sort_by_key(|&(name, _)| name);
        let launch = (config.grid(), config.workgroup_size(), config.options(), params);
        let problem = (kernels, sizes, launch, self.tolerance.map(f64::to_bits));
        Some(Entry::new(self.folder.as_ref()?, backend, problem))
    }

    fn try_each(
        &mut self,
        backend: &dyn Backend,
        candidates: &[Candidate],
        inputs: &[&[u8]],
        config: &DispatchConfig,
    ) -> Result<Vec<Trial>, Error> {
        let (mut trials, mut standard) = (Vec::new(), None::<(&Settings, &Program, Vec<Vec<u8>>)>);
        for (program, settings) in candidates {
            let ran = program.as_ref().map_err(Clone::clone).and_then(|program| {
                Ok((program, run_and_measure(backend, program, inputs, config, self.time)?))
            });
            let outcome = match ran {
                Err(cause @ RunError::DeviceLost { .. }) => {
                    return Err(Error::Device { settings: settings.clone(), cause: cause.into() });
                }
                Err(refusal) => Err(refusal),
                Ok((program, (results, timing))) => {
                    if let Some((first, program, expected)) = &standard {
                        agree(
                            [first, settings],
                            results_differ(program, [expected, &results], self.tolerance),
                        )?;
                    }
                    standard.get_or_insert((settings, program, results));
                    Ok(timing)
                }
            };
            let trial = Trial { settings: settings.clone(), outcome };
            (self.progress)(&trial, candidates.len());
            trials.push(trial);
        }
        Ok(trials)
    }
}

type Candidate = (Result<Program, RunError>, Settings);

fn check_arguments(candidates: &[Candidate]) -> Result<(), Error> {
    let mut built =
        candidates.iter().filter_map(|(program, settings)| Some((program.as_ref().ok()?, settings)));
    let Some((standard, first)) = built.next() else { return Ok(()) };
    built.try_for_each(|(program, second)| agree([first, second], arguments_differ(standard, program)))
}

fn agree([first, second]: [&Settings; 2], difference: Option<String>) -> Result<(), Error> {
    let Some(difference) = difference else { return Ok(()) };
    Err(Error::Disagreement { first: first.clone(), second: second.clone(), difference })
}
