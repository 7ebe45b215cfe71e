//! From one of vyre's programs to text, by the calls that its two drivers make.
//!
//! The drivers' own crates would bring wgpu and CUDA with them, and add nothing to these calls.

use std::hint::black_box;

use naga::back::wgsl::{WriterFlags, write_string};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use vyre_emit_ptx::{ComputeCapability, PtxEmitOptions};
use vyre_foundation::ir::Program;
use vyre_foundation::lower::lower_subgroup_reductions;
use vyre_foundation::optimizer::AdapterCaps;
use vyre_lower::lower_verified;

use crate::Result;

/// The steps of `vyre_driver_cuda::codegen::program_to_ptx_for_sm`, for sm_90.
pub fn to_ptx(program: &Program) -> Result<String> {
    let mut device = AdapterCaps::conservative();
    (device.backend, device.supports_subgroup_ops, device.subgroup_size) = ("cuda", true, 32);
    let kernel = lower_verified(&lower_subgroup_reductions(program.clone(), &device))?.descriptor;
    let mut options = PtxEmitOptions::for_target(ComputeCapability { major: 9, minor: 0 });
    options.cooperative_grid_sync = true;
    Ok(vyre_emit_ptx::emit_with_options(&kernel, options)?)
}

/// The steps of `vyre_driver_wgpu::emit::lower`.
pub fn to_wgsl(program: &Program) -> Result<String> {
    let kernel = lower_verified(program)?.descriptor;
    black_box((vyre_lower::audit::audit(&kernel), vyre_emit_naga::patterns::audit(&kernel)));
    vyre_lower::verify::verify(&kernel).map_err(|errors| format!("{errors:?}"))?;
    let module = vyre_emit_naga::emit(&kernel)?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;
    Ok(write_string(&module, &info, WriterFlags::empty())?)
}
