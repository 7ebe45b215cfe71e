//! One dispatch on a device, from its first allocation to its results.

use std::sync::Arc;

use twinlane_ir::DataType;
use twinlane_lower::{Action, ArgumentSource, Plan, Status};

use super::{Device, Launch, Loaded, Shared};
use crate::Error;
use crate::binding::Binding;

/// The fields drop in this order, so work in flight never outlives what it uses.
pub(super) struct Job<D: Device> {
    batch: D::Batch,
    /// As in [`Launch::buffers`].
    buffers: Vec<D::Buffer>,
    /// The size of each buffer that comes back: the results, then the status.
    returned: Vec<usize>,
    code: Arc<Loaded<D>>,
    shared: Arc<Shared<D>>,
}

impl<D: Device> Job<D> {
    pub(super) fn submit(
        shared: Arc<Shared<D>>,
        code: Arc<Loaded<D>>,
        binding: &Binding<'_>,
    ) -> Result<Self, Error> {
        let plan = code.compiled.plan();
        let grid = binding.has_invocations().then(|| plan.grid.physical_grid(binding.grid)).transpose()?;
        let batch = shared.device.begin()?;
        let mut job = Self { batch, buffers: Vec::new(), returned: Vec::new(), code: code.clone(), shared };

        for (input, &size) in binding.inputs.iter().zip(&binding.sizes) {
            job.add_buffer(size, *input)?;
        }
        if plan.status.is_some() {
            job.add_buffer(Status::BYTES, None)?;
        }
        let arguments = arguments(plan, binding);
        if D::ARGUMENTS_IN_BUFFER && !arguments.is_empty() {
            // A uniform buffer's size is a multiple of 16.
            job.add_buffer(arguments.len().next_multiple_of(16), Some(&arguments))?;
            job.shared.counters.record(|count| count.param_upload_bytes += arguments.len() as u64);
        }

        for action in &plan.actions {
            match (*action, grid) {
                (Action::Launch(entry), Some(grid)) => job.launch(entry, grid, &arguments)?,
                (Action::Launch(_), None) => {}
                (Action::Collective(collective), _) => {
                    job.copy(collective.input, collective.output, binding.sizes[collective.input])?;
                }
            }
        }

        for (position, buffer) in plan.signature.buffers.iter().enumerate() {
            if buffer.access.is_writable() {
                job.read(position, binding.sizes[position])?;
            }
        }
        if plan.status.is_some() {
            job.read(binding.sizes.len(), Status::BYTES)?;
        }
        job.shared.device.submit(&mut job.batch)?;
        Ok(job)
    }

    /// Adds a buffer that holds `contents`, or else zeros.
    fn add_buffer(&mut self, size: usize, contents: Option<&[u8]>) -> Result<(), Error> {
        let Shared { device, counters, .. } = &*self.shared;
        let padded = device.padded(size);
        counters.record(|count| count.transient_allocation_bytes_requested += padded as u64);
        self.buffers.push(device.allocate(padded)?);
        let buffer = &self.buffers[self.buffers.len() - 1];
        match contents {
            _ if size == 0 => {}
            None => device.zero(&mut self.batch, buffer, size)?,
            Some(bytes) => {
                device.upload(&mut self.batch, buffer, bytes)?;
                counters.record(|count| {
                    count.host_upload_operations += 1;
                    count.host_upload_bytes += bytes.len() as u64;
                });
            }
        }
        Ok(())
    }

    fn launch(&mut self, entry: usize, grid: [u32; 3], arguments: &[u8]) -> Result<(), Error> {
        let launch =
            Launch { plan: self.code.compiled.plan(), entry, grid, buffers: &self.buffers, arguments };
        self.shared.device.launch(&mut self.batch, &self.code.module, &launch)?;
        self.shared.counters.record(|count| {
            count.launches += 1;
            count.param_upload_bytes += if D::ARGUMENTS_IN_BUFFER { 0 } else { arguments.len() as u64 };
        });
        Ok(())
    }

    fn copy(&mut self, from: usize, to: usize, size: usize) -> Result<(), Error> {
        if from == to || size == 0 {
            return Ok(());
        }
        self.shared.device.copy(&mut self.batch, &self.buffers[from], &self.buffers[to], size)
    }

    fn read(&mut self, buffer: usize, size: usize) -> Result<(), Error> {
        self.returned.push(size);
        if size == 0 {
            return Ok(());
        }
        self.shared.device.read(&mut self.batch, &self.buffers[buffer], size, &self.shared.counters)
    }

    pub(super) fn wait(mut self) -> Result<Vec<Vec<u8>>, Error> {
        let Shared { device, counters, .. } = &*self.shared;
        let reads = device.wait(&mut self.batch)?;
        counters.record(|count| {
            count.downloads += reads.len() as u64;
            count.download_bytes += reads.iter().map(|bytes| bytes.len() as u64).sum::<u64>();
        });
        let mut reads = reads.into_iter();
        let result = |&size: &usize| if size == 0 { Some(Vec::new()) } else { reads.next() };
        let mut results: Vec<Vec<u8>> = (self.returned.iter().map(result).collect::<Option<_>>())
            .ok_or_else(|| Error::device(device.name(), "a buffer that was read did not come back"))?;

        let status = self.code.compiled.plan().status.as_ref();
        match status.and_then(|status| failure(device.name(), status, &results.pop()?)) {
            Some(error) => Err(error),
            None => Ok(results),
        }
    }
}

fn arguments(plan: &Plan, binding: &Binding<'_>) -> Vec<u8> {
    let mut block = Vec::with_capacity(plan.argument_bytes() as usize);
    for argument in &plan.arguments {
        let bits: u64 = match argument.source {
            ArgumentSource::Param(position) => binding.params[position as usize],
            ArgumentSource::Length(buffer) => binding.lengths[buffer as usize].into(),
            ArgumentSource::Grid(axis) => binding.grid[usize::from(axis)].into(),
        };
        block.extend(&bits.to_le_bytes()[..argument.size as usize]);
    }
    block
}

/// The failed assertion that the status buffer reports, if any.
fn failure(backend: &str, status: &Status, bytes: &[u8]) -> Option<Error> {
    let [code, gid @ ..] = [0, 4, 8, 12].map(|offset| DataType::U32.load(&bytes[offset..][..4]) as u32);
    Some(match status.assertions.get(code.checked_sub(1)? as usize) {
        Some(text) => Error::assertion(text.as_str(), gid),
        None => Error::device(backend, format!("the kernel reported an unknown assertion, number {code}")),
    })
}
