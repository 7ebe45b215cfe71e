//! What the executor tells a device to do.

use std::marker::PhantomData;
use std::sync::Arc;

use twinlane_lower::{Compiled, Plan};

use super::Device;
use crate::Buffer;

/// Some bytes of a device's memory, which it keeps alive.
pub struct Span<D>(Buffer, PhantomData<fn() -> D>);

impl<D: Device> Span<D> {
    pub(super) fn new(buffer: Buffer) -> Self {
        Self(buffer, PhantomData)
    }

    /// The allocation that they are in.
    pub fn memory(&self) -> &D::Memory {
        self.0.memory()
    }

    /// Where in it they start.
    pub fn offset(&self) -> usize {
        self.0.offset()
    }

    /// How many there are.
    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

/// Generated code that the driver has taken.
pub struct Loaded<D: Device> {
    /// The text and its plan.
    pub compiled: Compiled,
    /// What the driver made of it.
    pub module: D::Module,
}

/// One thing for a device to do. Clones are cheap, and keep alive all that they name.
pub enum Command<D: Device> {
    /// Sets bytes to zero.
    Zero(Span<D>),
    /// Copies between spans of one size, in different allocations.
    Copy {
        /// What is read.
        from: Span<D>,
        /// What is written.
        to: Span<D>,
    },
    /// Launches one entry point.
    Launch(Arc<Launch<D>>),
}

/// One launch of one entry point.
pub struct Launch<D: Device> {
    /// The module and its plan, whose signature has the workgroup size.
    pub code: Arc<Loaded<D>>,
    /// A position in the plan's entry points.
    pub entry: usize,
    /// The workgroups to launch.
    pub grid: Grid<D>,
    /// The kernel's buffers, then those of the status and of the arguments, where there are such. Each
    /// starts at a multiple of 256 bytes. An empty one is `None`.
    pub buffers: Vec<Option<Span<D>>>,
    /// The block of arguments.
    pub arguments: Vec<u8>,
}

/// The workgroups of a launch.
pub enum Grid<D> {
    /// So many on each axis, folded already. None is zero.
    Direct([u32; 3]),
    /// As many as three `u32`s on the device say when the launch starts, and perhaps none.
    Indirect {
        /// The three words, at a multiple of 4 bytes.
        words: Span<D>,
        /// The most workgroups that they can come to in all; at least 1. PTX may be launched with any number
        /// of blocks on x, but more than this would be idle.
        at_most: u32,
    },
}

impl<D: Device> Launch<D> {
    /// The plan that this is a part of.
    pub fn plan(&self) -> &Plan {
        self.code.compiled.plan()
    }

    /// The little-endian bytes of each `.param` of a PTX entry point, an indirect one's last pointer included.
    pub fn ptx_parameters(&self, address: impl Fn(&D::Memory) -> u64) -> Vec<Vec<u8>> {
        let pointer = |span: Option<&Span<D>>| {
            span.map_or(0, |span| address(span.memory()) + span.offset() as u64).to_le_bytes().to_vec()
        };
        let scalars = (self.plan().arguments.iter())
            .map(|argument| self.arguments[argument.offset as usize..][..argument.size as usize].to_vec());
        let grid = match &self.grid {
            Grid::Direct(_) => None,
            Grid::Indirect { words, .. } => Some(pointer(Some(words))),
        };
        self.buffers.iter().map(|span| pointer(span.as_ref())).chain(scalars).chain(grid).collect()
    }
}

/// One submission: uploads, then recordings, then downloads. Any of them may be missing.
pub struct Batch<'a, D: Device> {
    /// Copies from the host.
    pub uploads: &'a [Upload<'a, D>],
    /// What to run, in order. One may come many times.
    pub recordings: &'a [&'a D::Recording],
    /// Copies to the staging memory.
    pub downloads: &'a [Download<D>],
    /// No other batch is using it. It is `None` if no transfer needs it.
    pub staging: Option<&'a mut D::Staging>,
    /// Whether to measure how long the recordings take.
    pub is_timed: bool,
}

/// A copy from the host.
pub struct Upload<'a, D> {
    /// Where to. It is longer than `data` only by padding to the device's `COPY_ALIGNMENT`.
    pub to: Span<D>,
    /// It may be gone as soon as `submit` returns.
    pub data: &'a [u8],
    /// With `STAGES_UPLOADS`, where the staging memory has room for it.
    pub staged_at: usize,
}

/// A copy to the staging memory.
pub struct Download<D> {
    /// What to copy.
    pub from: Span<D>,
    /// Where in the staging memory; a multiple of 16.
    pub staged_at: usize,
}

impl<D> Clone for Span<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<D> Clone for Grid<D> {
    fn clone(&self) -> Self {
        match self {
            Self::Direct(grid) => Self::Direct(*grid),
            Self::Indirect { words, at_most } => Self::Indirect { words: words.clone(), at_most: *at_most },
        }
    }
}

impl<D: Device> Clone for Command<D> {
    fn clone(&self) -> Self {
        match self {
            Self::Zero(span) => Self::Zero(span.clone()),
            Self::Copy { from, to } => Self::Copy { from: from.clone(), to: to.clone() },
            Self::Launch(launch) => Self::Launch(Arc::clone(launch)),
        }
    }
}
