//! Which of wgpu's own safeguards our shaders keep.

use twinlane_lower::Plan;
use wgpu::ShaderRuntimeChecks;

/// What wgpu adds to a shader.
#[derive(Clone, Copy, Debug)]
pub struct ShaderSettings {
    /// The checks that it adds to the code.
    pub checks: ShaderRuntimeChecks,
    /// Whether it zeroes workgroup memory.
    pub zeroes_shared: bool,
}

impl ShaderSettings {
    /// What wgpu does unless it is told otherwise.
    pub const WGPU: Self = Self { checks: ShaderRuntimeChecks::checked(), zeroes_shared: true };

    /// Only what the entry point at this position does not see to itself. The checks are the module's.
    pub fn of(plan: &Plan, entry: usize) -> Self {
        let checks = ShaderRuntimeChecks {
            bounds_checks: false,
            int_div_checks: false,
            // A driver may take a loop that never ends for unreachable, and drop our guards around it. A `for`
            // always ends. The forced bound is 2^64 rounds.
            force_loop_bounding: plan.has_open_loop,
            ..ShaderRuntimeChecks::checked()
        };
        Self { checks, zeroes_shared: plan.entry_points[entry].needs_zeroed_shared }
    }
}
