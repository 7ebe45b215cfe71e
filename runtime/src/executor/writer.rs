//! Turns checked steps into a device's commands.

use std::sync::Arc;

use twinlane_lower::{Action, Plan, Status};

use super::control::{Gate, STATE_BYTES, Sizing};
use super::pool::Lease;
use super::{Command, Device, Grid, Launch, Loaded, OnDevice, Span};
use crate::binding::Binding;
use crate::engine::Kernel;
use crate::sequence::{Call, Task, check_device_grid};
use crate::{Buffer, Error};

/// A transient buffer that is filled from the host before any command runs.
pub struct Block {
    pub contents: Vec<u8>,
    /// How much of the contents only keeps the rest aligned.
    pub padding: usize,
    /// The size of `buffer`. If the contents outgrow it, the commands are written anew.
    pub capacity: usize,
    pub buffer: Option<Buffer>,
}

impl Block {
    /// Gives where the bytes start.
    fn append(&mut self, bytes: &[u8], alignment: usize) -> usize {
        let offset = self.contents.len().next_multiple_of(alignment);
        self.padding += offset - self.contents.len();
        self.contents.resize(offset, 0);
        self.contents.extend(bytes);
        offset
    }
}

/// Where one kernel's failed assertions are reported.
pub struct Report<D: Device> {
    pub code: Arc<Loaded<D>>,
    pub buffer: Buffer,
}

/// What commands use beside the user's buffers.
pub struct Scratch<D: Device> {
    /// The arguments that no kernel changes, for a device that takes them in a buffer.
    pub arguments: Block,
    /// All that `control.lane` writes.
    pub control: Block,
    /// How much of those two is arguments.
    pub argument_bytes: u64,
    pub reports: Vec<Report<D>>,
    pub leases: Vec<Lease<Buffer>>,
    /// What was asked for in those.
    pub requested_bytes: usize,
}

pub struct Writer<'a, D: Device> {
    pub engine: &'a OnDevice<D>,
    pub commands: Vec<Command<D>>,
    pub scratch: Scratch<D>,
    /// Whether what is written now is in a round that may not run. It must then all be indirect launches.
    pub is_gated: bool,
}

impl<'a, D: Device> Writer<'a, D> {
    pub fn new(engine: &'a OnDevice<D>, [arguments, control]: [usize; 2]) -> Self {
        let block = |capacity| Block { contents: Vec::new(), padding: 0, capacity, buffer: None };
        let (arguments, control) = (block(arguments), block(control));
        let scratch = Scratch {
            arguments,
            control,
            argument_bytes: 0,
            reports: Vec::new(),
            leases: Vec::new(),
            requested_bytes: 0,
        };
        Self { engine, commands: Vec::new(), scratch, is_gated: false }
    }

    /// A buffer that lasts as long as the commands.
    pub fn transient(&mut self, bytes: usize) -> Result<Buffer, Error> {
        let lease = self.engine.transient(bytes)?;
        let buffer = lease.padded_part(bytes);
        self.scratch.requested_bytes += bytes;
        self.scratch.leases.push(lease);
        Ok(buffer)
    }

    /// All of the control block's buffer.
    pub fn control_block(&mut self) -> Result<Buffer, Error> {
        if let Some(buffer) = &self.scratch.control.buffer {
            return Ok(buffer.clone());
        }
        let buffer = self.transient(self.scratch.control.capacity)?;
        self.scratch.control.contents = vec![0; STATE_BYTES];
        Ok(self.scratch.control.buffer.insert(buffer).clone())
    }

    /// Writes a round, or the steps that run once. `gate` comes first.
    pub fn tasks(&mut self, tasks: &[Task<OnDevice<D>>], mut gate: Option<Gate>) -> Result<(), Error> {
        self.is_gated = gate.is_some();
        // One launch of the control kernel serves both the gate and the first step's grid.
        if gate.is_some() && !matches!(tasks, [Task::Launch(Call { grid_source: Some(_), .. }), ..]) {
            self.control(gate.take(), None)?;
        }
        for task in tasks {
            match task {
                Task::Launch(call) => self.call(call, gate.take())?,
                Task::Copy { from, to } => self.copy(from.as_ref(), to)?,
            }
        }
        self.is_gated = false;
        Ok(())
    }

    fn call(&mut self, call: &Call<OnDevice<D>>, gate: Option<Gate>) -> Result<(), Error> {
        let Call { kernel, binding, buffers, grid_source, .. } = call;
        let Some(source) = grid_source else {
            return self.launch(kernel, binding, buffers, self.is_gated);
        };
        let code = self.engine.code(kernel, None, true)?;
        let plan = code.compiled.plan();
        let words = self.in_control(&[0; 12], 4)?;
        let arguments = self.arguments(plan, binding, true)?;
        let (most, grid) = (binding.grid, &words);
        self.control(gate, Some(Sizing { source, plan, most, grid, arguments: arguments.buffer.as_ref() }))?;
        let at_most = most.into_iter().fold(1, u32::saturating_mul).max(1);
        self.zero_outputs(plan, buffers, |_| false)?;
        self.follow(&code, Some(Grid::Indirect { words: Span::new(words), at_most }), buffers, arguments)
    }

    /// Runs a kernel over a grid that the host knows.
    pub fn launch(
        &mut self,
        kernel: &Kernel<OnDevice<D>>,
        binding: &Binding,
        buffers: &[Buffer],
        is_gated: bool,
    ) -> Result<(), Error> {
        let code = self.engine.code(kernel, Some(binding.grid), is_gated)?;
        let plan = code.compiled.plan();
        let grid = match (binding.has_invocations(), is_gated) {
            (false, _) => None,
            (true, false) => Some(Grid::Direct(plan.physical_grid(binding.grid)?)),
            (true, true) => {
                check_device_grid(binding.grid, plan.signature.workgroup_size)?;
                let grid =
                    if D::ARGUMENTS_IN_BUFFER { plan.physical_grid(binding.grid)? } else { binding.grid };
                let words = Span::new(self.in_control(grid.map(u32::to_le_bytes).as_flattened(), 4)?);
                Some(Grid::Indirect { words, at_most: binding.grid.into_iter().product() })
            }
        };
        let arguments = self.arguments(plan, binding, false)?;
        self.zero_outputs(plan, buffers, |at| plan.overwrites(at, binding.lengths[at], binding.grid))?;
        self.follow(&code, grid, buffers, arguments)
    }

    fn zero_outputs(
        &mut self,
        plan: &Plan,
        buffers: &[Buffer],
        is_overwritten: impl Fn(usize) -> bool,
    ) -> Result<(), Error> {
        for (position, (declared, buffer)) in plan.signature.buffers.iter().zip(buffers).enumerate() {
            if !declared.access.is_input() && !is_overwritten(position) {
                self.copy(None, buffer)?;
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        code: &Arc<Loaded<D>>,
        grid: Option<Grid<D>>,
        buffers: &[Buffer],
        arguments: Arguments,
    ) -> Result<(), Error> {
        let plan = code.compiled.plan();
        let report = plan.status.is_some().then(|| self.report(code)).transpose()?;
        let bound = buffers.iter().chain(&report).chain(&arguments.buffer);
        let spans: Vec<_> =
            bound.map(|buffer| (!buffer.is_empty()).then(|| Span::new(buffer.clone()))).collect();
        for action in &plan.actions {
            match (*action, grid.clone()) {
                (Action::Launch(entry), Some(grid)) => {
                    let (code, buffers, arguments) =
                        (Arc::clone(code), spans.clone(), arguments.bytes.clone());
                    self.commands.push(Command::Launch(Arc::new(Launch {
                        code,
                        entry,
                        grid,
                        buffers,
                        arguments,
                    })));
                }
                (Action::Collective(collective), _) if collective.input != collective.output => {
                    self.copy(Some(&buffers[collective.input]), &buffers[collective.output])?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn report(&mut self, code: &Arc<Loaded<D>>) -> Result<Buffer, Error> {
        if let Some(report) = self.scratch.reports.iter().find(|report| Arc::ptr_eq(&report.code, code)) {
            return Ok(report.buffer.clone());
        }
        let buffer = self.transient(Status::BYTES)?;
        self.scratch.reports.push(Report { code: Arc::clone(code), buffer: buffer.clone() });
        Ok(buffer)
    }

    /// `are_steered` says that the control kernel writes the grid into them.
    fn arguments(&mut self, plan: &Plan, binding: &Binding, are_steered: bool) -> Result<Arguments, Error> {
        let bytes = plan.pack_arguments(&binding.params, &binding.lengths, binding.grid);
        if !D::ARGUMENTS_IN_BUFFER || bytes.is_empty() {
            return Ok(Arguments { bytes, buffer: None });
        }
        self.scratch.argument_bytes += bytes.len() as u64;
        let place = if are_steered {
            self.in_control(&bytes, Buffer::ALIGNMENT)?
        } else {
            self.in_arguments(&bytes)?
        };
        // A uniform buffer's size is a multiple of 16.
        Ok(Arguments { buffer: Some(place.at(place.offset(), bytes.len().next_multiple_of(16))), bytes })
    }

    fn in_control(&mut self, bytes: &[u8], alignment: usize) -> Result<Buffer, Error> {
        let buffer = self.control_block()?;
        Ok(buffer.at(self.scratch.control.append(bytes, alignment), bytes.len()))
    }

    fn in_arguments(&mut self, bytes: &[u8]) -> Result<Buffer, Error> {
        let buffer = match self.scratch.arguments.buffer.take() {
            Some(buffer) => buffer,
            None => self.transient(self.scratch.arguments.capacity)?,
        };
        let block = &mut self.scratch.arguments;
        let offset = block.append(bytes, Buffer::ALIGNMENT);
        Ok(block.buffer.insert(buffer).at(offset, bytes.len()))
    }
}

struct Arguments {
    bytes: Vec<u8>,
    /// Where they are, for a device that takes them in a buffer.
    buffer: Option<Buffer>,
}
