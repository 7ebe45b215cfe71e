//! Compiles kernels for a device: the user's, and the executor's own.

use std::sync::{Arc, OnceLock};

use twinlane_lower::{CompileError, Plan};

use super::{Device, Loaded, OnDevice};
use crate::engine::Kernel;
use crate::host::lock;
use crate::{DispatchConfig, Error};

/// Code for one kernel, and whether it is a device's special code for indirect launches.
pub type Variant<D> = (bool, Arc<Loaded<D>>);

/// The executor's own kernels.
#[derive(Clone, Copy)]
pub enum Helper {
    Control,
    CopyWords,
    CopyBytes,
}

/// Each is compiled when it is first needed.
pub type Helpers<D> = [OnceLock<Arc<Kernel<OnDevice<D>>>>; 3];

impl<D: Device> OnDevice<D> {
    /// The kernel's code, which is compiled now if none so far serves. Without a grid, it serves any.
    pub(super) fn code(
        &self,
        kernel: &Kernel<Self>,
        grid: Option<[u32; 3]>,
        is_indirect: bool,
    ) -> Result<Arc<Loaded<D>>, Error> {
        let is_special = is_indirect && !D::ARGUMENTS_IN_BUFFER;
        let serves = |plan: &Plan| plan.grid.serves(grid.unwrap_or([u32::MAX; 3]));
        let mut variants = lock(&kernel.code);
        let fits = |(special, loaded): &&Variant<D>| *special == is_special && serves(loaded.compiled.plan());
        if let Some((_, loaded)) = variants.iter().find(fits) {
            return Ok(Arc::clone(loaded));
        }
        let mut options = kernel.options.clone();
        options.any_grid |= grid.is_none();
        let mut compiled = self.device.generate(&kernel.program, &options, is_special)?;
        if !serves(compiled.plan()) {
            options.any_grid = true;
            compiled = self.device.generate(&kernel.program, &options, is_special)?;
        }
        self.check_limits(compiled.plan())?;
        let loaded = Arc::new(Loaded { module: self.device.load(&compiled)?, compiled });
        self.counters.record(|count| count.compilations += 1);
        // Code for any grid is the slower, so it is the last resort.
        let position = if options.any_grid { variants.len() } else { 0 };
        variants.insert(position, (is_special, Arc::clone(&loaded)));
        Ok(loaded)
    }

    /// The limits that only the plan can be held against.
    fn check_limits(&self, plan: &Plan) -> Result<(), CompileError> {
        let limits = &self.capabilities;
        plan.entry_points.iter().try_for_each(|entry| limits.check_shared(entry.shared_bytes))?;
        let status = plan.status.as_ref().map(|status| status.binding);
        let buffers = plan.signature.buffers.len() as u64 + u64::from(status.is_some());
        CompileError::check_limit("buffers, with the hidden one", buffers, limits.max_buffers)?;
        let arguments = (!plan.arguments.is_empty()).then_some(plan.arguments_binding);
        let highest = status.max(arguments).unwrap_or(0);
        CompileError::check_limit("binding numbers, with the hidden ones", highest, limits.max_binding)
    }

    pub(super) fn helper(&self, helper: Helper) -> Result<Arc<Kernel<Self>>, Error> {
        let kept = &self.helpers[helper as usize];
        if let Some(kernel) = kept.get() {
            return Ok(Arc::clone(kernel));
        }
        let text = match helper {
            Helper::Control => include_str!("control.lane").into(),
            Helper::CopyWords => include_str!("copy.lane").replace("ELEMENT", "u32"),
            Helper::CopyBytes => include_str!("copy.lane").replace("ELEMENT", "u8"),
        };
        let kernel = Kernel::new(self, &text.parse()?, &DispatchConfig::default())?;
        Ok(Arc::clone(kept.get_or_init(|| Arc::new(kernel))))
    }
}
