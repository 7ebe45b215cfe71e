//! The reference: an interpreter of the program as written, which shares nothing with lowering.

mod code;
mod invocation;
mod memory;
mod registers;
mod schedule;

use std::sync::{Arc, OnceLock};

use twinlane_ir::internal::{Space, Verified};

use crate::binding::Binding;
use crate::engine::{Engine, Kernel, backend_methods};
use crate::telemetry::Counters;
use crate::{Capabilities, Error, Pending};
use code::Code;
use memory::Memory;

const NAME: &str = "reference";

/// Runs programs on one thread of the CPU, just as the language defines them. It needs no driver.
///
/// It checks every access whatever the compile options are. Clones share their telemetry.
#[derive(Clone, Debug)]
pub struct ReferenceBackend {
    subgroup_size: u32,
    shared: Arc<(Capabilities, Counters)>,
}

impl Default for ReferenceBackend {
    fn default() -> Self {
        let capabilities = Capabilities {
            device: "the reference interpreter".into(),
            driver: concat!("twinlane ", env!("CARGO_PKG_VERSION")).into(),
            f16: true,
            f64: true,
            subgroups: true,
            max_workgroup_size: [1024; 3],
            max_workgroup_invocations: 1024,
            max_shared_bytes: 1 << 20,
            max_buffers: u32::MAX,
            max_binding: u32::MAX,
            max_buffer_bytes: 8 << 30,
        };
        Self { subgroup_size: 32, shared: Arc::new((capabilities, Counters::default())) }
    }
}

impl ReferenceBackend {
    /// The reference, with subgroups of 32.
    ///
    /// # Errors
    /// Never; it has the form of the other backends' `acquire`.
    pub fn acquire() -> Result<Self, Error> {
        Ok(Self::default())
    }

    /// Sets the number of lanes in a subgroup.
    ///
    /// # Errors
    /// Unless it is a power of two from 4 to 64.
    pub fn with_subgroup_size(self, subgroup_size: u32) -> Result<Self, Error> {
        if subgroup_size.is_power_of_two() && (4..=64).contains(&subgroup_size) {
            return Ok(Self { subgroup_size, ..self });
        }
        let message = format!("a subgroup size must be 4, 8, 16, 32 or 64, not {subgroup_size}");
        Err(Error::Setting { message })
    }

    fn code<'k>(&self, kernel: &'k Kernel<Self>) -> Result<&'k [Code], Error> {
        let program = &kernel.program;
        let shared = program.arrays.iter().filter(|array| array.space == Space::Shared);
        let sizes =
            shared.map(|array| u64::from(array.count.unwrap_or(0)) * array.element.size_bytes() as u64);
        self.capabilities().check_shared(sizes.sum())?;
        Ok(kernel.code.get_or_init(|| {
            self.counters().record(|count| count.compilations += 1);
            program.phases.iter().map(|phase| Code::new(program, phase)).collect()
        }))
    }

    fn run(&self, program: &Verified, phases: &[Code], binding: &Binding<'_>) -> Result<Vec<Vec<u8>>, Error> {
        let mut memory = Memory::new(program, binding, self.counters())?;
        for (position, code) in phases.iter().enumerate() {
            if binding.has_invocations() {
                self.counters().record(|count| count.launches += 1);
                schedule::run_grid(program, code, binding, self.subgroup_size, &mut memory)?;
            }
            if let Some(collective) = program.grid_points.get(position).and_then(|point| point.collective) {
                memory.copy(collective.input, collective.output);
            }
        }
        Ok(memory.into_results())
    }
}

impl Engine for ReferenceBackend {
    /// One for each phase.
    type Code = OnceLock<Vec<Code>>;

    fn name(&self) -> &str {
        NAME
    }

    fn capabilities(&self) -> &Capabilities {
        &self.shared.0
    }

    fn counters(&self) -> &Counters {
        &self.shared.1
    }

    fn compile(&self, kernel: &Kernel<Self>, _grid: [u32; 3]) -> Result<(), Error> {
        self.code(kernel).map(drop)
    }

    fn start(&self, kernel: &Kernel<Self>, binding: &Binding<'_>) -> Result<Pending, Error> {
        Ok(Pending::ready(self.run(&kernel.program, self.code(kernel)?, binding)))
    }
}

impl crate::Backend for ReferenceBackend {
    backend_methods!();
}
