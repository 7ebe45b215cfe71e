//! What a device has, and whether a program stays within it.

use twinlane_ir::internal::{Type, Verified};
use twinlane_lower::{CompileError, FloatMode, Options};

/// A device, its features and its limits. Start from `Capabilities::default()` to make one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Capabilities {
    /// The device's name.
    pub device: String,
    /// The driver's name and version.
    pub driver: String,
    /// Whether kernels may use `f16`.
    pub f16: bool,
    /// Whether those with exact floats may use it without that, as on `wgpu`, where they keep it as its bits.
    pub emulated_f16: bool,
    /// Whether kernels may use `f64`.
    pub f64: bool,
    /// Whether kernels may use subgroup operations and built-in values. On `wgpu`, a launch still fails if
    /// the device gives it more than 64 lanes. A kernel that states `subgroup(N)` runs without them.
    pub subgroups: bool,
    /// Whether kernels may use atomics on `u64` and `i64`.
    pub int64_atomics: bool,
    /// The most invocations of a workgroup on each axis.
    pub max_workgroup_size: [u32; 3],
    /// The most invocations of a workgroup in all.
    pub max_workgroup_invocations: u32,
    /// The most bytes of shared arrays.
    pub max_shared_bytes: u64,
    /// The most buffers of one kernel. A kernel with an `assert` takes one more than it declares.
    pub max_buffers: u32,
    /// The highest binding number.
    pub max_binding: u32,
    /// The most bytes of one buffer.
    pub max_buffer_bytes: u64,
}

impl Capabilities {
    /// Those of a device that has every feature, within the host's memory.
    pub(crate) fn of_host(device: &str) -> Self {
        Self {
            device: device.into(),
            driver: concat!("twinlane ", env!("CARGO_PKG_VERSION")).into(),
            f16: true,
            emulated_f16: false,
            f64: true,
            subgroups: true,
            int64_atomics: true,
            max_workgroup_size: [1024; 3],
            max_workgroup_invocations: 1024,
            max_shared_bytes: 1 << 20,
            max_buffers: u32::MAX,
            max_binding: u32::MAX,
            max_buffer_bytes: 8 << 30,
        }
    }

    /// The first optional feature that the program needs, and the device lacks. It is not part of the API.
    #[doc(hidden)]
    pub fn missing_for(&self, program: &Verified) -> Option<&'static str> {
        self.missing(program, self.f16)
    }

    fn missing(&self, program: &Verified, has_f16: bool) -> Option<&'static str> {
        let has_wide_atomics =
            || program.arrays.iter().any(|it| it.is_atomic && it.element.size_bytes() == 8);
        let features = [
            ("f16", !has_f16 && program.types.contains(Type::F16)),
            ("f64", !self.f64 && program.types.contains(Type::F64)),
            (
                "subgroups",
                !self.subgroups && program.uses_subgroups && program.signature.subgroup_size.is_none(),
            ),
            ("64-bit atomics", !self.int64_atomics && has_wide_atomics()),
        ];
        features.into_iter().find_map(|(name, is_missing)| is_missing.then_some(name))
    }

    /// Makes the checks that need neither generated code nor inputs.
    pub(crate) fn check(&self, program: &Verified, options: &Options) -> Result<(), CompileError> {
        let is_exact = options.float_mode(program.signature.floats) == FloatMode::Exact;
        if let Some(name) = self.missing(program, self.f16 || (self.emulated_f16 && is_exact)) {
            return Err(CompileError::unsupported(name, &self.device));
        }

        let size = program.signature.workgroup_size;
        let invocations: u32 = size.iter().product();
        CompileError::check_limit("invocations in a workgroup", invocations, self.max_workgroup_invocations)?;
        let names = ["workgroup size on x", "workgroup size on y", "workgroup size on z"];
        for ((name, asked), available) in names.into_iter().zip(size).zip(self.max_workgroup_size) {
            CompileError::check_limit(name, asked, available)?;
        }

        let buffers = &program.signature.buffers;
        let (name, hidden) = match program.assertions.is_empty() {
            true => ("buffers", 0),
            false => ("buffers, with the hidden one that `assert` needs", 1),
        };
        CompileError::check_limit(name, buffers.len() as u64 + hidden, self.max_buffers)?;
        let highest = buffers.iter().map(|buffer| buffer.binding).max().unwrap_or(0);
        CompileError::check_limit("binding numbers", highest, self.max_binding)
    }

    pub(crate) fn check_shared(&self, bytes: u64) -> Result<(), CompileError> {
        CompileError::check_limit("bytes of shared memory", bytes, self.max_shared_bytes)
    }
}
