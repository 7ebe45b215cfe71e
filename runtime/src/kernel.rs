//! A program that a device is to run.

use std::any::Any;
use std::sync::OnceLock;

use twinlane_ir::Program;
use twinlane_ir::internal::{NoDefaultGrid, Verified};
use twinlane_lower::host::{Formula, Requirements, default_grid};
use twinlane_lower::{Options, check_collectives, verify_for};

use crate::{Capabilities, DispatchConfig, Result};

/// A valid program within a device's capabilities, at one workgroup size and one set of options.
#[derive(Debug)]
pub struct Kernel {
    program: Program,
    options: Options,
    pub(crate) verified: Verified,
    pub(crate) requirements: Requirements,
    /// It takes some analysis, so it is worked out when a dispatch first needs it.
    default_grid: OnceLock<Result<[Formula; 3], NoDefaultGrid>>,
    code: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Kernel {
    /// The program, with the workgroup size at which it is to run.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The options to compile it with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// With no device, it makes only the checks that need none.
    pub(crate) fn new(
        program: &Program,
        config: &DispatchConfig,
        device: Option<&Capabilities>,
    ) -> Result<Self> {
        let (mut program, options) = (program.clone(), config.options().clone());
        program.workgroup_size = config.workgroup_size().unwrap_or(program.workgroup_size);
        let verified = verify_for(&program, &options)?;
        check_collectives(&verified)?;
        device.map_or(Ok(()), |device| device.check(&verified, &options))?;
        let requirements = Requirements::new(&verified);
        Ok(Self {
            program,
            options,
            verified,
            requirements,
            default_grid: OnceLock::new(),
            code: OnceLock::new(),
        })
    }

    pub(crate) fn default_grid(&self) -> &Result<[Formula; 3], NoDefaultGrid> {
        self.default_grid.get_or_init(|| default_grid(&self.verified, self.program.workgroup_size))
    }

    /// Where its backend keeps what it has compiled so far.
    pub(crate) fn code<T: Any + Default + Send + Sync>(&self) -> &T {
        self.code.get_or_init(|| Box::new(T::default())).downcast_ref().expect("a kernel has one backend")
    }
}
