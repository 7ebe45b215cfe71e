//! Buffers through which results and timestamps come back to the host.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use wgpu::{Buffer, BufferAsyncError, BufferUsages, CommandEncoder, PollType};

use super::device::buffer;
use super::faults::describe;

pub struct Readback {
    pub buffer: Buffer,
    mapped: Option<Receiver<Result<(), BufferAsyncError>>>,
}

impl Readback {
    pub fn new(device: &wgpu::Device, size: u64) -> Self {
        Self { buffer: buffer(device, size, BufferUsages::MAP_READ | BufferUsages::COPY_DST), mapped: None }
    }

    /// Has it mapped when these commands end.
    pub fn map_after(&mut self, encoder: &CommandEncoder) {
        let (sender, mapped) = channel();
        // No one listens if the work has been dropped.
        encoder.map_buffer_on_submit(&self.buffer, wgpu::MapMode::Read, .., move |result| {
            _ = sender.send(result)
        });
        self.mapped = Some(mapped);
    }

    /// Its bytes, once those commands have been waited for. Unmap the buffer when done with them.
    pub fn view(&mut self, device: &wgpu::Device) -> Result<wgpu::BufferView, String> {
        const NEVER: &str = "the buffer was never mapped";
        let mapped = self.mapped.take().ok_or(NEVER)?;
        // Another thread's poll may have taken the callback, and not yet called it.
        loop {
            match mapped.recv_timeout(Duration::from_millis(1)) {
                Ok(mapped) => break mapped.map_err(|error| describe(&error))?,
                Err(RecvTimeoutError::Timeout) => {
                    _ = device.poll(PollType::Poll).map_err(|error| describe(&error))?
                }
                Err(RecvTimeoutError::Disconnected) => return Err(NEVER.into()),
            }
        }
        self.buffer.get_mapped_range(..).map_err(|error| describe(&error))
    }
}

/// A pair of timestamps.
pub struct Stopwatch {
    queries: wgpu::QuerySet,
    resolved: Buffer,
    readback: Readback,
}

impl Stopwatch {
    const BYTES: u64 = 16;

    pub fn new(device: &wgpu::Device) -> Self {
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Self {
            queries: device.create_query_set(&descriptor),
            resolved: buffer(device, Self::BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: Readback::new(device, Self::BYTES),
        }
    }

    pub fn time(&mut self, encoder: &mut CommandEncoder, commands: impl FnOnce(&mut CommandEncoder)) {
        self.stamp(encoder, 0);
        commands(encoder);
        self.stamp(encoder, 1);
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readback.buffer, 0, Self::BYTES);
        self.readback.map_after(encoder);
    }

    /// By an empty pass, since stamps outside passes are a rarer feature.
    fn stamp(&self, encoder: &mut CommandEncoder, query: u32) {
        let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(query),
        });
        drop(encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes }));
    }

    pub fn read(&mut self, device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Duration, String> {
        let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(&self.readback.view(device)?);
        self.readback.buffer.unmap();
        let nanoseconds = end.saturating_sub(start) as f64 * f64::from(queue.get_timestamp_period());
        Ok(Duration::from_nanos(nanoseconds as u64))
    }
}
