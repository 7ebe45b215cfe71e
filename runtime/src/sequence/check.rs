//! Checks a whole sequence before any of it runs. Every backend does it here, so that all give the same errors.

use std::sync::Arc;

use twinlane_ir::Program;
use twinlane_ir::internal::Buffer as Declared;
use twinlane_lower::CompileError;

use super::step::{Code, Kind};
use super::{GridSource, Repeat, Sequence, Step, Swaps};
use crate::binding::{Binding, check_axes};
use crate::engine::{Engine, Kernel, Runtime};
use crate::{Buffer, DispatchConfig, Error};

const WORD: usize = size_of::<u32>();

/// A checked sequence, but for the data of its uploads. Every part has just the bytes that are used.
pub struct Work<E: Engine> {
    pub uploads: Vec<Buffer>,
    pub tasks: Vec<Task<E>>,
    pub rounds: Rounds<E>,
    pub reads: Vec<Buffer>,
    pub is_timed: bool,
}

/// A checked repeat. A sequence without one has no rounds.
pub struct Rounds<E: Engine> {
    /// Those of the first round, and of the second.
    pub tasks: [Vec<Task<E>>; 2],
    pub limit: u32,
    pub expected: Option<u32>,
    pub flag: Option<Buffer>,
    pub swaps: Swaps,
}

impl<E: Engine> Rounds<E> {
    pub fn none() -> Self {
        Self {
            tasks: [Vec::new(), Vec::new()],
            limit: 0,
            expected: None,
            flag: None,
            swaps: Swaps::default(),
        }
    }
}

/// A checked step.
pub enum Task<E: Engine> {
    Launch(Call<E>),
    /// With no source, it zeroes.
    Copy {
        from: Option<Buffer>,
        to: Buffer,
    },
}

pub struct Call<E: Engine> {
    pub kernel: Arc<Kernel<E>>,
    /// The caller's own program, for the places in reports.
    pub source: Arc<Program>,
    /// With a `grid_source`, its grid is the upper bound.
    pub binding: Arc<Binding>,
    pub buffers: Vec<Buffer>,
    pub grid_source: Option<GridSource>,
}

impl<E: Engine> Task<E> {
    fn swapped(&self, swaps: &Swaps) -> Self {
        let swap = |buffer: &Buffer| swaps.in_round(1, buffer);
        match self {
            Self::Copy { from, to } => Self::Copy { from: from.as_ref().map(swap), to: swap(to) },
            Self::Launch(call) => Self::Launch(Call {
                kernel: Arc::clone(&call.kernel),
                source: Arc::clone(&call.source),
                binding: Arc::clone(&call.binding),
                buffers: call.buffers.iter().map(swap).collect(),
                grid_source: (call.grid_source.as_ref())
                    .map(|source| GridSource { words: swap(&source.words), ..*source }),
            }),
        }
    }
}

impl<E: Engine> Work<E> {
    pub fn check(runtime: &Runtime<E>, sequence: &Sequence<'_>) -> Result<Self, Error> {
        if sequence.is_out_of_order {
            return Err(Error::sequence(
                "must have its uploads, then steps, then at most one repeat, then reads",
            ));
        }
        let checker = Checker(runtime);
        let uploads = sequence.uploads.iter().map(|(buffer, data)| checker.own(buffer)?.slice(..data.len()));
        let steps = sequence.steps.iter().chain(sequence.repeat.iter().flat_map(|repeat| &repeat.steps));
        let mut configs = steps.filter_map(|step| step.config.as_ref());
        Ok(Self {
            uploads: uploads.collect::<Result<_, _>>()?,
            tasks: checker.tasks(&sequence.steps)?,
            rounds: sequence.repeat.as_ref().map_or(Ok(Rounds::none()), |repeat| checker.rounds(repeat))?,
            reads: sequence.reads.iter().map(|read| checker.own(read).cloned()).collect::<Result<_, _>>()?,
            is_timed: sequence.is_timed || configs.any(DispatchConfig::is_timed),
        })
    }
}

struct Checker<'a, E: Engine>(&'a Runtime<E>);

impl<E: Engine> Checker<'_, E> {
    fn own<'b>(&self, buffer: &'b Buffer) -> Result<&'b Buffer, Error> {
        let is_ours = buffer.belongs_to(self.0.engine.counters());
        is_ours.then_some(buffer).ok_or(Error::Foreign { what: "buffer" })
    }

    fn words(&self, subject: &str, buffer: &Buffer, words: usize) -> Result<Buffer, Error> {
        check_alignment(self.own(buffer)?, WORD, || subject.into())?;
        buffer.slice(..words * WORD)
    }

    fn rounds(&self, repeat: &Repeat) -> Result<Rounds<E>, Error> {
        let swapped = repeat.swaps.0.as_flattened();
        for (position, buffer) in swapped.iter().enumerate() {
            if !self.own(buffer)?.is_whole() {
                return Err(Error::sequence(
                    "swaps a part of a buffer, but only whole ones can change places",
                ));
            }
            if swapped[..position].iter().any(|other| other.shares_memory(buffer)) {
                return Err(Error::Aliased { first: "one side of a swap".into(), second: "another".into() });
            }
        }
        if let Some([a, b]) = repeat.swaps.0.iter().find(|[a, b]| a.len() != b.len()) {
            let (a, b) = (a.len(), b.len());
            return Err(Error::sequence(format!(
                "swaps buffers of {a} and {b} bytes, which must be of one size"
            )));
        }
        let flag = repeat.flag.as_ref().map(|flag| self.words("the flag", flag, 1)).transpose()?;
        let first = self.tasks(&repeat.steps)?;
        let second = first.iter().map(|task| task.swapped(&repeat.swaps)).collect();
        let Repeat { limit, expected, .. } = *repeat;
        Ok(Rounds { tasks: [first, second], limit, expected, flag, swaps: repeat.swaps.clone() })
    }

    fn tasks(&self, steps: &[Step]) -> Result<Vec<Task<E>>, Error> {
        steps.iter().map(|step| self.task(step)).collect()
    }

    fn task(&self, step: &Step) -> Result<Task<E>, Error> {
        match &step.kind {
            Kind::Launch(code, buffers) => self.call(step, code, buffers).map(Task::Launch),
            _ if step.config.is_some() || step.grid_source.is_some() => Err(Error::sequence(
                "gives a grid, a parameter or a configuration to a step that is no launch",
            )),
            Kind::Zero(buffer) => Ok(Task::Copy { from: None, to: self.own(buffer)?.clone() }),
            Kind::Copy { from, to } if self.own(from)?.shares_memory(self.own(to)?) => {
                Err(Error::Aliased { first: "the source of a copy".into(), second: "its destination".into() })
            }
            Kind::Copy { from, to } => {
                Ok(Task::Copy { from: Some(from.clone()), to: to.slice(..from.len())? })
            }
        }
    }

    fn call(&self, step: &Step, code: &Code, buffers: &[Buffer]) -> Result<Call<E>, Error> {
        let default = DispatchConfig::default();
        let config = step.config.as_ref().unwrap_or(&default);
        let (kernel, source) = match code {
            Code::Program(program) => self.0.kernel(program, config)?,
            Code::Pipeline(pipeline) => self.0.pipeline_kernel(pipeline.as_deref(), config)?,
        };
        let signature = &kernel.program.signature;
        self.check_buffers(&signature.buffers, buffers)?;

        let bound = || signature.buffers.iter().zip(buffers);
        let inputs =
            bound().filter(|(declared, _)| declared.access.is_input()).map(|(_, buffer)| buffer.len());
        let mut binding = Binding::new(&kernel.program, inputs, config, self.0.engine.capabilities())?;
        if let Some(((declared, buffer), &size)) =
            bound().zip(&binding.sizes).find(|(bound, size)| bound.1.len() != **size)
        {
            let name = declared.name.to_string();
            return Err(Error::OutputSize { buffer: name, expected_bytes: size, given_bytes: buffer.len() });
        }
        let mut grid_source = step.grid_source.clone();
        match &mut grid_source {
            Some(GridSource { words, counts_threads }) => {
                *words = self.words("the grid", words, if *counts_threads { 1 } else { 3 })?;
                binding.grid = config.grid().unwrap_or([u32::MAX; 3]);
            }
            None => binding = binding.with_grid(&kernel.program, &source, config)?,
        }
        Ok(Call { kernel, source, binding: Arc::new(binding), buffers: buffers.to_vec(), grid_source })
    }

    fn check_buffers(&self, declared: &[Declared], buffers: &[Buffer]) -> Result<(), Error> {
        if declared.len() != buffers.len() {
            let expected = declared.iter().map(|buffer| buffer.name.to_string()).collect();
            return Err(Error::BufferCount { expected, given: buffers.len() });
        }
        let name = |position: usize| format!("`{}`", declared[position].name);
        let is_written = |position: usize| declared[position].access.is_writable();
        for (position, buffer) in buffers.iter().enumerate() {
            check_alignment(self.own(buffer)?, Buffer::ALIGNMENT, || name(position))?;
            let clashes = |&other: &usize| {
                (is_written(position) || is_written(other)) && buffers[other].shares_memory(buffer)
            };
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

/// The limits on a grid that a device reads from its own memory. An empty one is within them.
pub fn check_device_grid(grid: [u32; 3], workgroup_size: [u32; 3]) -> Result<(), Error> {
    if grid.contains(&0) {
        return Ok(());
    }
    check_axes(grid, workgroup_size)?;
    let total = grid.iter().fold(1, |total: u64, &size| total.saturating_mul(size.into()));
    Ok(CompileError::check_limit("workgroups in a grid that is kept on the device", total, u32::MAX)?)
}
