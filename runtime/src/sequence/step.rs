//! What a sequence does on the device, as a tree of host actions.

use std::sync::Arc;

use twinlane_ir::{Ident, Program};
use twinlane_lower::host::HostAction;

use crate::cache::Cached;
use crate::{Buffer, DispatchConfig, Value};

/// Walks over the tree recurse, and so does dropping it.
const DEEPEST: usize = 32;

/// A launch, a zeroing, a copy or a repeat. The `with_` methods are for launches; on another step they are an
/// error when the sequence is run.
#[derive(Clone, Debug)]
#[must_use = "a step does nothing until it is in a sequence"]
pub struct Step {
    pub(super) action: Action,
    /// How deep repeats nest in it.
    depth: usize,
    /// What is wrong with it.
    pub(super) fault: Option<&'static str>,
}

pub(super) type Action = HostAction<Buffer, Launch, Rounds>;

#[derive(Clone, Debug)]
pub(super) struct Launch {
    pub code: Code,
    pub buffers: Vec<Buffer>,
    pub config: DispatchConfig,
    pub grid_source: Option<GridSource>,
}

#[derive(Clone, Debug)]
pub enum Code {
    Program(Arc<Program>),
    /// `None` for a pipeline that is not one of ours.
    Pipeline(Option<Cached>),
}

/// Where on the device a launch's grid is.
#[derive(Clone, Debug)]
pub struct GridSource {
    pub words: Buffer,
    /// One word of invocations on x, or else three of workgroups.
    pub counts_threads: bool,
}

impl Step {
    /// Launches a program on `buffers`: one for each that it declares, outputs included, in declaration
    /// order. An `output` has just its declared length, and is zeroed first.
    ///
    /// [`Pipeline::step`](crate::Pipeline::step) does the same with a pipeline.
    pub fn launch<'a>(program: &Program, buffers: impl IntoIterator<Item = &'a Buffer>) -> Self {
        Self::of_code(Code::Program(Arc::new(program.clone())), buffers.into_iter().cloned().collect())
    }

    /// Sets every byte of a buffer or a part to zero.
    pub fn zero(buffer: &Buffer) -> Self {
        Self::new(HostAction::Zero(buffer.clone()))
    }

    /// Copies all of `from` to the start of `to`, which may be longer. What is written must not meet `from`.
    pub fn copy(from: &Buffer, to: &Buffer) -> Self {
        Self::new(HostAction::Copy { from: from.clone(), to: to.clone() })
    }

    /// A repeat as a step, which may then stand in another. They nest up to 32 deep.
    pub fn repeat(Repeat { rounds, steps }: Repeat) -> Self {
        let depth = 1 + steps.iter().map(|step| step.depth).max().unwrap_or(0);
        if depth > DEEPEST {
            let fault = Some("nests repeats more than 32 deep");
            return Self { fault, ..Self::new(HostAction::Repeat(rounds, Vec::new())) };
        }
        let fault = steps.iter().find_map(|step| step.fault);
        let body = steps.into_iter().map(|step| step.action).collect();
        Self { action: HostAction::Repeat(rounds, body), depth, fault }
    }

    /// Sets the parameters, grid, workgroup size and compile options, replacing any set before.
    pub fn with_config(self, config: DispatchConfig) -> Self {
        self.configure(|_| config)
    }

    /// As [`DispatchConfig::with_param`].
    pub fn with_param(self, name: impl Into<Ident>, value: impl Into<Value>) -> Self {
        self.configure(|config| config.with_param(name, value))
    }

    /// As [`DispatchConfig::with_grid`]. For a grid from the device, it is an upper bound on each axis.
    pub fn with_grid(self, workgroups: [u32; 3]) -> Self {
        self.configure(|config| config.with_grid(workgroups))
    }

    /// As [`DispatchConfig::with_workgroup_size`].
    pub fn with_workgroup_size(self, size: [u32; 3]) -> Self {
        self.configure(|config| config.with_workgroup_size(size))
    }

    /// Takes the workgroups on x, y and z from the first three `u32`s of `grid`, as they are when the
    /// step starts. `grid` starts at a multiple of 4 bytes, and the kernel may be given it too.
    pub fn with_grid_from(self, grid: &Buffer) -> Self {
        self.change(|it| it.grid_source = Some(GridSource { words: grid.clone(), counts_threads: false }))
    }

    /// The same for one `u32`, such as a queue's length: the invocations on x, rounded up to whole
    /// workgroups. There is one workgroup on y and z.
    pub fn with_threads_from(self, count: &Buffer) -> Self {
        self.change(|it| it.grid_source = Some(GridSource { words: count.clone(), counts_threads: true }))
    }

    pub(crate) fn of_code(code: Code, buffers: Vec<Buffer>) -> Self {
        Self::new(HostAction::Launch(Launch { code, buffers, config: Default::default(), grid_source: None }))
    }

    fn new(action: Action) -> Self {
        Self { action, depth: 0, fault: None }
    }

    fn configure(self, change: impl FnOnce(DispatchConfig) -> DispatchConfig) -> Self {
        self.change(|launch| launch.config = change(std::mem::take(&mut launch.config)))
    }

    fn change(mut self, change: impl FnOnce(&mut Launch)) -> Self {
        if let HostAction::Launch(launch) = &mut self.action {
            change(launch);
        } else {
            self.fault = Some("gives a grid, a parameter or a configuration to a step that is no launch");
        }
        self
    }
}

/// Steps that run round after round. [`Step::repeat`] puts one inside another.
#[derive(Clone, Debug)]
#[must_use = "a repeat does nothing until it is in a sequence"]
pub struct Repeat {
    rounds: Rounds,
    steps: Vec<Step>,
}

/// A repeat, but for its steps.
#[derive(Clone, Debug, Default)]
pub struct Rounds {
    pub limit: u32,
    pub expected: Option<u32>,
    pub flag: Option<Buffer>,
    pub swaps: Vec<[Buffer; 2]>,
    /// Its position in [`Outcome::repeats`](crate::Outcome::repeats), once it has been checked.
    pub number: usize,
}

impl Repeat {
    /// Runs the steps `rounds` times.
    pub fn times(rounds: u32, steps: impl IntoIterator<Item = Step>) -> Self {
        Self { rounds: Rounds { limit: rounds, ..Rounds::default() }, steps: steps.into_iter().collect() }
    }

    /// Runs the steps until a round leaves `flag` zero, or `limit` rounds have run.
    ///
    /// The flag is the first `u32` of `flag`, which starts at a multiple of 4 bytes. **The runtime sets
    /// it to zero as each round starts**, and a step raises it to ask for another round. So the first
    /// round always runs, and the round that leaves it zero is counted.
    pub fn until_clear(flag: &Buffer, limit: u32, steps: impl IntoIterator<Item = Step>) -> Self {
        let mut repeat = Self::times(limit, steps);
        repeat.rounds.flag = Some(flag.clone());
        repeat
    }

    /// Says that [`until_clear`](Self::until_clear) usually ends within so many rounds. The host then submits
    /// about that many before it first waits, so fewer are submitted in vain. Results are the same.
    pub fn with_expected_rounds(mut self, rounds: u32) -> Self {
        self.rounds.expected = Some(rounds);
        self
    }

    /// Has two buffers or parts of one size change places between rounds, with no copy.
    ///
    /// The first round runs as written. Before each later one, `a` and `b` exchange their meanings: in steps,
    /// in flags and in grids, and for their parts too. Nothing changes them back, so all that follows the
    /// repeat goes on with the meanings of its last round.
    pub fn swap(mut self, a: &Buffer, b: &Buffer) -> Self {
        self.rounds.swaps.push([a.clone(), b.clone()]);
        self
    }
}
