//! Compiles for a device, and follows the plan on it.

mod device;
mod job;

use std::fmt;
use std::sync::{Arc, Mutex};

use twinlane_lower::{CompileError, Compiled, Plan};

use crate::binding::Binding;
use crate::engine::{Engine, Kernel, backend_methods, lock};
use crate::telemetry::Counters;
use crate::{Capabilities, Error, Pending};
pub use device::{Device, Launch, ptx_capabilities};
use job::Job;

/// The backend that runs programs on a [`Device`]. Clones share the device and the telemetry.
pub struct Executor<D>(Arc<Shared<D>>);

struct Shared<D> {
    device: D,
    capabilities: Capabilities,
    counters: Counters,
}

/// Generated code that the driver has taken.
pub struct Loaded<D: Device> {
    compiled: Compiled,
    module: D::Module,
}

impl<D: Device> Executor<D> {
    /// Makes a backend of a device.
    pub fn new(device: D) -> Self {
        Self(Arc::new(Shared { capabilities: device.capabilities(), device, counters: Counters::default() }))
    }

    /// The device that it runs on.
    pub fn device(&self) -> &D {
        &self.0.device
    }

    /// The kernel's code for this grid, which is compiled now if none so far serves.
    fn code(&self, kernel: &Kernel<Self>, grid: [u32; 3]) -> Result<Arc<Loaded<D>>, Error> {
        let mut variants = lock(&kernel.code);
        if let Some(loaded) = variants.iter().find(|loaded| loaded.compiled.plan().grid.serves(grid)) {
            return Ok(Arc::clone(loaded));
        }
        let device = &self.0.device;
        let mut compiled = device.generate(&kernel.program, &kernel.options)?;
        if !compiled.plan().grid.serves(grid) {
            let mut options = kernel.options.clone();
            options.any_grid = true;
            compiled = device.generate(&kernel.program, &options)?;
        }
        self.check_limits(compiled.plan())?;
        let loaded = Arc::new(Loaded { module: device.load(&compiled)?, compiled });
        self.0.counters.record(|count| count.compilations += 1);
        variants.push(Arc::clone(&loaded));
        Ok(loaded)
    }

    /// The limits that only the plan can be held against.
    fn check_limits(&self, plan: &Plan) -> Result<(), CompileError> {
        let limits = &self.0.capabilities;
        plan.entry_points.iter().try_for_each(|entry| limits.check_shared(entry.shared_bytes))?;
        let status = plan.status.as_ref().map(|status| status.binding);
        let arguments = (!plan.arguments.is_empty()).then_some(plan.arguments_binding);
        let highest = status.max(arguments).unwrap_or(0);
        CompileError::check_limit("binding numbers, with the hidden ones", highest, limits.max_binding)
    }
}

impl<D: Device> Engine for Executor<D> {
    /// At most two: for ordinary grids, and for any.
    type Code = Mutex<Vec<Arc<Loaded<D>>>>;

    fn name(&self) -> &str {
        self.0.device.name()
    }

    fn capabilities(&self) -> &Capabilities {
        &self.0.capabilities
    }

    fn counters(&self) -> &Counters {
        &self.0.counters
    }

    fn compile(&self, kernel: &Kernel<Self>, grid: [u32; 3]) -> Result<(), Error> {
        self.code(kernel, grid).map(drop)
    }

    fn start(&self, kernel: &Kernel<Self>, binding: &Binding<'_>) -> Result<Pending, Error> {
        let job = Job::submit(Arc::clone(&self.0), self.code(kernel, binding.grid)?, binding)?;
        Ok(Pending::new(move || job.wait()))
    }
}

impl<D: Device> crate::Backend for Executor<D> {
    backend_methods!();
}

impl<D> Clone for Executor<D> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<D> fmt::Debug for Executor<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.capabilities.device.fmt(f)
    }
}
