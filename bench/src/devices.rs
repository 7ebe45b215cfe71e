//! The devices that the parts run on, and whether they are GPUs.

use std::sync::Arc;

use clap::ValueEnum;
use cudarc::driver::CudaContext;
use twinlane::{Backend, CpuBackend, CudaBackend, Error, WgpuBackend, wgpu};

use crate::error::Result;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Device {
    Wgpu,
    Cuda,
    Cpu,
}

impl Device {
    pub fn acquire(self) -> Result<Box<dyn Backend>> {
        Ok(match self {
            Self::Wgpu => Box::new(WgpuBackend::acquire()?),
            Self::Cuda => Box::new(CudaBackend::acquire()?),
            Self::Cpu => Box::new(CpuBackend::acquire()?),
        })
    }
}

/// Where the timed parts run, and for how long.
#[derive(clap::Args)]
pub struct Scope {
    /// Use only this backend, and fail if it is missing [default: all that are there]
    #[arg(long, value_enum)]
    backend: Option<Device>,
    /// Check every result, but time so few runs that the times mean nothing
    #[arg(long)]
    pub quick: bool,
}

impl Scope {
    /// How many runs to time, where a measurement takes `full`.
    pub fn runs(&self, full: usize) -> usize {
        if self.quick { 1 } else { full }
    }

    pub fn wgpu(&self, heading: &str) -> Result<Option<WgpuBackend>> {
        self.introduce(heading, Device::Wgpu, WgpuBackend::acquire, is_on_the_cpu)
    }

    pub fn cuda(&self, heading: &str) -> Result<Option<CudaBackend>> {
        self.introduce(heading, Device::Cuda, CudaBackend::acquire, is_simulator)
    }

    pub fn cpu(&self, heading: &str) -> Result<Option<CpuBackend>> {
        self.introduce(heading, Device::Cpu, CpuBackend::acquire, |_| false)
    }

    /// Prints the heading, and the device or why there is none.
    fn introduce<B: Backend>(
        &self,
        heading: &str,
        device: Device,
        acquire: fn() -> std::result::Result<B, Error>,
        is_no_gpu: fn(&B) -> bool,
    ) -> Result<Option<B>> {
        if self.backend.is_some_and(|only| only != device) {
            return Ok(None);
        }
        println!("## {heading}\n");
        match acquire() {
            Ok(backend) => {
                let kind = if is_no_gpu(&backend) { ", which runs on the CPU" } else { "" };
                let caveat = if self.quick { " With `--quick`, the times mean nothing." } else { "" };
                println!("{}{kind}.{caveat}\n", title(&backend));
                Ok(Some(backend))
            }
            Err(error) if self.backend.is_some() => Err(error.into()),
            Err(error) => {
                println!("skipped: {error}\n");
                Ok(None)
            }
        }
    }
}

pub fn title(backend: &dyn Backend) -> String {
    let capabilities = backend.capabilities();
    format!("{} ({})", capabilities.device, capabilities.driver)
}

/// Prints one line: `gpu` or `cpu` and the device, or `none` and why.
pub fn print_kind(device: Device) {
    let found = match device {
        Device::Wgpu => WgpuBackend::acquire().map(|backend| (is_on_the_cpu(&backend), title(&backend))),
        Device::Cuda => CudaBackend::acquire().map(|backend| (is_simulator(&backend), title(&backend))),
        Device::Cpu => CpuBackend::acquire().map(|backend| (true, title(&backend))),
    };
    match found {
        Ok((is_no_gpu, title)) => println!("{} {title}", if is_no_gpu { "cpu" } else { "gpu" }),
        Err(error) => println!("none {}", error.message()),
    }
}

pub fn is_on_the_cpu(backend: &WgpuBackend) -> bool {
    backend.device().adapter_info().device_type == wgpu::DeviceType::Cpu
}

/// Whether this is the stand-in for the driver, whose times mean nothing.
pub fn is_simulator(backend: &CudaBackend) -> bool {
    backend.capabilities().device.contains("simulator")
}

/// The primary context of the backend's GPU, which need not be the first.
pub fn context_of(backend: &CudaBackend) -> Result<Arc<CudaContext>> {
    let name = backend.capabilities().device;
    let ordinal = CudaBackend::devices()?.iter().position(|other| *other == name);
    Ok(CudaContext::new(ordinal.ok_or("the driver no longer lists the GPU")?)?)
}

/// A shader's one entry point, with the layout and the checks that wgpu gives by default.
pub fn plain_pipeline(device: &wgpu::Device, wgsl: &str) -> wgpu::ComputePipeline {
    let source = wgpu::ShaderSource::Wgsl(wgsl.into());
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}
