//! Evaluates a kernel's host actions, which gives a device's commands.

use std::sync::Arc;

use twinlane_ir::internal::Collective;
use twinlane_lower::Status;
use twinlane_lower::host::{HostAction, Values};

use super::code::Helper;
use super::command::{Command, Form, Grid, Launch, Loaded};
use super::context::Context;
use super::queue::Queue;
use super::script::{Block, Scratch};
use crate::{Buffer, Error, Kernel};

/// What the control block starts with.
pub const STATE_BYTES: usize = 48;

pub struct Writer<'a, Q: Queue> {
    pub context: &'a Context<Q>,
    pub scratch: &'a mut Scratch,
    pub commands: Vec<Command>,
    /// Whether what is written now is in a round that may not run. It must then all be indirect launches.
    pub is_gated: bool,
}

/// Where a launch finds its grid.
pub enum Steering {
    Direct,
    /// In the control block, which is zeroed once a repeat has settled.
    Gated,
    /// Where the control kernel has worked it out.
    From(Grid),
}

pub struct Arguments {
    bytes: Vec<u8>,
    /// Where they are, for a device that takes them in a buffer.
    pub buffer: Option<Buffer>,
}

impl<Q: Queue> Writer<'_, Q> {
    /// A buffer that lasts as long as the commands.
    pub fn transient(&mut self, bytes: usize) -> Result<Buffer, Error> {
        self.scratch.requested_bytes += bytes;
        self.context.transient(bytes, &mut self.scratch.leases)
    }

    /// Puts bytes in one of the blocks, and gives their place.
    fn append(
        &mut self,
        block: fn(&mut Scratch) -> &mut Block,
        bytes: &[u8],
        alignment: usize,
    ) -> Result<Buffer, Error> {
        let Block { buffer, capacity, .. } = block(self.scratch);
        let (buffer, capacity) = (buffer.take(), *capacity);
        let buffer = buffer.map_or_else(|| self.transient(capacity), Ok)?;
        let block = block(self.scratch);
        let offset = block.contents.len().next_multiple_of(alignment);
        block.padding += offset - block.contents.len();
        block.contents.resize(offset, 0);
        block.contents.extend(bytes);
        Ok(block.buffer.insert(buffer).at(offset, bytes.len()))
    }

    pub fn in_control(&mut self, bytes: &[u8], alignment: usize) -> Result<Buffer, Error> {
        if self.scratch.control.contents.is_empty() {
            self.scratch.control.contents = vec![0; STATE_BYTES];
        }
        self.append(|scratch| &mut scratch.control, bytes, alignment)
    }

    /// The code for a launch on these buffers. Without a grid, it serves any.
    pub fn code(
        &self,
        kernel: &Kernel,
        buffers: &[Buffer],
        grid: Option<[u32; 3]>,
        is_indirect: bool,
    ) -> Result<Arc<Loaded>, Error> {
        let those = |are_written: bool| {
            let bound = kernel.verified.signature.buffers.iter().zip(buffers);
            bound.filter(move |(declared, it)| declared.access.is_writable() == are_written && !it.is_empty())
        };
        let is_mixed = || those(false).any(|(_, read)| those(true).any(|(_, it)| it.shares_memory(read)));
        let form = match Q::IS_WEBGPU {
            true if is_mixed() => Form::Writable,
            false if is_indirect => Form::Indirect,
            _ => Form::Plain,
        };
        self.context.code(kernel, grid, form)
    }

    /// Launches one of the executor's own kernels, whose buffers have elements of one size.
    pub fn helper(
        &mut self,
        helper: Helper,
        buffers: &[Buffer],
        params: &[u32],
        workgroups: u32,
    ) -> Result<(), Error> {
        let element_bytes = if helper == Helper::CopyBytes { 1 } else { 4 };
        let lengths = Vec::from_iter(buffers.iter().map(|buffer| (buffer.len() / element_bytes) as u32));
        let params = Vec::from_iter(params.iter().map(|&param| param.into()));
        let values = Values { params: &params, lengths: &lengths, grid: [workgroups, 1, 1] };
        let is_gated = self.is_gated && helper != Helper::Control;
        let launches = self.launch(&*self.context.helper(helper)?, values, buffers, is_gated)?;
        self.commands.extend(launches);
        Ok(())
    }

    /// The commands of a kernel over a grid that the host knows, as for [`follow`](Self::follow).
    pub fn launch(
        &mut self,
        kernel: &Kernel,
        values: Values<'_>,
        buffers: &[Buffer],
        is_gated: bool,
    ) -> Result<Vec<Command>, Error> {
        let code = self.code(kernel, buffers, Some(values.grid), is_gated)?;
        let arguments = self.arguments(&code, values, false)?;
        let steering = if is_gated { Steering::Gated } else { Steering::Direct };
        self.follow(&code, values, buffers, &arguments, steering)
    }

    /// The commands of some code. Its zeroing and its copies may still be more than the device can do.
    pub fn follow(
        &mut self,
        code: &Arc<Loaded>,
        values: Values<'_>,
        buffers: &[Buffer],
        arguments: &Arguments,
        steering: Steering,
    ) -> Result<Vec<Command>, Error> {
        let report = code.compiled.plan().status.as_ref().map(|it| self.report(code, it)).transpose()?;
        let mut commands = Vec::new();
        for (is_due, action) in code.compiled.procedure().judged(values) {
            commands.push(match action {
                HostAction::Launch(launch) => {
                    let grid = match &steering {
                        Steering::From(grid) => grid.clone(),
                        _ if !is_due => continue,
                        Steering::Direct => Grid::Direct(launch.blocks(values)),
                        Steering::Gated => {
                            let grid = if Q::IS_WEBGPU { launch.blocks(values) } else { values.grid };
                            let words = self.in_control(grid.map(u32::to_le_bytes).as_flattened(), 4)?;
                            Grid::Indirect { words, at_most: values.grid.into_iter().product() }
                        }
                    };
                    let bound = buffers.iter().chain(&report).chain(&arguments.buffer);
                    let buffers = bound.map(|buffer| (!buffer.is_empty()).then(|| buffer.clone())).collect();
                    let (code, arguments) = (Arc::clone(code), arguments.bytes.clone());
                    Command::Launch(Arc::new(Launch { code, entry: launch.entry, grid, buffers, arguments }))
                }
                _ if !is_due => continue,
                // The binding has met the program's requirements, and the code was chosen for the grid.
                HostAction::Check(_) => continue,
                HostAction::Zero(buffer) => Command::Zero(buffers[*buffer].clone()),
                HostAction::Collective(collective) if collective.input == collective.output => continue,
                HostAction::Collective(Collective { input: from, output: to, .. })
                | HostAction::Copy { from, to } => {
                    Command::Copy { from: buffers[*from].clone(), to: buffers[*to].clone() }
                }
                HostAction::Repeat(never, _) => match *never {},
            });
        }
        Ok(commands)
    }

    fn report(&mut self, code: &Arc<Loaded>, status: &Status) -> Result<Buffer, Error> {
        if let Some((_, report)) = self.scratch.reports.iter().find(|(other, _)| Arc::ptr_eq(other, code)) {
            return Ok(report.clone());
        }
        let report = self.transient(4 * status.words() as usize)?;
        self.scratch.reports.push((Arc::clone(code), report.clone()));
        Ok(report)
    }

    /// `are_steered` says that the control kernel writes the grid into them.
    pub fn arguments(
        &mut self,
        code: &Loaded,
        values: Values<'_>,
        are_steered: bool,
    ) -> Result<Arguments, Error> {
        let bytes = code.compiled.procedure().pack_arguments(values);
        if !Q::IS_WEBGPU || bytes.is_empty() {
            return Ok(Arguments { bytes, buffer: None });
        }
        self.scratch.argument_bytes += bytes.len() as u64;
        let place = match are_steered {
            true => self.in_control(&bytes, Buffer::ALIGNMENT)?,
            false => self.append(|scratch| &mut scratch.arguments, &bytes, Buffer::ALIGNMENT)?,
        };
        // A uniform buffer's size is a multiple of 16.
        Ok(Arguments { buffer: Some(place.at(place.offset(), bytes.len().next_multiple_of(16))), bytes })
    }
}
