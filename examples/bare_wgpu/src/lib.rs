//! A host on bare wgpu, with no code of twinlane's: it has only a shader and its manifest.
//!
//! They were written by `twinlane emit kernels/saxpy.lane --target wgsl --dialect naga --floats native`,
//! without and with `--manifest`.

// These are files to copy, and no API.
#![allow(missing_docs)]

pub mod kernel;
pub mod log;
pub mod manifest;

use self::kernel::Kernel;
use self::manifest::Result;

/// The adapter that wgpu picks.
pub fn adapter() -> Result<wgpu::Adapter> {
    Ok(pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?)
}

/// `a * x + y`.
pub fn saxpy(adapter: &wgpu::Adapter, a: f32, x: &[f32], y: &[f32]) -> Result<Vec<f32>> {
    let kernel = Kernel::load(adapter, include_str!("saxpy.wgsl"), include_str!("saxpy.json"))?;
    let [x, y] = [x, y].map(|numbers| numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>());
    let results = kernel.run(&[&x, &y], &[&a.to_le_bytes()], None)?;
    Ok(results[0].as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}
