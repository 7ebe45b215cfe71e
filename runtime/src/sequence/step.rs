//! One thing that a sequence does on the device.

use std::any::Any;
use std::sync::Arc;

use twinlane_ir::{Ident, Program};

use crate::{Buffer, DispatchConfig, Value};

/// A launch, a zeroing or a copy. The `with_` methods are for launches; on another step they are an error
/// when the sequence is run.
#[derive(Clone, Debug)]
#[must_use = "a step does nothing until it is in a sequence"]
pub struct Step {
    pub(super) kind: Kind,
    pub(super) config: Option<DispatchConfig>,
    pub(super) grid_source: Option<GridSource>,
}

#[derive(Clone, Debug)]
pub(super) enum Kind {
    Launch(Code, Vec<Buffer>),
    Zero(Buffer),
    Copy { from: Buffer, to: Buffer },
}

#[derive(Clone, Debug)]
pub(super) enum Code {
    Program(Arc<Program>),
    /// A pipeline's variants, if it is one of ours.
    Pipeline(Option<Arc<dyn Any + Send + Sync>>),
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
        let code = Code::Program(Arc::new(program.clone()));
        Self::new(Kind::Launch(code, buffers.into_iter().cloned().collect()))
    }

    /// Sets every byte of a buffer or a part to zero.
    pub fn zero(buffer: &Buffer) -> Self {
        Self::new(Kind::Zero(buffer.clone()))
    }

    /// Copies all of `from` to the start of `to`, which may be longer. They are in different allocations.
    pub fn copy(from: &Buffer, to: &Buffer) -> Self {
        Self::new(Kind::Copy { from: from.clone(), to: to.clone() })
    }

    /// Sets the parameters, grid, workgroup size and compile options, replacing any set before.
    pub fn with_config(mut self, config: DispatchConfig) -> Self {
        self.config = Some(config);
        self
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
    pub fn with_grid_from(mut self, grid: &Buffer) -> Self {
        self.grid_source = Some(GridSource { words: grid.clone(), counts_threads: false });
        self
    }

    /// The same for one `u32`, such as a queue's length: the invocations on x, rounded up to whole
    /// workgroups. There is one workgroup on y and z.
    pub fn with_threads_from(mut self, count: &Buffer) -> Self {
        self.grid_source = Some(GridSource { words: count.clone(), counts_threads: true });
        self
    }

    pub(crate) fn of_pipeline(variants: Option<Arc<dyn Any + Send + Sync>>, buffers: Vec<Buffer>) -> Self {
        Self::new(Kind::Launch(Code::Pipeline(variants), buffers))
    }

    fn new(kind: Kind) -> Self {
        Self { kind, config: None, grid_source: None }
    }

    fn configure(mut self, change: impl FnOnce(DispatchConfig) -> DispatchConfig) -> Self {
        self.config = Some(change(self.config.unwrap_or_default()));
        self
    }
}
