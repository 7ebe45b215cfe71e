//! What all of the backend's parts use.

use wgpu::util::{BufferInitDescriptor, DeviceExt};
use wgpu::{AdapterInfo, Buffer, BufferUsages};

pub const NAME: &str = "wgpu";

/// What every buffer must allow.
pub const USAGE: BufferUsages =
    BufferUsages::STORAGE.union(BufferUsages::COPY_SRC).union(BufferUsages::COPY_DST);

/// A ballot has 64 bits.
pub const MOST_LANES: u32 = 64;

pub fn buffer(device: &wgpu::Device, size: u64, usage: BufferUsages) -> Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
}

/// A buffer to copy these words from.
pub fn constants(device: &wgpu::Device, words: &[u32]) -> Buffer {
    let contents = bytemuck::cast_slice(words);
    device.create_buffer_init(&BufferInitDescriptor { label: None, contents, usage: BufferUsages::COPY_SRC })
}

pub fn driver(info: &AdapterInfo) -> String {
    let words = [info.backend.to_str(), &info.driver, &info.driver_info];
    words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(", ")
}
