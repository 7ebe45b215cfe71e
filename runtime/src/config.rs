//! What a caller may choose about one dispatch.

use twinlane_ir::{Floats, Ident};
use twinlane_lower::{OptLevel, Options, PassSet};

use crate::Value;

/// The parameters, grid and compile options of a dispatch.
///
/// ```
/// # mod twinlane { pub mod prelude { pub use {twinlane_ir::Program, twinlane_runtime::*}; } }
/// use twinlane::prelude::*;
///
/// let fill: Program = "kernel fill(x: output u32[4], n: u32) workgroup(1) { x[gid.x] = n; }".parse()?;
/// let config = DispatchConfig::default().with_param("n", 7u32).with_grid([3, 1, 1]);
/// let results = ReferenceBackend::acquire()?.dispatch_typed(&fill, &[], &config)?;
/// assert_eq!(results.get::<u32>("x")?, [7, 7, 7, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct DispatchConfig {
    grid: Option<[u32; 3]>,
    workgroup_size: Option<[u32; 3]>,
    params: Vec<(Ident, Value)>,
    options: Options,
    is_timed: bool,
}

impl DispatchConfig {
    /// Sets the number of workgroups on each axis, in place of the kernel's default grid.
    #[must_use]
    pub fn with_grid(mut self, workgroups: [u32; 3]) -> Self {
        self.grid = Some(workgroups);
        self
    }

    /// Overrides the kernel's workgroup size, which compiles it anew.
    #[must_use]
    pub fn with_workgroup_size(mut self, size: [u32; 3]) -> Self {
        self.workgroup_size = Some(size);
        self
    }

    /// Sets a scalar parameter, replacing an earlier value. Nothing converts: a `u32` takes `3u32`.
    #[must_use]
    pub fn with_param(mut self, name: impl Into<Ident>, value: impl Into<Value>) -> Self {
        let name = name.into();
        self.params.retain(|(other, _)| *other != name);
        self.params.push((name, value.into()));
        self
    }

    /// Sets how hard the optimiser works.
    #[must_use]
    pub fn with_opt_level(mut self, level: OptLevel) -> Self {
        self.options.opt_level = level;
        self
    }

    /// Leaves these passes out. It is not part of the API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_disabled_passes(mut self, passes: PassSet) -> Self {
        self.options.disabled_passes = passes;
        self
    }

    /// With [`Floats::Native`], compiles the kernel as if it said `floats(native)`.
    #[must_use]
    pub fn with_floats(mut self, floats: Floats) -> Self {
        self.options.floats = floats;
        self
    }

    /// Allows what native floats do, and also approximate instructions, flushing and reordering.
    #[must_use]
    pub fn with_fast_math(mut self, fast_math: bool) -> Self {
        self.options.fast_math = fast_math;
        self
    }

    /// Marks the code with where the program was written, for a profiler. Equal programs share their
    /// code, and so the marks of the first.
    #[must_use]
    pub fn with_line_info(mut self, line_info: bool) -> Self {
        self.options.line_info = line_info;
        self
    }

    /// Measures the time on the device, for the telemetry. On a step, it times the whole sequence.
    #[must_use]
    pub fn with_timing(mut self, is_timed: bool) -> Self {
        self.is_timed = is_timed;
        self
    }

    /// Leaves out the checks that make every operation defined.
    ///
    /// # Safety
    /// No dispatch made with this configuration, or with a clone of it, may access an array out of
    /// bounds, read shared memory that it has not written, or divide by zero or `MIN` by -1.
    #[must_use]
    #[allow(unsafe_code)]
    pub unsafe fn with_unchecked(mut self) -> Self {
        self.options.unchecked = true;
        self
    }

    pub(crate) fn of(options: &Options) -> Self {
        Self { options: options.clone(), ..Self::default() }
    }

    /// The grid, if one was given.
    pub fn grid(&self) -> Option<[u32; 3]> {
        self.grid
    }

    /// The workgroup size, if it was overridden.
    pub fn workgroup_size(&self) -> Option<[u32; 3]> {
        self.workgroup_size
    }

    /// Whether the time on the device is measured.
    pub fn is_timed(&self) -> bool {
        self.is_timed
    }

    /// The value of a parameter, if it was set.
    pub fn param(&self, name: &str) -> Option<Value> {
        self.params().find(|(other, _)| *other == name).map(|(_, value)| value)
    }

    /// Every parameter that was set.
    pub fn params(&self) -> impl Iterator<Item = (&str, Value)> {
        self.params.iter().map(|(name, value)| (name.as_str(), *value))
    }

    /// The optimisation level, floats, fast math and unchecked, as `compile` takes them.
    pub fn options(&self) -> &Options {
        &self.options
    }
}
