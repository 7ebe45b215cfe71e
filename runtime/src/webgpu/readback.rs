//! Buffers through which results, receipts and timestamps come back to the host.

use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

use wgpu::{Buffer, BufferAsyncError, BufferUsages, CommandEncoder, ComputePassTimestampWrites, PollType};

use super::basics::buffer;
use super::faults::{Gpu, describe};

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
    last_stamps: [u64; 2],
}

impl Stopwatch {
    const BYTES: u64 = 16;

    pub fn new(device: &wgpu::Device) -> Self {
        let descriptor = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Self {
            queries: device.create_query_set(&descriptor),
            resolved: buffer(device, Self::BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            readback: Readback::new(device, Self::BYTES),
            last_stamps: [0; 2],
        }
    }

    /// What has a pass end with the first stamp, 0, or the second.
    pub fn stamp(&self, query: u32) -> ComputePassTimestampWrites<'_> {
        ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: None,
            end_of_pass_write_index: Some(query),
        }
    }

    pub fn download(&mut self, encoder: &mut CommandEncoder) {
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readback.buffer, 0, Self::BYTES);
        self.readback.map_after(encoder);
    }

    /// `None` if a stamp was not taken.
    pub fn read(&mut self, gpu: &Gpu) -> Result<Option<Duration>, String> {
        let stamps: [u64; 2] = bytemuck::pod_read_unaligned(&self.readback.view(&gpu.device)?);
        self.readback.buffer.unmap();
        let ticks = ticks_between(stamps, std::mem::replace(&mut self.last_stamps, stamps));
        let period = f64::from(gpu.queue.get_timestamp_period());
        Ok(ticks.map(|ticks| Duration::from_nanos((ticks as f64 * period) as u64)))
    }
}

/// For a stamp that it did not take, Metal gives zero, all ones, or what the query held before.
fn ticks_between(stamps @ [start, end]: [u64; 2], before: [u64; 2]) -> Option<u64> {
    let are_new = stamps.iter().zip(before).all(|(stamp, old)| ![0, u64::MAX, old].contains(stamp));
    end.checked_sub(start).filter(|_| are_new)
}

#[test]
fn a_stamp_that_was_not_taken_gives_no_time() {
    assert_eq!(ticks_between([30, 45], [10, 20]), Some(15));
    for stamps in [[0, 0], [0, 45], [30, 0], [30, u64::MAX], [10, 45], [10, 20], [45, 30]] {
        assert_eq!(ticks_between(stamps, [10, 20]), None, "{stamps:?}");
    }
}
