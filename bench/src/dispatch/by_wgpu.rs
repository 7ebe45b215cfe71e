//! `add_one` as one would write it by hand for wgpu, keeping all that can be kept.

use twinlane::wgpu::{self, BufferUsages};

use super::contest::Side;
use crate::devices::plain_pipeline;

const SHADER: &str = twinlane_kernels::add_one::WGSL;

pub fn add_one(device: &wgpu::Device, queue: &wgpu::Queue, words: Vec<u32>, zeroes: bool) -> Side<'static> {
    let pipeline = plain_pipeline(device, SHADER);
    let size = size_of_val(&words[..]) as u64;
    let [input, out, staging] = [
        BufferUsages::STORAGE | BufferUsages::COPY_DST,
        BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST,
        BufferUsages::MAP_READ | BufferUsages::COPY_DST,
    ]
    .map(|usage| {
        device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false })
    });
    let bind_group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[
            wgpu::BindGroupEntry { binding: 0, resource: input.as_entire_binding() },
            wgpu::BindGroupEntry { binding: 1, resource: out.as_entire_binding() },
        ],
    });

    let (device, queue) = (device.clone(), queue.clone());
    Box::new(move |result| {
        queue.write_buffer(&input, 0, bytemuck::cast_slice(&words));
        let mut encoder = device.create_command_encoder(&Default::default());
        if zeroes {
            encoder.clear_buffer(&out, 0, None);
        }
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline);
        pass.set_bind_group(0, &bind_group, &[]);
        pass.dispatch_workgroups((words.len() as u32).div_ceil(256), 1, 1);
        drop(pass);
        encoder.copy_buffer_to_buffer(&out, 0, &staging, 0, size);
        queue.submit([encoder.finish()]).ok_or("the queue refused the commands")?;
        // If mapping fails, so does `get_mapped_range`.
        staging.map_async(wgpu::MapMode::Read, .., drop);
        device.poll(wgpu::PollType::wait_indefinitely())?;
        result.clear();
        result.extend_from_slice(&staging.get_mapped_range(..)?);
        staging.unmap();
        Ok(())
    })
}
