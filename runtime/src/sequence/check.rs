//! Checks a whole sequence before any of it runs. Every backend does it here, so that all give the same errors.

use twinlane_ir::internal::Buffer as Declared;
use twinlane_lower::host::HostAction;

use super::builder::Sequence;
use super::outcome::{Outcome, RepeatOutcome};
use super::step::{Action, Code, GridSource, Launch, Rounds};
use crate::binding::Binding;
use crate::cache::Cache;
use crate::dispatch::Dispatch;
use crate::{Buffer, Capabilities, DispatchConfig, Error};

const WORD: usize = size_of::<u32>();

/// A checked step. A launch is a position in [`Work::calls`].
pub type Task = HostAction<Buffer, usize, Rounds>;

/// A checked sequence, but for the data of its uploads. Every part has just the bytes that are used.
#[derive(Clone, Default)]
pub struct Work {
    pub uploads: Vec<Buffer>,
    pub tasks: Vec<Task>,
    pub calls: Vec<Call>,
    pub reads: Vec<Buffer>,
    pub is_timed: bool,
    /// The outcome before anything has run.
    pub start: Outcome,
}

/// A checked launch.
#[derive(Clone)]
pub struct Call {
    /// With a `grid_source`, its grid is the upper bound.
    pub dispatch: Dispatch,
    pub buffers: Vec<Buffer>,
    pub grid_source: Option<GridSource>,
    /// The grid that the user gave, if any.
    pub grid: Option<[u32; 3]>,
}

impl Call {
    pub fn new(dispatch: Dispatch, buffers: Vec<Buffer>) -> Self {
        Self { dispatch, buffers, grid_source: None, grid: None }
    }

    /// Gives it these parameters and this grid, if they fit its buffers.
    pub fn bind(&mut self, config: &DispatchConfig, device: &Capabilities) -> Result<(), Error> {
        let Dispatch { kernel, source, .. } = &self.dispatch;
        let bound = kernel.verified.signature.buffers.iter().zip(&self.buffers);
        let inputs = bound.clone().filter(|(declared, _)| declared.access.is_input());
        let binding = Binding::new(kernel, inputs.map(|(_, buffer)| buffer.len()), config, device)?;
        if let Some(((declared, buffer), &size)) =
            bound.zip(&binding.sizes).find(|(bound, size)| bound.1.len() != **size)
        {
            let name = declared.name.to_string();
            return Err(Error::OutputSize { buffer: name, expected_bytes: size, given_bytes: buffer.len() });
        }
        self.dispatch.binding = match self.grid_source {
            Some(_) => Binding { grid: config.grid().unwrap_or([u32::MAX; 3]), ..binding },
            None => binding.with_grid(kernel, source, config)?,
        };
        self.grid = config.grid();
        Ok(())
    }
}

impl Work {
    pub fn check(cache: &Cache, sequence: &Sequence<'_>) -> Result<Self, Error> {
        sequence.fault.map_or(Ok(()), |fault| Err(Error::sequence(fault)))?;
        let mut checker = Checker { cache, work: Self { is_timed: sequence.is_timed, ..Self::default() } };
        // They come before any swap, so they may hold several swapped parts.
        let uploads = sequence.uploads.iter().map(|(buffer, data)| checker.own(buffer.slice(..data.len())?));
        let uploads = uploads.collect::<Result<_, _>>()?;
        checker.find_swaps(&sequence.actions);
        let tasks = checker.tasks(&sequence.actions, true)?;
        let reads = sequence.reads.iter().map(|read| checker.own(read.clone())).collect::<Result<_, _>>()?;
        Ok(Self { uploads, tasks, reads, ..checker.work })
    }

    pub fn read_sizes(&self) -> Vec<usize> {
        self.reads.iter().map(Buffer::len).collect()
    }
}

struct Checker<'a> {
    cache: &'a Cache,
    work: Work,
}

impl Checker<'_> {
    fn find_swaps(&mut self, actions: &[Action]) {
        for action in actions {
            if let HostAction::Repeat(rounds, body) = action {
                rounds.swaps.as_flattened().iter().for_each(|name| self.work.start.names.add(name));
                self.find_swaps(body);
            }
        }
    }

    /// Checks that a buffer is this backend's, and that swaps move all of it or none.
    fn own(&self, buffer: Buffer) -> Result<Buffer, Error> {
        if !buffer.belongs_to(&self.cache.counters) {
            return Err(Error::Foreign { what: "buffer" });
        }
        if self.work.start.names.all().any(|name| name.meets(&buffer) && !name.contains(&buffer)) {
            let problem = "uses bytes that lie partly within a swapped part and partly outside it";
            return Err(Error::sequence(problem));
        }
        Ok(buffer)
    }

    fn words(&self, subject: &str, buffer: &Buffer, words: usize) -> Result<Buffer, Error> {
        check_alignment(buffer, WORD, || subject.into())?;
        self.own(buffer.slice(..words * WORD)?)
    }

    fn tasks(&mut self, actions: &[Action], is_outermost: bool) -> Result<Vec<Task>, Error> {
        actions.iter().map(|action| self.task(action, is_outermost)).collect()
    }

    fn task(&mut self, action: &Action, is_outermost: bool) -> Result<Task, Error> {
        Ok(match action {
            HostAction::Launch(launch) => {
                self.work.calls.push(self.call(launch)?);
                self.work.is_timed |= launch.config.is_timed();
                HostAction::Launch(self.work.calls.len() - 1)
            }
            HostAction::Zero(buffer) => HostAction::Zero(self.own(buffer.clone())?),
            HostAction::Copy { from, to } => {
                let (from, to) = (self.own(from.clone())?, self.own(to.slice(..from.len())?)?);
                if from.meets(&to) {
                    return Err(Error::Aliased {
                        first: "the source of a copy".into(),
                        second: "its destination".into(),
                    });
                }
                HostAction::Copy { from, to }
            }
            HostAction::Repeat(rounds, body) => {
                self.check_swaps(&rounds.swaps)?;
                let flag = rounds.flag.as_ref().map(|flag| self.words("the flag", flag, 1)).transpose()?;
                let number = self.work.start.repeats.len();
                self.work.start.repeats.push(RepeatOutcome::new(is_outermost));
                HostAction::Repeat(Rounds { flag, number, ..rounds.clone() }, self.tasks(body, false)?)
            }
            HostAction::Check(never) | HostAction::Collective(never) => match *never {},
        })
    }

    fn check_swaps(&self, swaps: &[[Buffer; 2]]) -> Result<(), Error> {
        let swapped = swaps.as_flattened();
        for (position, buffer) in swapped.iter().enumerate() {
            check_alignment(&self.own(buffer.clone())?, Buffer::ALIGNMENT, || "a swapped part".into())?;
            if swapped[..position].contains(buffer) {
                return Err(Error::Aliased { first: "one side of a swap".into(), second: "another".into() });
            }
        }
        let Some([a, b]) = swaps.iter().find(|[a, b]| a.len() != b.len()) else { return Ok(()) };
        let (a, b) = (a.len(), b.len());
        Err(Error::sequence(format!("swaps buffers of {a} and {b} bytes, which must be of one size")))
    }

    fn call(&self, Launch { code, buffers, config, grid_source }: &Launch) -> Result<Call, Error> {
        let cached = match code {
            Code::Program(program) => self.cache.find(program),
            Code::Pipeline(pipeline) => pipeline.clone().ok_or(Error::Foreign { what: "pipeline" })?,
        };
        let kernel = self.cache.kernel(&cached, config)?;
        self.check_buffers(&kernel.verified.signature.buffers, buffers)?;
        let dispatch =
            Dispatch { kernel, source: cached.source, binding: Binding::default(), is_timed: false };
        let mut call = Call::new(dispatch, buffers.clone());
        if let Some(GridSource { ref words, counts_threads }) = *grid_source {
            let words = self.words("the grid", words, if counts_threads { 1 } else { 3 })?;
            call.grid_source = Some(GridSource { words, counts_threads });
        }
        call.bind(config, &self.cache.capabilities).map(|()| call)
    }

    fn check_buffers(&self, declared: &[Declared], buffers: &[Buffer]) -> Result<(), Error> {
        if declared.len() != buffers.len() {
            let expected = declared.iter().map(|buffer| buffer.name.to_string()).collect();
            return Err(Error::BufferCount { expected, given: buffers.len() });
        }
        let name = |position: usize| format!("`{}`", declared[position].name);
        let is_written = |position: usize| declared[position].access.is_writable();
        for (position, buffer) in buffers.iter().enumerate() {
            check_alignment(&self.own(buffer.clone())?, Buffer::ALIGNMENT, || name(position))?;
            let clashes =
                |&other: &usize| (is_written(position) || is_written(other)) && buffers[other].meets(buffer);
            if let Some(other) = (0..position).find(clashes) {
                return Err(Error::Aliased { first: name(other), second: name(position) });
            }
        }
        Ok(())
    }
}

fn check_alignment(buffer: &Buffer, alignment: usize, subject: impl FnOnce() -> String) -> Result<(), Error> {
    match buffer.offset() {
        offset if offset.is_multiple_of(alignment) => Ok(()),
        offset => Err(Error::Misaligned { subject: subject(), offset, alignment }),
    }
}
